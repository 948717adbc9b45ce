/* The ways into the kernel, and two ways around it. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arch/x86/gate32.h"
#include "bench/bench.h"
#include "gate32.embed.h"
#include "system/module/module.h"

#define CALLS 200
#define BUDGET_NS (200 * NS_PER_MS)
#define LONG_BUDGET_NS NS_PER_S /* for the row that all others are judged by */
#define IA32_GETPPID 64
#define LEGACY_TIME 0xffffffffff600400 /* that page has no getppid */

struct gate_run {
	long expected; /* the pid, or the time when the row began */
	const volatile int *page;
};

/*
 * Each gate is reached through a function, as programs reach it. That matters: mitigations empty
 * the return predictor in the kernel, which makes the first return after a call slow.
 */
static bool read_pid(const struct gate_run *run, pid_t (*get)(void))
{
	bool right = true;

	for (int i = 0; i < CALLS; i++)
		right &= get() == run->expected;
	return right;
}

static bool by_syscall(void *context)
{
	return read_pid(context, getppid);
}

__attribute__((noinline)) static pid_t getppid_by_int80(void)
{
	pid_t pid;

	asm volatile("int $0x80"
		     : "=a"(pid)
		     : "a"(IA32_GETPPID)
		     : "r8", "r9", "r10", "r11", "memory");
	return pid;
}

static bool by_int80(void *context)
{
	return read_pid(context, getppid_by_int80);
}

static bool read_time(const struct gate_run *run, time_t (*get)(time_t *))
{
	bool plausible = true;

	for (int i = 0; i < CALLS; i++)
		plausible &= labs(get(NULL) - run->expected) < 3600;
	return plausible;
}

static bool by_legacy_page(void *context)
{
	/* Given the constant, the compiler would emit a relative call, which cannot reach. */
	time_t (*volatile legacy_time)(time_t *) = (void *)LEGACY_TIME;

	return read_time(context, legacy_time);
}

static bool by_vdso(void *context)
{
	return read_time(context, time);
}

static bool by_shared_page(void *context)
{
	const struct gate_run *run = context;
	bool right = true;

	for (int i = 0; i < CALLS; i++)
		right &= *run->page == run->expected;
	return right;
}

static struct cost time_program32(const struct bench *bench)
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

static const struct gate {
	const char *name;
	const char *call;
	bool (*run)(void *context); /* NULL for the one that needs a 32-bit program */
	uint64_t budget_ns;
} gates[] = {
	{ "syscall", "getppid", by_syscall, LONG_BUDGET_NS },
	{ "int80", "getppid", by_int80, BUDGET_NS },
	{ "vsyscall32", "getppid" },
	{ "legacy-vsyscall", "time", by_legacy_page, BUDGET_NS },
	{ "vdso", "time", by_vdso, BUDGET_NS },
	{ "shared-page", "pid", by_shared_page, BUDGET_NS },
};

static struct cost time_gate(const struct bench *bench, const struct gate *gate)
{
	struct gate_run run = { strcmp(gate->call, "time") ? getppid() : time(NULL) };

	if (!gate->run)
		return time_program32(bench);
	if (gate->run == by_vdso && !getauxval(AT_SYSINFO_EHDR))
		return skipped("this kernel maps no vDSO");
	if (gate->run == by_shared_page) {
		run = (struct gate_run){ getpid(),
					 bench->module < 0 ? NULL : module_map_pid(bench->module) };
		if (!run.page)
			return skipped(NO_MODULE);
	}
	return measure(bench, &(struct job){ gate->run, NULL, &run, CALLS }, gate->budget_ns);
}

/* A gate that the kernel has turned off kills its caller, so each is tried in a child. */
static struct cost try_gate(const struct bench *bench, const struct gate *gate, struct cost *shared)
{
	*shared = skipped("turned off in this kernel");

	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0); /* its death is expected, and no core file is wanted */
		*shared = time_gate(bench, gate);
		_exit(0);
	}
	if (child < 0)
		return skipped("cannot fork");
	waitpid(child, NULL, 0);
	return *shared;
}

int bench_gates(const struct bench *bench, struct error *err)
{
	struct cost *shared = mmap(NULL, sizeof(*shared), PROT_READ | PROT_WRITE,
				   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	double ns[ARRAY_SIZE(gates)];

	if (shared == MAP_FAILED)
		return fail_errno(err, -errno, "cannot share memory with a child");
	begin_table(bench, "gates: one trivial call, by each way into the kernel", "gate", false);
	sheet_add_field(bench->sheet, "call", "call", FIELD_TEXT);
	for (size_t i = 0; i < ARRAY_SIZE(gates); i++) {
		struct cost cost = try_gate(bench, &gates[i], shared);

		sheet_add_text(add_cost(bench, gates[i].name, cost), gates[i].call, TONE_PLAIN);
		ns[i] = cost.median_ns;
	}
	munmap(shared, sizeof(*shared));

	char old[64] = "", none[96] = "";

	if (!isnan(ns[1]))
		snprintf(old, sizeof(old), ", int 0x80 takes %.1f times as long", ns[1] / ns[0]);
	if (!isnan(ns[4]))
		snprintf(none, sizeof(none),
			 ", and an answer from the vDSO, with no crossing, takes %.0f ns", ns[4]);
	sheet_summarise(bench->sheet, "The least that a call costs here is %.0f ns%s%s.", ns[0],
			old, none);
	return 0;
}
