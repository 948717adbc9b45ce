/* The ways into the kernel, and two ways around it. */
#include "bench/gates.h"

#include <errno.h>
#include <math.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"
#include "system/module/module.h"

#define CALLS 200
#define LONG_BUDGET_NS NS_PER_S /* for the row that all others are judged by */

struct gate_run {
	long expected; /* the pid, or the time when the row began */
	pid_t (*get_pid)(void);
	time_t (*get_time)(time_t *);
	const volatile int *page;
};

static bool read_pid(void *context)
{
	const struct gate_run run = *(struct gate_run *)context;
	bool right = true;

	for (int i = 0; i < CALLS; i++)
		right &= run.get_pid() == run.expected;
	return right;
}

static bool read_time(void *context)
{
	const struct gate_run run = *(struct gate_run *)context;
	bool plausible = true;

	for (int i = 0; i < CALLS; i++)
		plausible &= labs(run.get_time(NULL) - run.expected) < 3600;
	return plausible;
}

static bool read_page(void *context)
{
	const struct gate_run *run = context;
	bool right = true;

	for (int i = 0; i < CALLS; i++)
		right &= *run->page == run->expected;
	return right;
}

struct cost time_parent_pid(const struct bench *bench, pid_t (*get)(void), uint64_t budget_ns)
{
	struct gate_run run = { getppid(), .get_pid = get };

	return measure(bench, &(struct job){ read_pid, NULL, &run, CALLS }, budget_ns);
}

struct cost time_clock(const struct bench *bench, time_t (*get)(time_t *))
{
	struct gate_run run = { time(NULL), .get_time = get };

	return measure(bench, &(struct job){ read_time, NULL, &run, CALLS }, GATE_BUDGET_NS);
}

static struct cost time_syscall(const struct bench *bench)
{
	return time_parent_pid(bench, getppid, LONG_BUDGET_NS);
}

static struct cost time_vdso(const struct bench *bench)
{
	return getauxval(AT_SYSINFO_EHDR) ? time_clock(bench, time)
					  : skipped("this kernel maps no vDSO");
}

static struct cost time_shared_page(const struct bench *bench)
{
	struct gate_run run = { getpid(),
				.page = bench->module < 0 ? NULL : module_map_pid(bench->module) };

	if (!run.page)
		return skipped(NO_MODULE);
	return measure(bench, &(struct job){ read_page, NULL, &run, CALLS }, GATE_BUDGET_NS);
}

static const struct gate {
	const char *name;
	const char *call;
	struct cost (*time)(const struct bench *bench);
} gates[] = {
	{ "syscall", "getppid", time_syscall },
	{ "int80", "getppid", time_int80 },
	{ "vsyscall32", "getppid", time_vsyscall32 },
	{ "legacy-vsyscall", "time", time_legacy_vsyscall },
	{ "vdso", "time", time_vdso },
	{ "shared-page", "pid", time_shared_page },
};

/* A gate that the kernel has turned off kills its caller, so each is tried in a child. */
static struct cost try_gate(const struct bench *bench, const struct gate *gate, struct cost *shared)
{
	*shared = skipped("turned off in this kernel");

	pid_t child = fork();

	if (!child) {
		prctl(PR_SET_DUMPABLE, 0); /* its death is expected, and no core file is wanted */
		*shared = gate->time(bench);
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
	sheet_summarise(bench->sheet, "A call of %s takes %.0f ns here%s%s.", gates[0].call, ns[0],
			old, none);
	return 0;
}
