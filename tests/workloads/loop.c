/*
 * The benchmarks' loop: it repeats one system call, pinned to a CPU, and says what each cost.
 *
 * Standard input is a SOCK_SEQPACKET socket. A request is "CALL PATH SIZE MILLISECONDS", and its
 * answer is "CALLS CPU_NS WALL_NS". They travel by recv and send, so that waiting for the next
 * request adds nothing to the rows of read and write.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum {
	CALLS_PER_CLOCK_READ = 2000,
	MAX_SIZE = 65536,
	NO_SUCH_CALL = 999
};

static const struct {
	const char *name;
	long number;
} calls[] = {
	{ "read", SYS_read },
	{ "pread64", SYS_pread64 },
	{ "write", SYS_write },
	{ "unknown", NO_SUCH_CALL },
};

struct request {
	long call;
	const char *path;
	long size;
	long duration_ms;
};

static int64_t now_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

/* The last CPU, since the first takes most interrupts. */
static void pin(void)
{
	cpu_set_t set;
	int cpu = CPU_SETSIZE - 1;

	if (sched_getaffinity(0, sizeof(set), &set))
		err(1, "sched_getaffinity");
	while (!CPU_ISSET(cpu, &set))
		cpu--;
	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set))
		err(1, "sched_setaffinity");
}

static const char *next_word(char **text)
{
	const char *word = strsep(text, " ");

	if (!word)
		errx(1, "a request is CALL PATH SIZE MILLISECONDS");
	return word;
}

static long call_number(const char *name)
{
	for (size_t i = 0; i < sizeof(calls) / sizeof(calls[0]); i++) {
		if (strcmp(calls[i].name, name) == 0)
			return calls[i].number;
	}
	errx(1, "no loop for %s", name);
}

static struct request parse(char *text)
{
	struct request request;

	request.call = call_number(next_word(&text));
	request.path = next_word(&text);
	request.size = strtol(next_word(&text), NULL, 10);
	request.duration_ms = strtol(next_word(&text), NULL, 10);
	if (request.size < 0 || request.size > MAX_SIZE)
		errx(1, "the size must be at most %d", MAX_SIZE);
	return request;
}

static void serve(const struct request *request)
{
	static _Alignas(4096) char buffer[MAX_SIZE];
	int fd = open(request->path, request->call == SYS_write ? O_WRONLY : O_RDONLY);
	int64_t count = 0;
	char answer[80];

	if (fd < 0)
		err(1, "%s", request->path);
	if (syscall(request->call, fd, buffer, request->size, 0L) < 0 && errno != ENOSYS)
		err(1, "%s", request->path);

	int64_t cpu_start_ns = now_ns(CLOCK_THREAD_CPUTIME_ID);
	int64_t start_ns = now_ns(CLOCK_MONOTONIC);
	int64_t wall_ns;

	do {
		for (int i = 0; i < CALLS_PER_CLOCK_READ; i++)
			syscall(request->call, fd, buffer, request->size, 0L);
		count += CALLS_PER_CLOCK_READ;
		wall_ns = now_ns(CLOCK_MONOTONIC) - start_ns;
	} while (wall_ns < request->duration_ms * 1000000);

	int64_t cpu_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - cpu_start_ns;
	int length = snprintf(answer, sizeof(answer), "%" PRId64 " %" PRId64 " %" PRId64, count,
			      cpu_ns, wall_ns);

	close(fd);
	if (send(STDIN_FILENO, answer, length, 0) < 0)
		err(1, "send");
}

int main(void)
{
	char text[4096];
	ssize_t length;

	pin();
	while ((length = recv(STDIN_FILENO, text, sizeof(text) - 1, 0)) > 0) {
		text[length] = '\0';

		struct request request = parse(text);

		serve(&request);
	}
	if (length < 0)
		err(1, "standard input");
	return 0;
}
