/*
 * Drives the module's chain runner and shared page, and prints what came of it.
 *
 *   chain_client copy FROM TO | count N | endless | close-device | random SEED N | page
 */
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "kmod/shared.h"

#define ADDRESS(pointer) ((uintptr_t)(pointer))
#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

static const char *outcome(int result)
{
	return result < 0 ? strerrorname_np(errno) : "ok";
}

static int run(int device, const struct kmod_atom *atoms, uint32_t count)
{
	struct kmod_chain chain = { ADDRESS(atoms), count, .max_steps = KMOD_MAX_STEPS };
	const char *how = outcome(ioctl(device, KMOD_RUN_CHAIN, &chain));

	printf("%s steps=%u last=%u result=%lld\n", how, chain.steps, chain.last, chain.result);
	return 0;
}

static int copy(int device, const char *from, const char *to)
{
	enum {
		SOURCE,
		SINK,
		READ,
		WRITE,
		DONE
	};
	char buffer[1000];
	const struct kmod_atom atoms[] = {
		[SOURCE] = { KMOD_OPEN, .stop_if = KMOD_NEGATIVE,
			     .arguments = { ADDRESS(from), O_RDONLY } },
		[SINK] = { KMOD_OPEN, .stop_if = KMOD_NEGATIVE,
			   .arguments = { ADDRESS(to), O_WRONLY | O_CREAT, 0600 } },
		[READ] = { KMOD_READ,
			   KMOD_NEGATIVE,
			   KMOD_ZERO,
			   1,
			   DONE,
			   { SOURCE, ADDRESS(buffer), sizeof(buffer) } },
		[WRITE] = { KMOD_WRITE,
			    KMOD_NEGATIVE,
			    KMOD_ALWAYS,
			    1 | 4,
			    READ,
			    { SINK, ADDRESS(buffer), READ } },
		[DONE] = { KMOD_CLOSE, .from_results = 1, .arguments = { SINK } },
	};

	return run(device, atoms, COUNT(atoms));
}

static int count_down(int device, long left)
{
	long done = 0;
	const struct kmod_atom atoms[] = {
		{ KMOD_ADD, .arguments = { ADDRESS(&done), 1 } },
		{ KMOD_ADD, .jump_if = KMOD_POSITIVE, .arguments = { ADDRESS(&left), -1 } },
	};

	run(device, atoms, COUNT(atoms));
	printf("%ld\n", done);
	return 0;
}

/* Mostly values that mean something, since chains of noise alone would all be refused. */
static uint64_t any_value(const char *memory, size_t size)
{
	const uint64_t values[] = {
		0,
		1,
		random() % 8,
		random() % 8,
		random() % 300,
		O_RDWR | O_CREAT,
		ADDRESS(memory + random() % size),
		ADDRESS(memory + random() % size),
		0xffffffff81000000,
		-1,
		(uint64_t)random() << 33 | random(),
	};

	return values[random() % COUNT(values)];
}

static int small_or_wild(int limit)
{
	return (int)(random() % 40 ? random() % limit : random());
}

/* In a child without other descriptors, as the chains close, read and write whatever they meet. */
static _Noreturn void run_random(long chains, long *tally)
{
	static char memory[4096];

	for (long i = 0; i < chains; i++) {
		struct kmod_atom atoms[8];
		struct kmod_chain chain = { ADDRESS(atoms), 1 + random() % COUNT(atoms),
					    .max_steps = 200 };

		for (size_t at = 0; at < sizeof(memory); at++)
			memory[at] = "ab\0"[random() % 3];
		for (struct kmod_atom *atom = atoms; atom < atoms + COUNT(atoms); atom++) {
			*atom = (struct kmod_atom){ small_or_wild(KMOD_ACTION_COUNT),
						    random() % 4 ? 0 : small_or_wild(8),
						    small_or_wild(8),
						    random() % 3 ? 0 : small_or_wild(16),
						    .target = small_or_wild((int)chain.count + 1) };
			for (int argument = 0; argument < KMOD_ARGUMENTS; argument++)
				atom->arguments[argument] =
					atom->from_results >> argument & 1
						? (uint64_t)small_or_wild((int)chain.count)
						: any_value(memory, sizeof(memory));
		}
		if (random() % 20 == 0)
			chain.atoms = any_value(memory, sizeof(memory));
		if (random() % 20 == 0)
			chain.count = (uint32_t)random();
		close_range(0, ~0U, 0);
		tally[ioctl(open(KMOD_DEVICE, O_RDONLY), KMOD_RUN_CHAIN, &chain) ? errno : 0]++;
	}
	_exit(0);
}

static int fuzz(unsigned int seed, long chains)
{
	enum {
		ERRNOS = 4096
	};
	long *tally = mmap(NULL, ERRNOS * sizeof(long), PROT_READ | PROT_WRITE,
			   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int status;

	srandom(seed);
	if (!fork())
		run_random(chains, tally);
	wait(&status);
	for (int code = 0; code < ERRNOS; code++)
		if (tally[code])
			printf("%s %ld\n", code ? strerrorname_np(code) ?: "?" : "ok", tally[code]);
	return status != 0;
}

static int try_writing_page(int device)
{
	int memory = open("/proc/self/mem", O_RDWR);

	for (int sharing = MAP_SHARED; sharing <= MAP_PRIVATE; sharing++) {
		struct kmod_page *page = mmap(NULL, 4096, PROT_READ, sharing, device, 0);

		if (page == MAP_FAILED)
			return puts(outcome(-1)) < 0;
		printf("%s ",
		       outcome(mmap(NULL, 4096, PROT_WRITE, sharing, device, 0) == MAP_FAILED ? -1
											      : 0));
		printf("%s ", outcome(mprotect(page, 4096, PROT_READ | PROT_WRITE)));
		printf("%s ", outcome((int)pwrite(memory, "xxxx", 4, (off_t)page)));
		puts(page->pid == getpid() ? "intact" : "changed");
	}
	return 0;
}

int main(int argc, char **argv)
{
	int device = open(KMOD_DEVICE, O_RDWR);
	const char *mode = argc > 1 ? argv[1] : "";
	long number = argc > 2 ? strtol(argv[2], NULL, 10) : 0;

	if (!strcmp(mode, "copy") && argc == 4)
		return copy(device, argv[2], argv[3]);
	if (!strcmp(mode, "random") && argc == 4)
		return fuzz((unsigned int)number, strtol(argv[3], NULL, 10));
	if (!strcmp(mode, "count"))
		return count_down(device, number);
	if (!strcmp(mode, "endless"))
		return run(device, &(struct kmod_atom){ KMOD_GETUID, .jump_if = KMOD_ALWAYS }, 1);
	if (!strcmp(mode, "close-device"))
		return run(device,
			   (struct kmod_atom[]){ { KMOD_CLOSE, .arguments = { device } },
						 { .action = KMOD_GETUID } },
			   2);
	return strcmp(mode, "page") ? 2 : try_writing_page(device);
}
