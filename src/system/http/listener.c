#include "system/http/listener.h"

#include <arpa/inet.h>
#include <errno.h>
#include <event2/util.h>
#include <netdb.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/host/helper.h"

#define BACKLOG 128

bool listener_parse(const char *text, struct sockaddr_storage *address)
{
	struct sockaddr_in *v4 = (struct sockaddr_in *)address;
	struct sockaddr_in6 *v6 = (struct sockaddr_in6 *)address;
	const char *colon = strrchr(text, ':'), *digits = colon ? colon + 1 : text;
	int length = colon ? (int)(colon - text) : 0;
	bool bracketed = length > 2 && *text == '[' && colon[-1] == ']';
	AUTO_FREE char *host = xasprintf("%.*s", length - 2 * bracketed, text + bracketed);
	unsigned long port = strtoul(digits, NULL, 10);

	if (!*digits || digits[strspn(digits, "0123456789")] || port > UINT16_MAX)
		return false;
	if (bracketed) {
		*v6 = (struct sockaddr_in6){ AF_INET6, htons((uint16_t)port) };
		return inet_pton(AF_INET6, host, &v6->sin6_addr) == 1;
	}
	*v4 = (struct sockaddr_in){ AF_INET, htons((uint16_t)port) };
	return (colon && !*host) ||
	       inet_pton(AF_INET, colon && strcmp(host, "localhost") ? host : "127.0.0.1",
			 &v4->sin_addr) == 1;
}

static void name_url(struct listener *listener, int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t size = sizeof(address);
	char host[INET6_ADDRSTRLEN] = "", port[8] = "";

	getsockname(fd, (struct sockaddr *)&address, &size);
	getnameinfo((struct sockaddr *)&address, size, host, sizeof(host), port, sizeof(port),
		    NI_NUMERICHOST | NI_NUMERICSERV);
	snprintf(listener->url, sizeof(listener->url),
		 address.ss_family == AF_INET6 ? "http://[%s]:%s/metrics" : "http://%s:%s/metrics",
		 host, port);
}

int listener_open(struct listener *listener, const char *text, struct error *err)
{
	struct sockaddr_storage address = { 0 };

	listener_parse(text, &address);

	AUTO_CLOSE int fd =
		socket(address.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0 || evutil_make_listen_socket_reuseable(fd) ||
	    bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, BACKLOG))
		return fail_errno(err, -errno, "cannot listen on %s", text);
	name_url(listener, fd);

	pid_t pid = helper_start(SERVER_ARGUMENT, &listener->socket);

	if (pid < 0)
		return fail_errno(err, pid, "cannot start the server of --listen");
	listener->server = pid;
	/* Each message that waits holds a page in memory. */
	setsockopt(listener->socket, SOL_SOCKET, SO_SNDBUF, &(int){ 0 }, sizeof(int));

	int code = helper_send(listener->socket, &(size_t){ 0 }, sizeof(size_t), &fd, 1);

	return code ? fail_errno(err, code, "cannot start the server of --listen") : 0;
}

/* A server that is behind gets a later page. Counters lose nothing by that. */
int listener_publish(struct listener *listener, const char *page, size_t size, struct error *err)
{
	AUTO_CLOSE int fd = memfd_create("metrics", MFD_CLOEXEC);

	if (fd < 0 || write(fd, page, size) != (ssize_t)size)
		return fail(err, -ENOMEM, "there is no memory for the page of --listen");

	int code = helper_send(listener->socket, &size, sizeof(size), &fd, 1);

	return code && code != -EAGAIN ? fail(err, -ECHILD, "the server of --listen has died") : 0;
}

void listener_close(struct listener *listener)
{
	if (listener->server)
		helper_stop(listener->server, &listener->socket);
	listener->server = 0;
}
