/*
 * Makes calls under stacks of known shapes. Its first argument names the shape. Each call is a
 * short sleep, so under --wait every one gives a stack, however few samples come.
 */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#ifndef WORK
#define WORK work
#endif

#define KEPT __attribute__((noipa))
#define NO_TAIL_CALL() __asm__ volatile("")
#define NAPS 20

static const struct timespec nap = { 0, 10000000 };

/* It makes the call itself, since the C library has no frame pointers. */
static inline __attribute__((always_inline)) void sleep_once(void)
{
	long result = SYS_nanosleep;

	__asm__ volatile("syscall" : "+a"(result) : "D"(&nap), "S"(0) : "rcx", "r11", "memory");
}

/*
 * If there is a file `gate`, the program adds a byte to it when it is ready and when it is done. In
 * between it waits for the file to become executable, and afterwards it stays.
 */
static KEPT void pass_gate(int done)
{
	int gate = open("gate", O_WRONLY | O_APPEND);

	if (gate < 0 || write(gate, ".", 1) != 1)
		return;
	while (done || access("gate", X_OK))
		poll(NULL, 0, 50);
}

static KEPT void WORK(void)
{
	pass_gate(0);
	for (int i = 0; i < NAPS; i++)
		sleep_once();
	pass_gate(1);
}

static KEPT void late_work(void)
{
	WORK();
	NO_TAIL_CALL();
}

static KEPT void *worker(void *first_thread)
{
	pthread_join((pthread_t)first_thread, NULL);
	WORK();
	if (getenv("PAUSE_S")) {
		sleep((unsigned int)atoi(getenv("PAUSE_S")));
		late_work();
	}
	return NULL;
}

static KEPT void recurse(int depth, size_t frame_bytes)
{
	volatile char room[frame_bytes];

	room[0] = 0;
	if (depth > 1)
		recurse(depth - 1, frame_bytes);
	else
		WORK();
	room[0]++;
}

static KEPT void handler(int signal)
{
	WORK();
	if (signal == SIGILL)
		_exit(0);
}

/* The signal comes at its first byte, so the byte before that is another function's. */
static KEPT __attribute__((naked)) void faulty(void)
{
	__asm__("ud2");
}

static KEPT void outer_handler(int signal)
{
	(void)signal;
	faulty();
	NO_TAIL_CALL();
}

static void catch_signals(int flags)
{
	static char other_stack[1 << 16];

	sigaltstack(&(stack_t){ .ss_sp = other_stack, .ss_size = sizeof(other_stack) }, NULL);
	sigaction(SIGUSR1, &(struct sigaction){ .sa_handler = handler, .sa_flags = flags }, NULL);
	sigaction(SIGUSR2, &(struct sigaction){ .sa_handler = outer_handler }, NULL);
	sigaction(SIGILL, &(struct sigaction){ .sa_handler = handler }, NULL);
}

/* Sleeps in generated code. If `map` is given, a line there names it. */
static KEPT void generate(const char *map, const char *name)
{
	/* push %rbp; mov %rsp,%rbp; mov $35,%eax (nanosleep); syscall; pop %rbp; ret */
	static const char code[] = "\x55\x48\x89\xe5\xb8\x23\0\0\0\x0f\x05\x5d\xc3";
	void *page = mmap((void *)0x10000000, sizeof(code), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
	FILE *file = map ? fopen(map, "w") : NULL;

	memcpy(page, code, sizeof(code));
	if (file) {
		fprintf(file, "10000000 %zx %s\n", sizeof(code), name);
		fclose(file);
	}
	pass_gate(0);
	for (int i = 0; i < NAPS; i++)
		((void (*)(const struct timespec *, void *))page)(&nap, NULL);
	pass_gate(1);
}

int main(int argc, char **argv)
{
	const char *shape = argc > 1 ? argv[1] : "";
	pthread_t thread;

	if (!strcmp(shape, "orphan")) {
		pthread_create(&thread, NULL, worker, (void *)pthread_self());
		pthread_exit(NULL);
	} else if (!strcmp(shape, "recurse")) {
		recurse(atoi(argv[2]), (size_t)atoi(argv[3]));
	} else if (!strcmp(shape, "signal") || !strcmp(shape, "other-stack")) {
		catch_signals(strcmp(shape, "signal") ? SA_ONSTACK : 0);
		raise(SIGUSR1);
	} else if (!strcmp(shape, "nested-signals")) {
		catch_signals(0);
		raise(SIGUSR2);
	} else if (!strcmp(shape, "generate")) {
		generate(argc > 3 ? argv[2] : NULL, argc > 3 ? argv[3] : NULL);
		if (argc > 4)
			execv(argv[4], argv + 4);
	} else {
		WORK();
	}
	return 0;
}
