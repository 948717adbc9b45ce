#include "check/stat.h"

#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "capture/capture.h"
#include "check/stat_summary.h"
#include "report/format.h"
#include "system/host/privileges.h"
#include "system/perf/stat.h"

#define NO_COUNTER COUNTER_COUNT

/* Our side of each line. */
enum ours {
	OURS_ELAPSED,
	OURS_CPU,
	OURS_USER,
	OURS_KERNEL,
	OURS_CALLS,
	OURS_COLUMNS,
	OURS_FAULTS = OURS_COLUMNS + COL_WAIT,
	OURS_IRQ,
	OURS_OTHER,
	OURS_ENDS, /* in no line */
	OURS_NONE,
	OURS_COUNT,
};

static const struct line {
	const char *name;
	const char *label;
	enum counter counter;
	enum ours ours;
} lines[] = {
	{ "elapsed", "elapsed", COUNTER_ELAPSED, OURS_ELAPSED },
	{ "task_clock", "task clock", COUNTER_TASK_CLOCK, OURS_CPU },
	{ "user", "  user", COUNTER_USER, OURS_USER },
	{ "system", "  system", COUNTER_SYSTEM, OURS_KERNEL },
	{ "syscalls", "    system calls", NO_COUNTER, OURS_CALLS },
	{ "entry", "      entry", NO_COUNTER, OURS_COLUMNS + COL_ENTRY },
	{ "dispatch", "      dispatch", NO_COUNTER, OURS_COLUMNS + COL_DISPATCH },
	{ "vfs", "      vfs", NO_COUNTER, OURS_COLUMNS + COL_VFS },
	{ "op", "      op", NO_COUNTER, OURS_COLUMNS + COL_OP },
	{ "unsplit", "      unsplit", NO_COUNTER, OURS_COLUMNS + COL_UNSPLIT },
	{ "faults", "    page faults", NO_COUNTER, OURS_FAULTS },
	{ "irq", "    interrupts", NO_COUNTER, OURS_IRQ },
	{ "other", "    other", NO_COUNTER, OURS_OTHER },
	{ "context_switches", "context switches", COUNTER_SWITCHES, OURS_NONE },
	{ "page_faults", "page faults", COUNTER_FAULTS, OURS_NONE },
	{ "cycles", "cycles", COUNTER_CYCLES, OURS_NONE },
	{ "instructions", "instructions", COUNTER_INSTRUCTIONS, OURS_NONE },
};

/* Of the runs that gave the figure. */
struct spread {
	double count, sum, squares;
};

struct totals {
	struct spread perf[COUNTER_COUNT + 1];
	struct spread ours[OURS_COUNT];
	double ticked_ns; /* all the time that the kernel split into user and system */
};

static void add_value(struct spread *spread, double value)
{
	if (isnan(value))
		return;
	spread->count++;
	spread->sum += value;
	spread->squares += value * value;
}

static double mean(struct spread spread)
{
	return spread.count ? spread.sum / spread.count : NAN;
}

static double deviation(struct spread spread)
{
	return spread.count < 2 ? NAN
				: sqrt(fmax(0, spread.squares - spread.sum * mean(spread)) /
				       (spread.count - 1));
}

static double mean_cpu_ns(const struct result *result, const char *syscall)
{
	double sum_ns = 0;

	vec_each(row, &result->rows)
		if (!strcmp(row->syscall, syscall))
			sum_ns += or_zero(cpu_time_ns(row->sum_ns));
	return sum_ns / fmax(1, (double)result_calls_of(result, syscall));
}

static void add_result(struct totals *totals, const struct result *result, double scale)
{
	const double *cpu_ns = result->cpu_ns;
	double ours[OURS_COUNT] = {
		[OURS_ELAPSED] = (double)result->duration_ns,
		[OURS_CPU] = result_untraced_cpu_ns(result),
		[OURS_USER] = cpu_ns[CPU_USER],
		[OURS_KERNEL] = cpu_ns[CPU_SYSCALLS] + cpu_ns[CPU_FAULTS] + cpu_ns[CPU_IRQ] +
				cpu_ns[CPU_OTHER] + cpu_ns[CPU_IO_WORKERS],
		[OURS_CALLS] = cpu_ns[CPU_SYSCALLS],
		[OURS_FAULTS] = cpu_ns[CPU_FAULTS],
		[OURS_IRQ] = cpu_ns[CPU_IRQ],
		[OURS_OTHER] = cpu_ns[CPU_OTHER] + cpu_ns[CPU_IO_WORKERS],
		[OURS_ENDS] = mean_cpu_ns(result, "execve") + mean_cpu_ns(result, "exit_group"),
	};

	for (int column = 0; column < COL_WAIT; column++) {
		double *sum_ns = &ours[OURS_COLUMNS + column];

		*sum_ns = NAN;
		vec_each(row, &result->rows)
			if (!isnan(row->sum_ns[column]))
				*sum_ns = fmax(0, *sum_ns) + row->sum_ns[column];
	}
	for (int figure = 0; figure < OURS_NONE; figure++)
		add_value(&totals->ours[figure], ours[figure] * scale);
}

/* Returns a command's status, or 0, or a negative errno. */
static int trace_once(const struct trace_request *request, uint64_t duration_ns,
		      struct result *result, struct error *err)
{
	struct capture *capture = NULL;
	struct capture_scope scope;
	int code = capture_open(&capture, request, err);

	code = code ?: capture_start(capture, &scope, err);
	if (!code && request->target.kind == TARGET_COMMAND)
		code = command_release(capture_command(capture), err);
	code = code ?: capture_wait(capture, duration_ns, -1, err);
	if (code >= 0) {
		capture_result(capture, true, result);
		code = request->target.kind == TARGET_COMMAND
			       ? command_status(capture_command(capture), true)
			       : 0;
	}
	capture_close(capture);
	return code;
}

static int run_both(const struct trace_request *request, uint64_t duration_ns,
		    struct totals *totals, struct sheet *sheet, struct error *err)
{
	CLEANUP(result_free) struct result result = { 0 };
	bool rates = request->target.kind != TARGET_COMMAND;
	double counters[COUNTER_COUNT];
	int status = perf_stat(&request->target, duration_ns, counters, err);

	if (status >= 0)
		status = trace_once(request, duration_ns, &result, err);
	if (status < 0)
		return status;
	for (int counter = 0; counter < COUNTER_COUNT; counter++)
		add_value(&totals->perf[counter],
			  counters[counter] * (rates ? 1e9 / counters[COUNTER_ELAPSED] : 1));
	totals->ticked_ns += or_zero(counters[COUNTER_USER] + counters[COUNTER_SYSTEM]);
	add_result(totals, &result, rates ? 1e9 / (double)result.duration_ns : 1);
	report_pass_on_notes(sheet, "", &result);
	if (result.lost)
		sheet_note(sheet, "Some events could not be recorded.");
	if (rates && result.cpu_ns[CPU_TRACER] > 0.1 * result_untraced_cpu_ns(&result))
		sheet_note(
			sheet,
			"A target that is short of CPU does less each second while it is traced.");
	machine_free(&sheet->machine);
	machine_copy(&sheet->machine, &result.machine);
	return status;
}

static void scale(struct spread *spread, double factor)
{
	spread->sum *= factor;
	spread->squares *= factor * factor;
}

/* Only some runs may have had the samples for a figure, and the means must still add up. */
static void reconcile(struct totals *totals, unsigned int repeats)
{
	static const enum ours outside[] = { OURS_USER, OURS_FAULTS, OURS_IRQ, OURS_OTHER };
	struct spread *ours = totals->ours;
	double outside_ns = mean(ours[OURS_CPU]) - mean(ours[OURS_CALLS]), split_ns = 0;

	/* A run that lacks a column has that time in `unsplit`. */
	for (int column = 0; column < COL_WAIT; column++)
		if (ours[OURS_COLUMNS + column].count)
			ours[OURS_COLUMNS + column].count = repeats;
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		split_ns += mean(ours[outside[i]]);
	if (ours[OURS_USER].count == repeats || !(split_ns > 0))
		return;
	for (size_t i = 0; i < ARRAY_SIZE(outside); i++)
		scale(&ours[outside[i]], outside_ns / split_ns);
	if (ours[OURS_KERNEL].sum > 0)
		scale(&ours[OURS_KERNEL],
		      (mean(ours[OURS_CPU]) - mean(ours[OURS_USER])) / mean(ours[OURS_KERNEL]));
}

static void fill_lines(struct sheet *sheet, const struct totals *totals, bool repeated)
{
	sheet_add_field(sheet, "figure", NULL, FIELD_TEXT);
	sheet_add_field(sheet, NULL, "figure", FIELD_TEXT);
	sheet_add_field(sheet, "perf.mean", "perf stat", FIELD_AMOUNT);
	sheet_add_field(sheet, "perf.deviation", repeated ? "+/-" : NULL, FIELD_AMOUNT);
	sheet_add_field(sheet, "split.mean", "syscall-split", FIELD_AMOUNT);
	sheet_add_field(sheet, "split.deviation", repeated ? "+/-" : NULL, FIELD_AMOUNT);
	for (const struct line *line = lines; line < lines + ARRAY_SIZE(lines); line++) {
		struct sheet_row *row = sheet_add_row(sheet);
		bool is_time = line->ours != OURS_NONE;

		sheet_add_text(row, line->name, TONE_PLAIN);
		sheet_add_text(row, line->label, TONE_PLAIN);
		sheet_add_amount(row, mean(totals->perf[line->counter]), is_time);
		sheet_add_amount(row, deviation(totals->perf[line->counter]), is_time);
		sheet_add_amount(row, mean(totals->ours[line->ours]), is_time);
		sheet_add_amount(row, deviation(totals->ours[line->ours]), is_time);
	}
}

static struct estimate mean_and_error(struct spread spread)
{
	return (struct estimate){ mean(spread), deviation(spread) / sqrt(spread.count) };
}

/* A coarse clock moves once a tick, so its resolution is the tick's length. */
static double tick_ns(void)
{
	struct timespec step;

	return clock_getres(CLOCK_MONOTONIC_COARSE, &step)
		       ? NAN
		       : (double)(step.tv_sec * NS_PER_S + step.tv_nsec);
}

static void account(struct sheet *sheet, const struct totals *totals, unsigned int repeats,
		    bool command)
{
	stat_summarise(sheet,
		       &(struct stat_means){
			       .repeats = repeats,
			       .command = command,
			       .task_clock_ns = mean_and_error(totals->perf[COUNTER_TASK_CLOCK]),
			       .user_ns = mean(totals->perf[COUNTER_USER]),
			       .system_ns = mean(totals->perf[COUNTER_SYSTEM]),
			       .ticks = totals->ticked_ns / tick_ns() / repeats,
			       .cpu_ns = mean_and_error(totals->ours[OURS_CPU]),
			       .calls_ns = mean(totals->ours[OURS_CALLS]),
			       .kernel_ns = mean(totals->ours[OURS_KERNEL]),
			       .ends_ns = mean(totals->ours[OURS_ENDS]),
		       });
}

int stat_compare(const struct trace_request *request, uint64_t duration_ns, unsigned int repeats,
		 struct sheet *sheet, struct error *err)
{
	bool command = request->target.kind == TARGET_COMMAND;
	struct totals totals = { 0 };
	int status = privileges_check(err);

	*sheet = (struct sheet){ .kind = "stat" };
	for (unsigned int run = 0; run < repeats && status >= 0; run++)
		status = run_both(request, duration_ns, &totals, sheet, err);
	if (status < 0)
		return status;
	sheet->title =
		xasprintf("Per %s: untraced under perf stat, then traced, with our cost taken out",
			  command ? "run" : "second");
	sheet_add_fact(sheet, "per", command ? "run" : "second");
	sheet_add_figure(sheet, "repeats", repeats);
	reconcile(&totals, repeats);
	fill_lines(sheet, &totals, repeats > 1);
	account(sheet, &totals, repeats, command);
	if (command)
		sheet_summarise(sheet, "Only our elapsed time has tracing in it.");
	return status;
}
