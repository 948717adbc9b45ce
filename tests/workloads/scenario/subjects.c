/* The names and the peers that calls are about. Each is known by its number of calls. */
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "scenario.h"

static void look_up(int fd, const char *name, int times, int error)
{
	struct statx facts;

	for (int i = 0; i < times; i++)
		CHECK((syscall(SYS_statx, fd, name, AT_EMPTY_PATH, 0, &facts) ? errno : 0) ==
		      error);
}

/* Each call is the first to touch the page that holds its name. */
static void look_up_cold(const char *name, int times)
{
	int fd = must_open("names", O_RDWR | O_CREAT);

	CHECK(write(fd, name, strlen(name)) > 0);
	for (int i = 0; i < times; i++)
		look_up(AT_FDCWD, mmap(NULL, 1, PROT_READ, MAP_PRIVATE, fd, 0), 1, ENOENT);
}

static void given_names(char **args)
{
	static char longest[PATH_MAX + 100];

	(void)args;
	gate();
	look_up(AT_FDCWD, "/dev/null", 1, 0);
	look_up(AT_FDCWD, "missing", 2, ENOENT);
	look_up(AT_FDCWD, "=<i>\"\n\033\xff", 3, ENOENT);
	look_up(must_open("/dev/zero", O_RDONLY), "", 4, 0);
	look_up(AT_FDCWD, mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 5, EFAULT);
	look_up_cold("cold", 6);
	look_up(must_open("/dev", O_PATH), "null", 10, 0);
	look_up(must_open("/proc", O_PATH), "null", 11, ENOENT);
	look_up(must_open("/proc", O_PATH), "/dev/full", 12, 0);
	memset(longest, '/', PATH_MAX - 2);
	longest[PATH_MAX - 2] = 'a';
	look_up(AT_FDCWD, longest, 7, ENOENT);
	longest[PATH_MAX - 2] = 'b';
	look_up(AT_FDCWD, longest, 8, ENOENT);
	memset(longest, 'c', sizeof(longest) - 1);
	look_up(AT_FDCWD, longest, 9, ENAMETOOLONG);
}

static void poke(int fd, int times)
{
	for (int i = 0; i < times; i++)
		CHECK(fcntl(fd, F_GETFD) >= 0);
}

/* The listener gets `calls`, two clients one more between them, and their servers two more. */
static void connect_twice(void *address, socklen_t size, int calls)
{
	int family = *(sa_family_t *)address, listener = socket(family, SOCK_STREAM, 0);

	CHECK(bind(listener, address, size) == 0 && listen(listener, 2) == 0);
	if (family != AF_UNIX) {
		CHECK(getsockname(listener, address, &size) == 0);
		printf("%d\n", ntohs(((struct sockaddr_in *)address)->sin_port));
	}
	poke(listener, calls);
	for (int i = 0; i < 2; i++) {
		int client = socket(family, SOCK_STREAM, 0);

		CHECK(connect(client, address, size) == 0);
		poke(client, i ? 1 : calls);
		poke(accept(listener, NULL, NULL), i ? 2 : calls);
	}
}

/* Prints the ports of its IPv4 and IPv6 listeners. */
static void peers(char **args)
{
	struct sockaddr_in four = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr_in6 six = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };
	struct sockaddr_un named = { AF_UNIX, "odd\n\xff" }, abstract = { AF_UNIX, "\0a\0b" };
	int pair[2], datagrams = socket(AF_INET, SOCK_DGRAM, 0);

	(void)args;
	gate();
	connect_twice(&four, sizeof(four), 10);
	connect_twice(&six, sizeof(six), 20);
	connect_twice(&named, sizeof(named), 30);
	connect_twice(&abstract, offsetof(struct sockaddr_un, sun_path) + 4, 40);
	CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	poke(pair[0], 50);
	poke(must_open("/dev/null", O_RDONLY), 60);
	/* One socket, with one peer after another. Nothing is sent to them. */
	for (int port = 1; port <= 2; port++) {
		four.sin_port = htons(port);
		CHECK(connect(datagrams, (struct sockaddr *)&four, sizeof(four)) == 0);
		poke(datagrams, 70 + port);
	}
}

static struct sockaddr_in6 bind_anywhere(int fd, int family)
{
	struct sockaddr_in four = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr_in6 address = { AF_INET6, .sin6_addr = IN6ADDR_LOOPBACK_INIT };

	if (family == AF_INET)
		memcpy(&address, &four, sizeof(four));
	CHECK(bind(fd, (void *)&address, sizeof(address)) == 0);
	CHECK(getsockname(fd, (void *)&address, &(socklen_t){ sizeof(address) }) == 0);
	printf("%d\n", ntohs(address.sin6_port));
	return address;
}

/* Three clients of a listener with a backlog of 0. Each accepted socket gets one fstatfs. */
static void serve_three(int family, int protocol)
{
	int listener = socket(family, SOCK_STREAM, protocol);

	if (listener < 0) {
		puts("none");
		return;
	}

	struct sockaddr_in6 address = bind_anywhere(listener, family);

	CHECK(listen(listener, 0) == 0);
	for (int i = 0; i < 3; i++) {
		int client = socket(family, SOCK_STREAM, protocol);

		CHECK(connect(client, (void *)&address, sizeof(address)) == 0);
		CHECK(fstatfs(client, &(struct statfs){ 0 }) == 0);
		CHECK(fstatfs(accept(listener, NULL, NULL), &(struct statfs){ 0 }) == 0);
	}
}

/* Prints the ports of TCP, of TCP over IPv6, and of MPTCP or `none`. */
static void no_backlog(char **args)
{
	(void)args;
	serve_three(AF_INET, IPPROTO_TCP);
	serve_three(AF_INET6, IPPROTO_TCP);
	serve_three(AF_INET, IPPROTO_MPTCP);
}

/*
 * Prints the ports of two receivers. A socket that is connected to the first sends to the second in
 * each way, and once to the first. One that is not connected sends to the second by sendto.
 */
static void addressed(char **args)
{
	struct sockaddr_in6 first = bind_anywhere(socket(AF_INET, SOCK_DGRAM, 0), AF_INET);
	struct sockaddr_in6 second = bind_anywhere(socket(AF_INET, SOCK_DGRAM, 0), AF_INET);
	int connected = socket(AF_INET, SOCK_DGRAM, 0), loose = socket(AF_INET, SOCK_DGRAM, 0);
	struct msghdr message = { &second, sizeof(second), &(struct iovec){ "x", 1 }, 1 };

	(void)args;
	CHECK(connect(connected, (void *)&first, sizeof(first)) == 0);
	CHECK(send(connected, "x", 1, 0) == 1);
	CHECK(sendto(connected, "x", 1, 0, (void *)&second, sizeof(second)) == 1);
	CHECK(sendto(loose, "x", 1, 0, (void *)&second, sizeof(second)) == 1);
	CHECK(sendmsg(connected, &message, 0) == 1);
	CHECK(sendmmsg(connected, (struct mmsghdr[]){ { message }, { message } }, 2, 0) == 2);
}

const struct scenario subject_scenarios[] = {
	{ "given-names", given_names },
	{ "peers", peers },
	{ "no-backlog", no_backlog },
	{ "addressed", addressed },
	{ 0 },
};
