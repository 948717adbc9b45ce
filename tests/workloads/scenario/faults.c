/*
 * Page faults of a known kind and number, and time in no call. A scenario of faults prints how many
 * it made, the CPU time of the loop that made them, and that loop's time off the CPU, in ns.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fanotify.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

enum {
	PAGE = 4096,
	FAULT_AROUND = 16 * PAGE, /* the kernel maps so much of a file at a read */
	REGION = 8 << 20
};

struct totals {
	long faults;
	long cpu_ns;
	long elapsed_ns;
};

static long cpu_ns(void)
{
	struct timespec used;

	CHECK(clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used) == 0);
	return used.tv_sec * 1000000000L + used.tv_nsec;
}

static void touch(volatile char *region, long size, long step, bool stores, struct totals *totals)
{
	long began_ns = now_ns(), used_ns = cpu_ns();

	for (long at = 0; at < size; at += step) {
		if (stores)
			region[at] = 1;
		else
			(void)region[at];
	}
	totals->cpu_ns += cpu_ns() - used_ns;
	totals->elapsed_ns += now_ns() - began_ns;
	totals->faults += size / step;
}

static void print_totals(const struct totals *totals)
{
	CHECK(printf("%ld %ld %ld\n", totals->faults, totals->cpu_ns,
		     totals->elapsed_ns - totals->cpu_ns) > 0 &&
	      fflush(stdout) == 0);
}

static char *map(long size, int flags, int fd)
{
	char *region = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);

	CHECK(region != MAP_FAILED);
	madvise(region, size, MADV_NOHUGEPAGE);
	return region;
}

static int filled_file(const char *path, long size)
{
	static const char page[PAGE] = { 1 };
	int fd = must_open(path, O_RDWR | O_CREAT | O_TRUNC);

	for (long at = 0; at < size; at += PAGE)
		CHECK(write(fd, page, PAGE) == PAGE);
	return fd;
}

struct kind {
	const char *name;
	int flags;
	bool stores;
	bool is_read_first; /* which maps the page of zeros, so that the store must copy it */
};

static const struct kind kinds[] = {
	{ "anonymous", MAP_PRIVATE | MAP_ANONYMOUS, true },
	{ "shared-anonymous", MAP_SHARED | MAP_ANONYMOUS, true },
	{ "copy-anonymous", MAP_PRIVATE | MAP_ANONYMOUS, true, true },
	{ "copy-file", MAP_PRIVATE, true },
	{ "file", MAP_SHARED, false },
	{ "shared-write", MAP_SHARED, true },
	{ 0 },
};

/* Arguments: a name from `kinds`, at least how many minor faults to make, and a file for them. */
static void minor_faults(char **args)
{
	const struct kind *kind = kinds;
	struct totals totals = { 0 };

	while (kind->name && strcmp(kind->name, args[0]) != 0)
		kind++;
	CHECK(kind->name);

	int fd = kind->flags & MAP_ANONYMOUS ? -1 : filled_file(args[2], REGION);

	gate();
	while (totals.faults < number(args[1])) {
		char *region = map(REGION, kind->flags, fd);

		if (kind->is_read_first)
			CHECK(madvise(region, REGION, MADV_POPULATE_READ) == 0);
		touch(region, REGION, kind->stores ? PAGE : FAULT_AROUND, kind->stores, &totals);
		CHECK(munmap(region, REGION) == 0);
	}
	print_totals(&totals);
}

/*
 * Arguments: how many pages to read from the disk, and a file for them. Without one they are
 * anonymous, and whoever holds it at the gate must have them swapped out.
 */
static void major_faults(char **args)
{
	long size = number(args[0]) * PAGE;
	int fd = args[1] ? filled_file(args[1], size) : -1;
	char *region = map(size, fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd);
	struct totals totals = { 0 };

	if (fd < 0)
		memset(region, 1, size);
	else
		CHECK(!fsync(fd) && !posix_fadvise(fd, 0, 0, POSIX_FADV_DONTNEED));
	CHECK(madvise(region, size, MADV_RANDOM) == 0);
	gate();
	touch(region, size, PAGE, false, &totals);
	print_totals(&totals);
}

/* Argument: how many pages to fault in from inside calls, half by a read and half by mmap. */
static void faults_in_calls(char **args)
{
	long size = number(args[0]) * PAGE / 2;
	int fd = must_open("/dev/zero", O_RDONLY);

	gate();
	CHECK(read(fd, map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1), size) == size);
	map(size, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1);
}

/* Arguments: how many files to map and read, in turn, and how many times to read `hot` for each. */
static void many_mapped(char **args)
{
	int hot = filled_file("hot", PAGE);
	struct totals totals = { 0 };

	gate();
	for (long i = 0; i < number(args[0]); i++) {
		char name[32];

		snprintf(name, sizeof(name), "file-%ld", i);

		int fd = memfd_create(name, 0);

		CHECK(fd >= 0 && write(fd, "x", 1) == 1);
		for (long round = 0; round <= number(args[1]); round++) {
			char *region = map(PAGE, MAP_SHARED, round ? hot : fd);

			touch(region, PAGE, PAGE, false, &totals);
			CHECK(munmap(region, PAGE) == 0);
		}
		CHECK(close(fd) == 0);
	}
	print_totals(&totals);
}

static void compute(long ns)
{
	for (long until_ns = cpu_ns() + ns; cpu_ns() < until_ns;)
		for (volatile int turn = 0; turn < 100000; turn++)
			;
}

/* Argument: how many ms of CPU time to use in its own code. It prints its time off the CPU. */
static void computing(char **args)
{
	gate();

	long since_ns = now_ns() - cpu_ns();

	compute(number(args[0]) * 1000000);
	CHECK(printf("%ld\n", now_ns() - cpu_ns() - since_ns) > 0 && fflush(stdout) == 0);
}

/* It turns the time when it was asked for into how long it has lived. */
static void *live_briefly(void *ns)
{
	compute(2000000);
	usleep(3000);
	*(long *)ns = now_ns() - *(long *)ns;
	return NULL;
}

/*
 * Argument: how many times to start and join four threads, which compute and sleep. It prints how
 * long they lived in all.
 */
static void brief_threads(char **args)
{
	long lives_ns[4], all_ns = 0;
	pthread_t threads[4];

	gate();
	for (long round = 0; round < number(args[0]); round++) {
		for (int i = 0; i < 4; i++) {
			lives_ns[i] = now_ns();
			CHECK(!pthread_create(&threads[i], NULL, live_briefly, &lives_ns[i]));
		}
		for (int i = 0; i < 4; i++) {
			CHECK(!pthread_join(threads[i], NULL));
			all_ns += lives_ns[i];
		}
	}
	CHECK(printf("%ld\n", all_ns) > 0 && fflush(stdout) == 0);
}

/* Arguments: how many times to make one anonymous fault and then one on a file, and the file. */
static void alternating_faults(char **args)
{
	int fd = filled_file(args[1], REGION);

	gate();
	for (long made = 0; made < number(args[0]); made += REGION / FAULT_AROUND) {
		volatile char *file = map(REGION, MAP_SHARED, fd);
		char *memory = map(REGION, MAP_PRIVATE | MAP_ANONYMOUS, -1);

		for (long at = 0; at < REGION; at += FAULT_AROUND)
			memory[at] = file[at];
		CHECK(munmap((void *)file, REGION) == 0 && munmap(memory, REGION) == 0);
	}
}

/* Arguments: a file of its own, and how many ms its child takes to permit an open of that. */
static void scanned(char **args)
{
	int group = fanotify_init(FAN_CLASS_CONTENT, O_RDONLY);
	struct fanotify_event_metadata event;

	CHECK(close(filled_file(args[0], PAGE)) == 0 && group >= 0);
	CHECK(fanotify_mark(group, FAN_MARK_ADD, FAN_OPEN_PERM, AT_FDCWD, args[0]) == 0);
	if (!fork()) {
		CHECK(read(group, &event, sizeof(event)) == sizeof(event));
		usleep(number(args[1]) * 1000);
		_exit(write(group, &(struct fanotify_response){ event.fd, FAN_ALLOW }, 8) != 8);
	}
	CHECK(close(must_open(args[0], O_RDONLY)) == 0 && close(group) == 0 && wait(NULL) > 0);
}

static void *rest(void *unused)
{
	pause();
	return unused;
}

/* A process with threads waits for RCU each time that its table of descriptors grows. */
static void growing_table(char **args)
{
	pthread_t thread;

	(void)args;
	CHECK(!pthread_create(&thread, NULL, rest, NULL));
	gate();
	for (int fd = 64; fd <= 512; fd *= 2)
		CHECK(fcntl(STDOUT_FILENO, F_DUPFD, fd) == fd);
}

/* Prints the kernel's count of this process's faults. */
static void print_faults(char **args)
{
	struct rusage usage;

	(void)args;
	CHECK(getrusage(RUSAGE_SELF, &usage) == 0);
	CHECK(printf("%ld\n", usage.ru_minflt + usage.ru_majflt) > 0 && fflush(stdout) == 0);
}

const struct scenario fault_scenarios[] = {
	{ "minor-faults", minor_faults },
	{ "major-faults", major_faults },
	{ "faults-in-calls", faults_in_calls },
	{ "many-mapped", many_mapped },
	{ "alternating-faults", alternating_faults },
	{ "scanned", scanned },
	{ "computing", computing },
	{ "brief-threads", brief_threads },
	{ "growing-table", growing_table },
	{ "print-faults", print_faults },
	{ 0 },
};
