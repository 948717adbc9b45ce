#include "report/table_threads.h"

#include "model/numbers.h"
#include "report/table_grid.h"

#define LEAST_SHARE 0.01    /* of the duration for rivals, and of their own total for any item */
#define NOTABLE_FAULTS 0.05 /* of the CPU time */
#define LISTED_RIVALS_IN_FULL 5
#define LISTED_FAULTS_IN_FULL 8
#define LISTED_IN_BRIEF 2
#define LISTED_PARTS 3
#define PATH_WIDTH 48

void print_thread_time(FILE *out, const struct result *result)
{
	static const char *const labels[THREAD_PART_COUNT] = {
		[THREAD_CPU] = "on a CPU",
		[THREAD_IN_CALLS] = "waiting in calls",
		[THREAD_OUTSIDE] = "outside them",
	};
	const double *ns = result->threads.ns;
	AUTO_FREE char *lead =
		xasprintf("Threads lived %s", number_duration(ns[THREAD_TOTAL]).text);
	struct paragraph line = paragraph_begin(out, "", 0);

	if (!(ns[THREAD_TOTAL] > 0))
		return;
	paragraph_lead(&line, lead);
	for (int part = THREAD_CPU; part < THREAD_PART_COUNT; part++)
		paragraph_item(&line, "%s %s", labels[part],
			       number_percent(fmin(1, ns[part] / ns[THREAD_TOTAL])).text);
	paragraph_end(&line);
}

void print_rivals(FILE *out, const struct result *result, bool brief)
{
	const rival_list *rivals = &result->threads.rivals;
	double all_ns = rivals_ns(rivals, true) + rivals_ns(rivals, false);
	struct paragraph line = paragraph_begin(out, "  rivals", ITEMS_INDENT);

	if (brief && all_ns < LEAST_SHARE * (double)result->duration_ns)
		return;
	for (size_t i = 0; i < rivals->len && i < (brief ? LISTED_IN_BRIEF : LISTED_RIVALS_IN_FULL);
	     i++) {
		const struct rival *rival = &rivals->at[i];
		AUTO_FREE char *label = rival_label(rival);
		AUTO_FREE char *place = group_place(&rival->place);
		bool has_place = place && !rival->in_target && (!brief || rival->place.container);

		if (rival->sum_ns >= LEAST_SHARE * all_ns)
			paragraph_item(&line, "%s%s%s%s %s", label, has_place ? " in " : "",
				       has_place ? place : "",
				       rival->in_target ? " (the target)" : "",
				       number_duration(rival->sum_ns).text);
	}
	paragraph_end(&line);
}

char *faults_heading(const struct result *result)
{
	uint64_t major;
	struct fault_row total = faults_total(&result->faults, &major);
	char *text;
	FILE *out = xmemstream(&text, NULL);

	fprintf(out, "%s page fault%s", number_marked_count(total.count, result->estimated).text,
		total.count == 1 ? "" : "s");
	if (major)
		fprintf(out, " (%s major)", number_count(major).text);
	if (!isnan(total.cpu_ns))
		fprintf(out, " took %s of CPU time", number_duration(total.cpu_ns).text);
	if (total.wait_ns > 0)
		fprintf(out, " and slept for %s", number_duration(total.wait_ns).text);
	fclose(out);
	return text;
}

static void print_fault(FILE *out, const struct fault_row *row)
{
	struct row call = fault_as_call(row);
	struct paragraph line = paragraph_begin(out, "", 2);
	AUTO_FREE char *file = grid_shortened(row->group.other ? OTHER_LABEL : row->group.path ?: "",
					      PATH_WIDTH);
	AUTO_FREE char *lead = xasprintf("%s%s%s", call.syscall, *file ? " " : "", file);

	paragraph_lead(&line, lead);
	paragraph_item(&line, "%s", number_marked_count(row->count, row->count_ci95 > 0).text);
	if (row->cpu_ns > 0)
		paragraph_item(&line, "CPU %s%s",
			       is_rough(row->cpu_ns, row->cpu_ci95_ns) ? "~" : "",
			       number_duration(row->cpu_ns).text);
	for (size_t i = 0; i < row->parts.len && i < LISTED_PARTS; i++)
		if (row->parts.at[i].sum_ns > LEAST_SHARE * row->cpu_ns)
			paragraph_item(
				&line, "%s %s", part_names[row->parts.at[i].part],
				number_whole_percent(row->parts.at[i].sum_ns / row->cpu_ns).text);
	if (row->waits.parts.len)
		paragraph_item(&line, "slept %s (%s)", number_duration(row->wait_ns).text,
			       reason_names[row->waits.parts.at->reason]);
	paragraph_end(&line);
	row_free(&call);
}

void print_faults(FILE *out, const struct result *result, bool brief)
{
	const struct faults *faults = &result->faults;
	struct fault_row total = faults_total(faults, NULL);
	AUTO_FREE char *heading = faults_heading(result);

	if (!faults->rows.len ||
	    (brief && !(fault_time_ns(&total) > NOTABLE_FAULTS * result_untraced_cpu_ns(result))))
		return;
	fprintf(out, "\n%s:\n", heading);
	for (size_t i = 0;
	     i < faults->rows.len && i < (brief ? LISTED_IN_BRIEF : LISTED_FAULTS_IN_FULL); i++)
		if (fault_time_ns(&faults->rows.at[i]) >= LEAST_SHARE * fault_time_ns(&total) ||
		    (!brief &&
		     (double)faults->rows.at[i].count >= LEAST_SHARE * (double)total.count))
			print_fault(out, &faults->rows.at[i]);
}
