#include "report/table_slow.h"

#include <inttypes.h>
#include <string.h>

#include "model/numbers.h"
#include "report/slow_words.h"
#include "report/table_grid.h"

#define LISTED_TAILS 10
#define TAILS_WIDTH 30
#define LISTED_CALLS 10 /* of --slower-than */
#define LISTED_IN_INTERVAL 3
#define LISTED_KINDS 5
#define LISTED_FRAMES 6
#define INDENT 22
#define LONGEST_SUBJECT (REPORT_WIDTH - INDENT - 1)

void print_tails(FILE *out, const struct result *result, size_t shown, enum sort_key sort)
{
	if (sort != SORT_P99 && sort != SORT_MAX)
		return;
	fprintf(out, "\n%7s%7s%7s%7s  call\n", "p50", "p99", "p99.9", "max");
	for (size_t i = 0; i < shown && i < LISTED_TAILS; i++) {
		const struct latency *latency = &result->rows.at[i].latency;
		AUTO_FREE char *label =
			grid_narrow_label(&result->rows.at[i], REPORT_WIDTH - TAILS_WIDTH);

		fprintf(out, "%7s%7s%7s%7s  %s\n", number_duration(latency->p50_ns).text,
			number_duration(latency->p99_ns).text,
			number_duration(latency->p999_ns).text,
			number_duration(latency->max_ns).text, label);
	}
}

/* The slow calls of one name that waited for one reason. */
struct kind {
	const struct slow_call *first;
	size_t count;
};

static const char *cause_of(const struct slow_call *call)
{
	return 2 * call->wait_ns > call->total_ns ? reason_names[call->reason] : "running";
}

static int compare_kinds(const void *left, const void *right)
{
	const struct kind *a = left, *b = right;

	return COMPARE(b->count, a->count) ?: COMPARE(a->first, b->first);
}

static void list_kinds(struct paragraph *line, const struct slow_calls *slow)
{
	VEC(struct kind) kinds = { 0 };

	vec_each(call, &slow->calls) {
		size_t i = 0;

		while (i < kinds.len && (strcmp(kinds.at[i].first->syscall, call->syscall) ||
					 strcmp(cause_of(kinds.at[i].first), cause_of(call))))
			i++;
		if (i == kinds.len)
			vec_push(&kinds)->first = call;
		kinds.at[i].count++;
	}
	vec_sort(&kinds, compare_kinds);
	for (size_t i = 0; i < kinds.len && i < LISTED_KINDS; i++)
		paragraph_item(line, "%zu %s (%s)", kinds.at[i].count, kinds.at[i].first->syscall,
			       cause_of(kinds.at[i].first));
	vec_free(&kinds);
}

static void print_indented(FILE *out, const char *label, const char *text)
{
	struct paragraph line = paragraph_begin(out, label, INDENT);

	if (*text)
		paragraph_text(&line, "%s", text);
	paragraph_end(&line);
}

static void print_call(FILE *out, const struct result *result, const struct slow_call *call,
		       bool brief)
{
	AUTO_FREE char *time = slow_time_of_day(result, call);
	AUTO_FREE char *duration = slow_duration(call);
	AUTO_FREE char *label = xasprintf("%12.12s %7s", time, duration);
	AUTO_FREE char *subject = grid_shortened(slow_subject(call) ?: "", LONGEST_SUBJECT);
	AUTO_FREE char *outcome = slow_outcome(call);
	AUTO_FREE char *what =
		xasprintf("%s %s%s%s", call->syscall, subject, *subject ? " " : "", outcome);
	AUTO_FREE char *cause = slow_cause(call);
	AUTO_FREE char *why =
		xasprintf("%s[%d] %s", call->about.comm ?: "", call->about.tid, cause);
	AUTO_FREE char *stack = slow_stack(call, LISTED_FRAMES);

	print_indented(out, label, what);
	print_indented(out, "", why);
	print_indented(out, "", brief ? "" : stack);
}

void print_slow_calls(FILE *out, const struct result *result, const struct report_style *style)
{
	const struct slow_calls *slow = &result->slow;
	size_t most = style->interval ? LISTED_IN_INTERVAL
				      : style->top ?: slow->limits.least_ns ? LISTED_CALLS
									    : MAX_SLOW_CALLS;
	AUTO_FREE char *heading = slow_heading(slow);
	AUTO_FREE char *lead =
		slow->left_out ? xasprintf("%s. Of the %zu slowest", heading, slow->calls.len)
			       : xstrdup(heading);
	struct paragraph line = paragraph_begin(out, "", 0);

	if (!slow->limits.most)
		return;
	fputc('\n', out);
	paragraph_lead(&line, lead);
	if (slow->calls.len > most)
		list_kinds(&line, slow);
	paragraph_end(&line);
	if (slow->calls.len)
		print_heading(out, style->colour, "%-12s %7s  call", "began (UTC)", "took");
	for (size_t i = 0; i < slow->calls.len && i < most; i++)
		print_call(out, result, &slow->calls.at[i], style->interval);
	if (slow->calls.len > most && !style->interval)
		fprintf(out, "(%zu more; -T sets how many show)\n", slow->calls.len - most);
	if (!style->interval && *slow_caveat(result, most))
		print_paragraph(out, "", slow_caveat(result, most));
}
