/* The ways into the kernel that only x86 has. */
#include "bench/gates.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/x86/gate32.h"
#include "gate32.embed.h"

#define IA32_GETPPID 64
#define LEGACY_TIME 0xffffffffff600400 /* that page has no getppid */

static pid_t getppid_by_int80(void)
{
	pid_t pid;

	asm volatile("int $0x80"
		     : "=a"(pid)
		     : "a"(IA32_GETPPID)
		     : "r8", "r9", "r10", "r11", "memory");
	return pid;
}

struct cost time_int80(const struct bench *bench)
{
	return time_parent_pid(bench, getppid_by_int80, GATE_BUDGET_NS);
}

struct cost time_legacy_vsyscall(const struct bench *bench)
{
	return time_clock(bench, (void *)LEGACY_TIME);
}

struct cost time_vsyscall32(const struct bench *bench)
{
	AUTO_CLOSE int program = memfd_create("gate32", MFD_CLOEXEC);
	size_t size = sizeof(gate32) - 1;
	uint32_t written[GATE32_BATCHES];
	double ticks[GATE32_BATCHES];
	int ends[2];

	if (write(program, gate32, size) != (ssize_t)size || pipe2(ends, O_CLOEXEC))
		return skipped("cannot start a 32-bit program");

	pid_t child = fork();

	if (!child) {
		dup2(ends[1], STDOUT_FILENO);
		fexecve(program, (char *[]){ "gate32", NULL }, (char *[]){ NULL });
		_exit(1);
	}
	close(ends[1]);

	bool whole = read(ends[0], written, sizeof(written)) == sizeof(written);

	close(ends[0]);
	waitpid(child, NULL, 0);
	if (!whole)
		return skipped("no 32-bit programs here");
	for (int i = 0; i < GATE32_BATCHES; i++)
		ticks[i] = written[i];
	return cost_of_runs(bench, ticks, GATE32_BATCHES, GATE32_CALLS);
}
