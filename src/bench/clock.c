/* gettimeofday inside the kernel, as a system call, and through the vDSO. */
#include <sys/syscall.h>
#include <sys/time.h>

#include "bench/bench.h"
#include "system/host/facts.h"
#include "system/module/module.h"
#include "system/timing/timing.h"

#define CALLS 50
#define MODULE_RUNS 2001
#define BUDGET_NS (300 * NS_PER_MS)

static bool is_now(long seconds)
{
	return labs(seconds - time(NULL)) < 3600;
}

static bool by_syscall(void *context)
{
	struct timeval *now = context;
	const struct raw_call call = { SYS_gettimeofday, { (long)now } };
	long failed = 0;

	for (int i = 0; i < CALLS; i++)
		failed |= raw_call_make(&call);
	return !failed;
}

static bool by_vdso(void *context)
{
	int failed = 0;

	for (int i = 0; i < CALLS; i++)
		failed |= gettimeofday(context, NULL);
	return !failed;
}

static struct cost from_user_space(const struct bench *bench, bool (*run)(void *))
{
	struct timeval now = { 0 };
	struct cost cost = measure(bench, &(struct job){ run, NULL, &now, CALLS }, BUDGET_NS);

	return is_now(now.tv_sec) ? cost : skipped("it gave the wrong time");
}

static struct cost in_module(const struct bench *bench)
{
	double ticks[MODULE_RUNS];
	long seconds = 0;

	if (bench->module < 0)
		return skipped(NO_MODULE);
	for (int run = 0; run < MODULE_RUNS; run++)
		if (module_time_clock(bench->module, CALLS, &ticks[run], &seconds) ||
		    !is_now(seconds))
			return skipped("the module gave no time");
	return cost_of_runs(bench, ticks, MODULE_RUNS, CALLS);
}

int bench_clock(const struct bench *bench, struct error *err UNUSED)
{
	struct sheet *sheet = bench->sheet;
	struct cost module = in_module(bench);
	struct cost call = from_user_space(bench, by_syscall);
	struct cost vdso = from_user_space(bench, by_vdso);
	const char *source = sheet->machine.clocksource;

	begin_table(bench, "clock: gettimeofday, inside the kernel and outside", "from", false);
	sheet_add_field(sheet, "saves_ns", "saves", FIELD_NS);
	sheet_add_number(add_cost(bench, "module", module), call.median_ns - module.median_ns,
			 TONE_PLAIN);
	add_cost(bench, "syscall", call);
	sheet_add_number(add_cost(bench, "vdso", vdso), call.median_ns - vdso.median_ns,
			 TONE_PLAIN);
	sheet_summarise(sheet,
			"With the clock source %s, the vDSO saves %.0f of a system call's %.0f ns.",
			source, call.median_ns - vdso.median_ns, call.median_ns);
	if (!host_clock_is_fast(source))
		sheet_note(sheet, "The vDSO cannot read %s, and falls back on a system call.",
			   source);
	return 0;
}
