#include "report/answer.h"

#include <time.h>

#include "analysis/fold.h"
#include "base/clock.h"
#include "report/format.h"
#include "report/holdups.h"
#include "model/numbers.h"

#define NOTABLE_SHARE 0.1 /* of the CPU time, for a part outside calls to be named */
#define LEADING_PART 0.2  /* of a call's CPU time */

static void print_leader(FILE *out, const struct row *row, double whole_ns)
{
	AUTO_FREE char *name = row_call_label(row);
	double ns = cpu_time_ns(row->sum_ns);
	const struct part_time *part = row->op_parts.len ? row->op_parts.at : NULL;

	fprintf(out, ", led by %s at %s", name, number_whole_percent(fmin(1, ns / whole_ns)).text);
	if (overhead_ns(row->sum_ns) > ns / 2)
		fputs(" (mostly overhead)", out);
	else if (part && part->part != PART_OTHER && part->sum_ns >= LEADING_PART * ns)
		fprintf(out, " (%s %s)", part->sum_ns > ns / 2 ? "mostly" : "chiefly",
			part_names[part->part]);
}

static void print_places(FILE *out, const struct result *result, double whole_ns)
{
	static const char *const places[CPU_PART_COUNT] = {
		[CPU_USER] = "in its own code",
		[CPU_FAULTS] = "in page faults",
		[CPU_IRQ] = "in interrupts",
		[CPU_OTHER] = "in the kernel outside calls",
		[CPU_IO_WORKERS] = "in io_uring's threads",
		[CPU_UNSPLIT] = "outside calls",
	};
	int named[CPU_PART_COUNT], count = 0;

	for (int part = 0; part < CPU_PART_COUNT; part++)
		if (places[part] && result->cpu_ns[part] >= NOTABLE_SHARE * whole_ns)
			named[count++] = part;
	for (int i = 0; i < count; i++)
		fprintf(out, ", %s%s %s", i + 1 == count ? "and " : "",
			number_whole_percent(result->cpu_ns[named[i]] / whole_ns).text,
			places[named[i]]);
}

static char *cpu_sentence(const struct result *result, const row_list *calls)
{
	double whole_ns = result_untraced_cpu_ns(result);
	char *text;
	FILE *out = xmemstream(&text, NULL);

	fprintf(out, "In %s, %s ", number_duration((double)result->duration_ns).text,
		result->target ?: "the target");
	if (isnan(whole_ns)) {
		fprintf(out, "spent %s of CPU time in system calls",
			number_duration(
				fmax(result_as_run(result).cpu_ns, result->cpu_ns[CPU_SYSCALLS]))
				.text);
	} else if (whole_ns == 0) {
		fputs("used no CPU time", out);
	} else {
		fprintf(out, "used %s of CPU time: %s in system calls",
			number_duration(whole_ns).text,
			number_whole_percent(result->cpu_ns[CPU_SYSCALLS] / whole_ns).text);
		if (calls->len && cpu_time_ns(calls->at->sum_ns) >= whole_ns / 100)
			print_leader(out, calls->at, whole_ns);
		print_places(out, result, whole_ns);
	}
	fputc('.', out);
	fclose(out);
	return text;
}

bool advice_is_small(const struct result *result, const struct advice *advice)
{
	return !advice->stall_ns &&
	       advice->saves_ns < WORTHWHILE_SHARE * result_untraced_cpu_ns(result);
}

const struct advice *answer_advice(const struct result *result)
{
	vec_each(advice, &result->advice)
		if (!advice_is_small(result, advice))
			return advice;
	return NULL;
}

static char *stall_sentences(const struct advice *advice)
{
	char *text;
	FILE *out = xmemstream(&text, NULL);

	fprintf(out, "%s At stake: %s of stalls", advice->text,
		number_duration(advice->stall_ns).text);
	if (advice->saves_ns > 0)
		fprintf(out, " that also take %s of CPU time",
			number_duration(advice->saves_ns).text);
	if (advice->queued_ns)
		fprintf(out, ", and %s queued behind them",
			number_duration(advice->queued_ns).text);
	fputc('.', out);
	if (advice->most_speedup)
		fprintf(out, " Without that wait it could be up to %.*f times as fast.",
			advice->most_speedup < 10, advice->most_speedup);
	fclose(out);
	return text;
}

static char *saving_sentences(const struct result *result, const struct advice *advice)
{
	double share = advice->saves_ns / result_untraced_cpu_ns(result);

	return xasprintf(
		"%s That would save %s, or %s of the target's CPU time.", advice->text,
		number_duration(advice->saves_ns).text,
		(share < WORTHWHILE_SHARE ? number_percent : number_whole_percent)(share).text);
}

char *advice_sentences(const struct result *result, const struct advice *advice)
{
	AUTO_FREE char *text =
		advice->stall_ns ? stall_sentences(advice) : saving_sentences(result, advice);

	if (!advice->caller)
		return xstrdup(text);
	return xasprintf("%s Of the time in %s, %s comes from %s.", text,
			 advice->syscall ?: "page faults",
			 number_whole_percent(advice->caller_share).text, advice->caller);
}

text_list report_answer(const struct result *result)
{
	CLEANUP(rows_free) row_list calls = result_by_call(result, SORT_CPU);
	const struct advice *advice = answer_advice(result);
	char *sentences[] = { cpu_sentence(result, &calls), report_holdups(result, &calls),
			      advice ? advice_sentences(result, advice) : NULL,
			      report_largest_cost(result) };
	text_list list = { 0 };

	for (size_t i = 0; i < ARRAY_SIZE(sentences); i++)
		if (sentences[i])
			*vec_push(&list) = sentences[i];
	return list;
}

char *report_date(const struct result *result)
{
	time_t seconds = result->started_unix_ns / (int64_t)NS_PER_S;
	char text[32];
	struct tm parts;

	if (!result->started_unix_ns || !gmtime_r(&seconds, &parts))
		return NULL;
	strftime(text, sizeof(text), "%F %R UTC", &parts);
	return xstrdup(text);
}
