#include "analysis/advice.h"

#include <math.h>
#include <string.h>

#include "base/processor.h"
#include "model/calls.h"

#define MAX_FINDINGS 3
#define MIN_CALLS 1000
#define MIN_SHARE 0.02 /* of the target's CPU time; less is not worth saying */
#define LARGE_BYTES 65536.0
#define CACHE_LINE_BYTES 64.0 /* moving fewer bytes than this is no cheaper */
#define BATCH 32.0

/* A rule gives the time saved and a sentence, or no sentence if it does not apply. */
struct finding {
	double saves_ns;
	char *text;
};

static struct finding mostly_failing(const struct row *row, const char *label)
{
	if (row->errors <= row->calls / 2 || !row->errnos.len)
		return (struct finding){ 0 };

	const char *error = row->errnos.at[0].name;
	double share = fmin(1, (double)row->errnos.at[0].count / (double)row->calls);
	const char *cure = "Find out why, and stop making them";

	if (!strcmp(error, "EAGAIN"))
		cure = "Wait with poll or epoll instead of asking again";
	else if (!strcmp(error, "ENOENT"))
		cure = "Shorten the search path, or remember where files are";
	return (struct finding){
		share * cpu_time_ns(row->sum_ns),
		xasprintf("%.0f%% of the calls of %s fail with %s. %s.", 100 * share, label, error,
			  cure),
	};
}

static struct finding missed_vdso(const struct row *row, const char *label)
{
	if (!call_has(row->syscall, IN_VDSO))
		return (struct finding){ 0 };
	return (struct finding){
		cpu_time_ns(row->sum_ns),
		xasprintf(
			"%s enters the kernel, where the vDSO need not. Call it through the C library, with a clock that is not a CPU-time one, on a clock source such as %s.",
			label, processor.best_clock),
	};
}

static struct finding small_io(const struct row *row, const char *label)
{
	double done = (double)row->calls - (double)row->errors - (double)row->interrupted;
	double bytes = (double)row->bytes / done;
	double fixed_ns = overhead_ns(row->mean_ns);
	double work_ns = fmax(0, cpu_time_ns(row->mean_ns) - fixed_ns);

	if (!call_has(row->syscall, CAN_BUFFER) || !row->has_bytes || done < MIN_CALLS ||
	    !(bytes > 0) || !(fixed_ns > 0))
		return (struct finding){ 0 };

	/* Some of the work is fixed too, so the true break-even size is at least this. */
	double even_bytes = fixed_ns / (work_ns / fmax(bytes, CACHE_LINE_BYTES));

	if (bytes >= even_bytes || bytes >= LARGE_BYTES / 4)
		return (struct finding){ 0 };

	double saves_ns = fixed_ns * (1 - bytes / LARGE_BYTES) +
			  work_ns * fmax(0, 1 - bytes / CACHE_LINE_BYTES);

	return (struct finding){
		done * saves_ns,
		xasprintf(
			"%s moves %.0f byte%s a call, so its fixed cost exceeds its work; they break even at %.0f bytes or more. Buffer up to 64 KiB a call.",
			label, bytes, round(bytes) == 1 ? "" : "s", fmin(even_bytes, LARGE_BYTES)),
	};
}

static struct finding cheap_calls(const struct row *row, const char *label)
{
	double share = overhead_ns(row->mean_ns) / cpu_time_ns(row->mean_ns);

	/* A call that mostly waits cannot be made less often, however cheap it is. */
	if (!(share > 0.5) || row->mean_ns[COL_WAIT] > cpu_time_ns(row->mean_ns))
		return (struct finding){ 0 };
	return (struct finding){
		overhead_ns(row->sum_ns) * (1 - 1 / BATCH),
		xasprintf(
			"%.0f%% of %s is overhead. Make %.0f at a time (vectored calls, io_uring), or reuse the answer.",
			100 * share, label, BATCH),
	};
}

/* The first rule that applies to a row speaks for it, so that no time is promised twice. */
static const struct {
	const char *kind;
	struct finding (*apply)(const struct row *row, const char *label);
} rules[] = {
	{ "failing", mostly_failing },
	{ "vdso", missed_vdso },
	{ "small-io", small_io },
	{ "batching", cheap_calls },
};

static void advise_on(const struct row *row, double least_ns, struct result *result)
{
	AUTO_FREE char *label = row_label(row, true);

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		struct finding finding = rules[i].apply(row, label);

		if (!finding.text)
			continue;
		if (finding.saves_ns >= least_ns)
			*vec_push(&result->advice) =
				(struct advice){ xstrdup(rules[i].kind), xstrdup(row->syscall),
						 finding.saves_ns, finding.text };
		else
			free(finding.text);
		return;
	}
}

static int compare_savings(const void *left, const void *right)
{
	const struct advice *a = left, *b = right;

	return COMPARE(b->saves_ns, a->saves_ns) ?: strcmp(a->text, b->text);
}

void advise(struct result *result)
{
	double least_ns =
		MIN_SHARE * fmax(result_untraced_cpu_ns(result), result->cpu_ns[CPU_SYSCALLS]);

	result_keep_advice(result, 0);
	vec_each(row, &result->rows)
		if (row->calls >= MIN_CALLS)
			advise_on(row, least_ns, result);
	vec_sort(&result->advice, compare_savings);
	result_keep_advice(result, MAX_FINDINGS);
}
