#include "analysis/gate.h"

#include <string.h>

#include "model/opcodes.h"

/* The gate asks about growth alone, and may fail identical programs 1 time in 20. This is less. */
#define FALSE_ALARMS 0.04

/* Of one CPU. A saturated server loses some of its CPU to the load generator and to interrupts. */
#define BUSY_SHARE 0.8
#define COMPETING_SHARE 0.05

static size_t runs_of(const struct result *result)
{
	return result->runs.len ?: 1;
}

/* A ring's requests count in place of the calls that submitted them. */
static double calls_of(const struct result *result)
{
	double calls = (double)result_as_run(result).calls;

	if (result->uring.rows.len)
		calls -= (double)result_calls_of(result, RING_CALL);
	vec_each(row, &result->uring.rows)
		calls += request_work(row);
	return fmax(1, calls);
}

static double kindred_calls(const struct result *result, const char *call)
{
	double calls = 0;

	vec_each(row, &result->rows)
		if (!strcmp(work_name(row->syscall, false), work_name(call, false)))
			calls += (double)row->calls;
	return calls;
}

static double kindred_requests(const struct result *result, const char *call)
{
	double work = 0;

	vec_each(row, &result->uring.rows)
		if (!strcmp(work_name(row->opcode, true), work_name(call, false)))
			work += request_work(row);
	return work;
}

/* A ring has one opcode for read and pread64, so beside one, all such calls count on every side. */
static bool counts_kin(const struct sides *sides, const char *call)
{
	for (size_t i = 0; i < sides->count; i++)
		if (kindred_requests(&sides->results[i], call) > 0)
			return true;
	return false;
}

static double named_units(const struct sides *sides, const struct result *result, const char *call)
{
	return counts_kin(sides, call)
		       ? kindred_calls(result, call) + kindred_requests(result, call)
		       : (double)result_calls_of(result, call);
}

const char *gate_lack(const struct result *result)
{
	struct run all = result_as_run(result);

	/* A target that slept throughout has rows too: those of the calls that it was in. */
	if (!all.calls && !result->uring.rows.len)
		return result->estimated ? "calls that a window of --light counted" : "calls";
	return or_zero(all.cpu_ns) + result_ring_outside_ns(result) > 0 ? NULL
									: "CPU time in its calls";
}

/* One program makes about the same calls for each unit of work, so calls share a count out. */
static double given_units(const struct sides *sides, size_t index,
			  const struct diff_request *request)
{
	enum side side = side_of(sides, index);
	double calls = 0;

	if (request->units.len == sides->count)
		return request->units.at[index];
	for (size_t i = 0; i < sides->count; i++)
		calls += side_of(sides, i) == side ? calls_of(&sides->results[i]) : 0;
	return request->units.at[side] * calls_of(&sides->results[index]) / calls;
}

struct divisor gate_units(const struct sides *sides, size_t index,
			  const struct diff_request *request)
{
	const struct result *result = &sides->results[index];

	switch (request->per) {
	case PER_CALL:
		if (result->estimated && !result_as_run(result).calls)
			return (struct divisor){ NAN, RUN_CALLS };
		return (struct divisor){ calls_of(result), RUN_CALLS };
	case PER_SECOND:
		return (struct divisor){ (double)result->duration_ns / 1e9, RUN_DURATION };
	case PER_NAMED_CALL:
		return (struct divisor){ named_units(sides, result, request->call), RUN_CALLS };
	case PER_GIVEN_UNIT:
		return (struct divisor){ given_units(sides, index, request), RUN_CALLS };
	default:
		return (struct divisor){ (double)runs_of(result), RUN_ONE };
	}
}

char *gate_unit_label(const struct sides *sides, const struct diff_request *request)
{
	if (request->per == PER_NAMED_CALL && counts_kin(sides, request->call))
		return xasprintf("%s of any kind", work_name(request->call, false));
	return request->per == PER_NAMED_CALL ? xasprintf("%s call", request->call)
					      : xstrdup(diff_unit_names[request->per]);
}

struct change gate_change(struct series cpu[SIDE_COUNT])
{
	return series_compare_totals(&cpu[SIDE_OLD], &cpu[SIDE_NEW], FALSE_ALARMS);
}

static bool holds_a_whole_command(const struct result *result)
{
	if (result->ending == ENDING_UNKNOWN)
		return result_calls_of(result, "execve") && result_calls_of(result, "exit_group");
	return result->ending == ENDING_COMMAND;
}

/*
 * Time spent waiting for a CPU counts, since the target would have used it. Only that inside calls
 * is measured, so a target that has to compete is also busy if it hardly sleeps.
 */
static bool was_busy(const struct result *result)
{
	double duration_ns = (double)result->duration_ns, cpu_ns = 0, runq_ns = 0, wait_ns = 0;

	for (int part = 0; part < CPU_PART_COUNT; part++)
		cpu_ns += or_zero(result->cpu_ns[part]);
	vec_each(row, &result->rows) {
		runq_ns += or_zero(row->runq_ns);
		wait_ns += or_zero(row->sum_ns[COL_WAIT]);
	}
	if (runq_ns > COMPETING_SHARE * duration_ns &&
	    wait_ns - runq_ns < (1 - BUSY_SHARE) * duration_ns)
		return true;
	return cpu_ns + runq_ns >= BUSY_SHARE * duration_ns;
}

/* Most of each side's results decide, so that one disturbed run cannot silence the warning. */
static bool needs_unit(const struct sides *sides, const struct diff_request *request)
{
	int votes[SIDE_COUNT] = { 0 };

	if (request->per == PER_NAMED_CALL || request->per == PER_GIVEN_UNIT)
		return false;
	for (size_t i = 0; i < sides->count; i++) {
		const struct result *result = &sides->results[i];

		votes[side_of(sides, i)] +=
			was_busy(result) && !holds_a_whole_command(result) ? 1 : -1;
	}
	return votes[SIDE_OLD] >= 0 && votes[SIDE_NEW] >= 0;
}

static void add_facts(struct sheet *sheet, const struct diff_request *request, struct change change,
		      struct verdict verdict)
{
	AUTO_FREE char *per = request->per == PER_NAMED_CALL
				      ? xasprintf("call:%s", request->call)
				      : xstrdup(diff_unit_names[request->per]);

	sheet_add_fact(sheet, "per", per);
	sheet_add_fact(sheet, "gate", !request->gated ? NULL : verdict.fails ? "failed" : "passed");
	sheet_add_figure(sheet, "change_percent", change.percent);
	sheet_add_figure(sheet, "error_percent", change.error_percent);
	sheet_add_flag(sheet, "unit_needed", verdict.needs_unit);
}

static void describe_change(struct sheet *sheet, const struct sides *sides,
			    const struct diff_request *request, struct change change,
			    const size_t runs[SIDE_COUNT])
{
	AUTO_FREE char *unit = gate_unit_label(sides, request);
	AUTO_FREE char *error = isfinite(change.error_percent)
					? xasprintf(" (%.1f%%)", change.error_percent)
					: xstrdup("");
	AUTO_FREE char *source =
		change.by_spread ? xasprintf("from the spread between %zu old and %zu new runs",
					     runs[SIDE_OLD], runs[SIDE_NEW])
				 : xstrdup("of measuring");

	if (isnan(change.percent)) {
		sheet_summarise(sheet, "CPU time in calls per %s was not measured on both sides.",
				unit);
		return;
	}
	if (!change.by_spread)
		sheet_summarise(
			sheet,
			"One run a side cannot show the spread between runs, which is often the larger error. Trace with -r, or give several results with --vs.");
	sheet_summarise(
		sheet, "CPU time in calls per %s changed by %+.1f%%, which is %s the error %s%s.",
		unit, change.percent, change.direction ? "beyond" : "within", source, error);
	for (enum side side = SIDE_OLD; side < SIDE_COUNT; side++) {
		const char *name = side == SIDE_OLD ? "old" : "new";

		if (change.set_aside[side])
			sheet_note(
				sheet,
				"One %s run was far slower than the rest. It is in the lines, but not in the verdict.",
				name);
		if (change.by_spread && runs[side] == 1)
			sheet_note(
				sheet,
				"There is one %s run, which is taken to spread as the other side's do.",
				name);
	}
}

struct verdict gate_judge(const struct sides *sides, const struct diff_request *request,
			  struct change change, struct sheet *sheet)
{
	bool over = request->gated && change.percent > request->fail_above;
	struct verdict verdict = { over && change.direction > 0, needs_unit(sides, request) };
	size_t runs[SIDE_COUNT] = { 0 };

	for (size_t i = 0; i < sides->count; i++)
		runs[side_of(sides, i)] += runs_of(&sides->results[i]);
	add_facts(sheet, request, change, verdict);
	sheet_add_figure(sheet, "runs.old", (double)runs[SIDE_OLD]);
	sheet_add_figure(sheet, "runs.new", (double)runs[SIDE_NEW]);
	describe_change(sheet, sides, request, change, runs);
	for (size_t i = 0; i < sides->count; i++)
		if (sides->results[i].uring.rows.len)
			sheet_note(
				sheet,
				"The total holds io_uring's threads and task work. The lines of a ring's requests overlap that of io_uring_enter.");
	if (request->gated)
		sheet_summarise(sheet, "The gate of %+g%% %s%s.", request->fail_above,
				verdict.fails ? "FAILED" : "passed",
				verdict.needs_unit
					? ", but that means little without a unit of work"
				: over && !verdict.fails
					? ", but only because of that error: more runs would decide"
					: "");
	if (verdict.needs_unit)
		sheet_note(
			sheet,
			"Both sides kept a CPU busy throughout, so a change shows in the work done, and not in the time used. A unit of work is needed: give --per call:NAME or --units OLD,NEW.");
	return verdict;
}
