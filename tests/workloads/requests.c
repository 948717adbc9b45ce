/*
 * A web server's loop and its client in one thread, which times each of its own calls. Untraced,
 * that is the truth to hold a trace against.
 *
 * Each line of standard input is a number of requests to serve. The answer is a line of JSON with
 * the time that they took, and each call's mean in ns. It makes its files in the working folder.
 */
#include <err.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define PAGE "page.html"
#define PAGE_BYTES 4096
#define REQUEST_BYTES 120
#define LOG_BYTES 100
#define HEAP_BYTES (256 << 10)
#define STEPS 24 /* of the program's own work before each call */

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))

#ifdef SYS_epoll_wait
#define EPOLL_CALL "epoll_wait", SYS_epoll_wait
#else
#define EPOLL_CALL "epoll_pwait", SYS_epoll_pwait
#endif

enum call {
	SENDTO,
	EPOLL_WAIT,
	RECVFROM,
	OPENAT,
	FSTAT,
	PREAD64,
	CLOSE,
	WRITE,
	CALL_COUNT
};

static struct {
	const char *name;
	long nr;
	uint64_t ticks, calls;
} calls[CALL_COUNT] = {
	[SENDTO] = { "sendto", SYS_sendto },	   [EPOLL_WAIT] = { EPOLL_CALL },
	[RECVFROM] = { "recvfrom", SYS_recvfrom }, [OPENAT] = { "openat", SYS_openat },
	[FSTAT] = { "fstat", SYS_fstat },	   [PREAD64] = { "pread64", SYS_pread64 },
	[CLOSE] = { "close", SYS_close },	   [WRITE] = { "write", SYS_write },
};

static int client, server, poller, log_fd;
static char buffer[PAGE_BYTES];

#ifdef __x86_64__
static inline uint64_t ticks(void)
{
	uint32_t low, high;

	asm volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high));
	return (uint64_t)high << 32 | low;
}

static inline long make_call(long nr, long first, const void *second, long third, long fourth)
{
	register long r10 asm("r10") = fourth, r8 asm("r8") = 0, r9 asm("r9") = 0;

	asm volatile("syscall"
		     : "+a"(nr)
		     : "D"(first), "S"(second), "d"(third), "r"(r10), "r"(r8), "r"(r9)
		     : "rcx", "r11", "memory");
	return nr;
}
#else
static inline uint64_t ticks(void)
{
	uint64_t now;

	asm volatile("isb; mrs %0, cntvct_el0; isb" : "=r"(now));
	return now;
}

static inline long make_call(long nr, long first, const void *second, long third, long fourth)
{
	register long x0 asm("x0") = first, x1 asm("x1") = (long)second, x2 asm("x2") = third;
	register long x3 asm("x3") = fourth, x4 asm("x4") = 0, x5 asm("x5") = 0, x8 asm("x8") = nr;

	asm volatile("svc #0"
		     : "+r"(x0)
		     : "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5), "r"(x8)
		     : "memory");
	return x0;
}
#endif

/* Wanders over a heap that is larger than the first cache, so that no call finds it untouched. */
static uint32_t work(void)
{
	static volatile unsigned char heap[HEAP_BYTES];
	static uint32_t at = 1;

	for (int step = 0; step < STEPS; step++) {
		at = at * 1664525 + 1013904223;
		if (at >> 31)
			heap[(at >> 8) % HEAP_BYTES]++;
	}
	return at;
}

static long timed(enum call call, long first, const void *second, long third, long fourth)
{
	work();

	long nr = calls[call].nr;
	uint64_t start = ticks();
	long result = make_call(nr, first, second, third, fourth);

	calls[call].ticks += ticks() - start;
	calls[call].calls++;
	return result;
}

static void serve_one(void)
{
	struct epoll_event event;
	struct stat facts;

	/* Requests differ in their work, as real ones do. */
	for (uint32_t more = work() >> 27; more; more--)
		work();
	CHECK(timed(SENDTO, client, buffer, REQUEST_BYTES, 0) == REQUEST_BYTES);
	CHECK(timed(EPOLL_WAIT, poller, &event, 1, -1) == 1);
	CHECK(timed(RECVFROM, server, buffer, PAGE_BYTES, 0) == REQUEST_BYTES);

	long page = timed(OPENAT, AT_FDCWD, PAGE, O_RDONLY, 0);

	CHECK(timed(FSTAT, page, &facts, 0, 0) == 0);
	CHECK(timed(PREAD64, page, buffer, PAGE_BYTES, 0) == PAGE_BYTES);
	CHECK(timed(CLOSE, page, NULL, 0, 0) == 0);
	CHECK(timed(SENDTO, server, buffer, PAGE_BYTES, 0) == PAGE_BYTES);
	CHECK(timed(WRITE, log_fd, buffer, LOG_BYTES, 0) == LOG_BYTES);
	CHECK(timed(RECVFROM, client, buffer, PAGE_BYTES, MSG_WAITALL) == PAGE_BYTES);
}

static double now_ns(clockid_t clock)
{
	struct timespec now;

	CHECK(!clock_gettime(clock, &now));
	return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

/* What two readings of the counter take with nothing between them. */
static double empty_ticks(void)
{
	uint64_t least = UINT64_MAX;

	for (int round = 0; round < 8; round++) {
		uint64_t sum = 0;

		for (int i = 0; i < 64; i++) {
			uint64_t start = ticks();

			sum += ticks() - start;
		}
		least = sum < least ? sum : least;
	}
	return (double)least / 64;
}

static void serve(long requests)
{
	CHECK(!ftruncate(log_fd, 0));

	double empty = empty_ticks(), cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	double wall_ns = now_ns(CLOCK_MONOTONIC);
	uint64_t start = ticks();

	for (long i = 0; i < requests; i++)
		serve_one();
	wall_ns = now_ns(CLOCK_MONOTONIC) - wall_ns;

	double tick_ns = wall_ns / (double)(ticks() - start);

	printf("{\"cpu_ns\": %.0f, \"wall_ns\": %.0f, \"mean_ns\": {",
	       now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_ns, wall_ns);
	for (int call = 0; call < CALL_COUNT; call++) {
		printf("%s\"%s\": %.1f", call ? ", " : "", calls[call].name,
		       ((double)calls[call].ticks / (double)calls[call].calls - empty) * tick_ns);
		calls[call].ticks = calls[call].calls = 0;
	}
	puts("}}");
	CHECK(!fflush(stdout));
}

static void set_up(void)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0), page = creat(PAGE, 0600), on = 1;

	CHECK(pwrite(page, buffer, PAGE_BYTES, 0) == PAGE_BYTES && !close(page));
	CHECK((log_fd = open("access.log", O_WRONLY | O_CREAT | O_APPEND, 0600)) >= 0);
	CHECK(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1));
	CHECK(!getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }));
	CHECK((client = socket(AF_INET, SOCK_STREAM, 0)) >= 0);
	CHECK(!connect(client, (void *)&address, sizeof(address)));
	CHECK((server = accept(listener, NULL, NULL)) >= 0 && (poller = epoll_create1(0)) >= 0);
	CHECK(!setsockopt(client, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	CHECK(!setsockopt(server, IPPROTO_TCP, TCP_NODELAY, &on, sizeof(on)));
	CHECK(!epoll_ctl(poller, EPOLL_CTL_ADD, server, &(struct epoll_event){ EPOLLIN }));
}

int main(void)
{
	char line[32];

	set_up();
	while (fgets(line, sizeof(line), stdin))
		serve(strtol(line, NULL, 10));
	return 0;
}
