/* The client's side of the tests with a server on loopback. */
#include <netinet/in.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scenario.h"

static struct sockaddr_in loopback(long port)
{
	return (struct sockaddr_in){
		.sin_family = AF_INET,
		.sin_port = htons(port),
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
	};
}

/* Prints a port that nothing listens on. */
static void free_port(char **args)
{
	struct sockaddr_in address = loopback(0);
	socklen_t size = sizeof(address);
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	(void)args;
	CHECK(fd >= 0);
	CHECK(bind(fd, (struct sockaddr *)&address, size) == 0);
	CHECK(getsockname(fd, (struct sockaddr *)&address, &size) == 0);
	printf("%d\n", ntohs(address.sin_port));
}

/* Arguments: a port, and how many connections to make, with one request on each. */
static void http_get(char **args)
{
	static const char request[] = "GET / HTTP/1.0\r\n\r\n";
	static const char success[] = "HTTP/1.1 200";
	struct sockaddr_in address = loopback(number(args[0]));
	long connections = number(args[1]);

	for (long i = 0; i < connections; i++) {
		int fd = socket(AF_INET, SOCK_STREAM, 0);
		char reply[1024];

		CHECK(fd >= 0);
		CHECK(connect(fd, (struct sockaddr *)&address, sizeof(address)) == 0);
		CHECK(send(fd, request, strlen(request), 0) == (ssize_t)strlen(request));
		CHECK(recv(fd, reply, sizeof(reply), MSG_WAITALL) >= (ssize_t)strlen(success));
		CHECK(memcmp(reply, success, strlen(success)) == 0);
		CHECK(close(fd) == 0);
	}
}

const struct scenario network_scenarios[] = {
	{ "free-port", free_port },
	{ "http-get", http_get },
	{ 0 },
};
