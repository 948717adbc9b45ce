#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "incidents.h"

#define WORKERS 16
#define BURST 12
#define SHORT_BACKLOG 8
#define LONG_BACKLOG 1024

static struct sockaddr_in loopback(long port, int host)
{
	return (struct sockaddr_in){ AF_INET, htons(port), { htonl(INADDR_LOOPBACK + host) } };
}

static int listen_and_publish(int backlog, int flags)
{
	struct sockaddr_in address = loopback(0, 0);
	int fd = socket(AF_INET, SOCK_STREAM | flags, 0);

	REQUIRE(!bind(fd, &address, sizeof(address)) && !listen(fd, backlog));
	REQUIRE(!getsockname(fd, &address, &(socklen_t){ sizeof(address) }));
	publish("port", ntohs(address.sin_port));
	return fd;
}

static void set_option(int fd, int level, int name)
{
	REQUIRE(!setsockopt(fd, level, name, &(int){ 1 }, sizeof(int)));
}

/* It is from 127.0.0.1 plus `source`. Returns -1 if the server has gone. */
static int dial(long port, int source)
{
	struct sockaddr_in from = loopback(0, source), to = loopback(port, 0);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	set_option(fd, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT);
	REQUIRE(!bind(fd, &from, sizeof(from)));
	return connect(fd, &to, sizeof(to)) ? -1 : fd;
}

/* By a reset, which leaves no port in use. */
static void hang_up(int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	close(fd);
}

static int listener;
static long wanted, server_port;
static bool is_cured;

static void *accept_when_ready(void *unused UNUSED)
{
	struct epoll_event event = { EPOLLIN | (is_cured ? EPOLLEXCLUSIVE : 0) };
	int epoll = epoll_create1(0);

	REQUIRE(!epoll_ctl(epoll, EPOLL_CTL_ADD, listener, &event));
	while (__atomic_load_n(&wanted, __ATOMIC_RELAXED) > 0) {
		int fd = epoll_wait(epoll, &event, 1, 100) > 0 ? accept(listener, NULL, NULL) : -1;

		if (fd >= 0 && !close(fd))
			__atomic_sub_fetch(&wanted, 1, __ATOMIC_RELAXED);
	}
	return NULL;
}

/* Each of a server's workers has an epoll of its own, and all share the listener. */
void herd(long count, bool cured)
{
	wanted = count;
	is_cured = cured;
	listener = listen_and_publish(LONG_BACKLOG, SOCK_NONBLOCK);
	run_threads(WORKERS, accept_when_ready);
}

void beside_herd(long count, bool cured UNUSED)
{
	ready();
	for (long port = await_number("port"); count--; usleep(1000))
		hang_up(dial(port, 0));
}

static long local_ports(void)
{
	FILE *range = fopen("/proc/sys/net/ipv4/ip_local_port_range", "r");
	char text[32], *last;

	REQUIRE(range && fgets(text, sizeof(text), range) && !fclose(range));

	long first = strtol(text, &last, 10);

	return strtol(last, NULL, 10) - first + 1;
}

/* A proxy holds connections to one server on over half of its ports. Cured, it has more addresses.
 */
void port_search(long count, bool cured)
{
	long held = local_ports() / 2 + 10;
	int server = listen_and_publish(LONG_BACKLOG, 0);
	long port = await_number("port");

	raise_descriptor_limit(held + 100);
	for (long i = 0; i < held + count; i++) {
		int fd = dial(port, cured ? (int)(i % 16) : 0);

		REQUIRE(fd >= 0 && !close(accept(server, NULL, NULL)));
		if (i >= held)
			hang_up(fd);
	}
}

/* A client writes a request's header and its body apart. */
void nagle(long count, bool cured)
{
	int fd = dial(await_number("port"), 0);

	if (cured)
		set_option(fd, IPPROTO_TCP, TCP_NODELAY);
	while (count--)
		REQUIRE(write(fd, "head", 4) > 0 && write(fd, "body", 4) > 0 &&
			read(fd, &(char){ 0 }, 1) > 0);
}

void beside_nagle(long count UNUSED, bool cured UNUSED)
{
	int server = listen_and_publish(LONG_BACKLOG, 0);
	char request[8];

	ready();
	for (int fd = accept(server, NULL, NULL);
	     recv(fd, request, sizeof(request), MSG_WAITALL) > 0;)
		REQUIRE(write(fd, "", 1) > 0);
}

static void *request_once(void *unused UNUSED)
{
	int fd = dial(server_port, 0);

	REQUIRE(fd >= 0 && read(fd, &(char){ 0 }, 1) >= 0);
	close(fd);
	return NULL;
}

/* Clients come in bursts to a server whose backlog is short, and which takes a while over each. */
static void come_in_bursts(long count)
{
	server_port = await_number("port");
	for (usleep(20000); count--; usleep(20000))
		run_threads(BURST, request_once);
}

static void serve_bursts(int server, long count)
{
	for (long i = 0; i < count * BURST; i++) {
		int fd = accept(server, NULL, NULL);

		usleep(10000);
		close(fd);
	}
}

void syn(long count, bool cured UNUSED)
{
	come_in_bursts(count);
}

void beside_syn(long count, bool cured)
{
	int server = listen_and_publish(cured ? LONG_BACKLOG : SHORT_BACKLOG, 0);

	ready();
	serve_bursts(server, count);
}

void overflow(long count, bool cured)
{
	serve_bursts(listen_and_publish(cured ? LONG_BACKLOG : SHORT_BACKLOG, 0), count);
}

void beside_overflow(long count, bool cured UNUSED)
{
	ready();
	come_in_bursts(count);
}
