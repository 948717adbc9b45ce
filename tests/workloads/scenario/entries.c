/* Unusual ways into the kernel, ways past it, and calls that seccomp meets on the way. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "scenario.h"

enum {
	IA32_GETPID = 20, /* writev in the 64-bit table */
	X32_READ = 0x40000000,
	MSEAL = 462, /* Debian 12's libseccomp has no name for it */
	LONG_FILTER = 4000
};

#ifdef __x86_64__
int ia32_call(int nr, uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e)
{
	/* The sixth argument goes in ebp, and is 0. */
	__asm__ volatile("mov %%rbp, %%r12; xor %%ebp, %%ebp; int $0x80; mov %%r12, %%rbp"
			 : "+a"(nr)
			 : "b"(a), "c"(b), "d"(c), "S"(d), "D"(e)
			 : "r8", "r9", "r10", "r11", "r12", "memory", "cc");
	return nr;
}
#else
int ia32_call(int nr, uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e)
{
	errx(1, "only x86 has int 0x80, for call %d (%u, %u, %u, %u, %u)", nr, a, b, c, d, e);
}
#endif

static void int80(char **args)
{
	pid_t self = getpid();

	(void)args;
	gate();
	for (int i = 0; i < 300; i++)
		CHECK(ia32_call(IA32_GETPID, 0, 0, 0, 0, 0) == self);
}

/* Prints the error of the x32 call, which depends on whether the kernel has that ABI. */
static void odd_numbers(char **args)
{
	(void)args;
	gate();
	for (int i = 0; i < 11; i++)
		CHECK(syscall(-1) < 0 && errno == ENOSYS);
	for (int i = 0; i < 12; i++)
		CHECK(syscall(-101) < 0 && errno == ENOSYS);
	for (int i = 0; i < 13; i++)
		CHECK(syscall(MSEAL, 0L, 0L, -1L) < 0);
	for (int i = 0; i < 14; i++)
		CHECK(syscall(X32_READ, -1L, 0L, 0L) < 0);
	CHECK(dprintf(STDOUT_FILENO, "%s\n", strerrorname_np(errno)) > 0);
}

/* The vDSO serves a coarse clock whatever the clock source. */
static void vdso(char **args)
{
	struct timespec now;

	(void)args;
	gate();
	for (int i = 0; i < 100; i++)
		CHECK(clock_gettime(CLOCK_MONOTONIC_COARSE, &now) == 0);
}

static void *map_ring(int ring, size_t size, off_t part)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, ring, part);

	CHECK(memory != MAP_FAILED);
	return memory;
}

/* One writev, as an operation on a ring. */
static void ring_write(char **args)
{
	struct io_uring_params layout = { 0 };
	int ring = (int)syscall(SYS_io_uring_setup, 1, &layout);
	struct iovec data = { "text", 4 };

	(void)args;
	CHECK(ring >= 0);

	char *queues = map_ring(ring, layout.sq_off.array + sizeof(__u32), IORING_OFF_SQ_RING);
	struct io_uring_sqe *entry = map_ring(ring, sizeof(*entry), IORING_OFF_SQES);

	*entry = (struct io_uring_sqe){ .opcode = IORING_OP_WRITEV,
					.fd = must_open("/dev/null", O_WRONLY),
					.addr = (__u64)&data,
					.len = 1 };
	*(__u32 *)(queues + layout.sq_off.tail) = 1;
	gate();
	CHECK(syscall(SYS_io_uring_enter, ring, 1, 1, IORING_ENTER_GETEVENTS, NULL, 0L) == 1);
	CHECK(((struct io_uring_cqe *)(queues + layout.cq_off.cqes))->res == 4);
}

/* Gives `call` this verdict after so many steps of arithmetic on its first argument. */
static void filter(int call, int steps, __u32 verdict)
{
	static struct sock_filter code[BPF_MAXINSNS];
	struct sock_filter *next = code;

	*next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
					       offsetof(struct seccomp_data, nr));
	*next++ = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 1, 0);
	*next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);
	*next++ = (struct sock_filter)BPF_STMT(BPF_LD | BPF_W | BPF_ABS,
					       offsetof(struct seccomp_data, args));
	for (int i = 0; i < steps; i++)
		*next++ = (struct sock_filter)BPF_STMT(BPF_ALU | BPF_MUL | BPF_K, 12345);
	*next++ = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, verdict);

	struct sock_fprog program = { next - code, code };

	CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
	CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

/* The sleep leaves an old start time behind, which a denied call must not take for its own. */
static void denied(char **args)
{
	(void)args;
	filter(SYS_getpgid, 0, SECCOMP_RET_ERRNO | EACCES);
	gate();
	CHECK(poll(NULL, 0, 100) == 0);
	for (int i = 0; i < 100; i++)
		CHECK(getpgid(0) < 0 && errno == EACCES);
}

/* Spins until the file `go` starts with a 1, so that its first call after that is a denied one. */
static void denied_first(char **args)
{
	volatile char *go = mmap(NULL, 1, PROT_READ, MAP_SHARED, must_open("go", O_RDONLY), 0);

	(void)args;
	CHECK(go != MAP_FAILED);
	filter(SYS_getpgid, 0, SECCOMP_RET_ERRNO | EACCES);
	CHECK(close(must_open("spinning", O_WRONLY | O_CREAT)) == 0);
	while (*go != '1')
		continue;
	for (int i = 0; i < 100; i++)
		CHECK(getpgid(0) < 0 && errno == EACCES);
}

/* Argument: how many calls to make of getsid, which runs a long filter, and of getuid. */
static void filtered(char **args)
{
	long times = number(args[0]);

	filter(SYS_getsid, LONG_FILTER, SECCOMP_RET_ALLOW);
	gate();
	for (long i = 0; i < times; i++)
		CHECK(getsid(0) >= 0);
	mark(times);
}

const struct scenario entry_scenarios[] = {
	{ "int80", int80 },	  { "odd-numbers", odd_numbers },
	{ "vdso", vdso },	  { "ring-write", ring_write },
	{ "denied", denied },	  { "denied-first", denied_first },
	{ "filtered", filtered }, { 0 },
};
