/*
 * Prometheus' text format, version 0.0.4, for --listen and node_exporter's textfile collector. Only
 * sums are written, since means and percentiles cannot be added up across machines. No sample has a
 * timestamp: the collector would drop the whole file.
 */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/format.h"

#define PREFIX "syscall_split_"

/* In place of labels, for retired rows: they only keep their calls' histograms from falling. */
#define NO_SERIES "-"

/*
 * The same bounds on every machine: the powers of four from 256 ns to 4.3 s. A result's own buckets
 * never straddle a power of two.
 */
#define LEAST_BOUND_NS 256
#define FINITE_BOUNDS 13

/* A line of a histogram: the finite buckets come first. */
enum {
	STEP_INFINITE = FINITE_BOUNDS,
	STEP_SUM,
	STEP_COUNT
};

struct sample {
	char *labels; /* each after a comma */
	int step;     /* 0 outside a histogram */
	double value;
};

/* It gathers the samples of one metric at a time. */
struct page {
	FILE *out;
	const char *common_labels;
	const char *name;
	const char *type;
	const char *help; /* the collector wants the same text from all files, so it is constant */
	VEC(struct sample) samples;
};

/* To Prometheus an empty label is no label, so it is left out, and equal series compare equal. */
static void put_label(FILE *out, const char *name, const char *value)
{
	AUTO_FREE char *safe = text_safe(value ?: "");

	if (!*safe)
		return;
	fprintf(out, ",%s=\"", name);
	for (const char *at = safe; *at; at++) {
		if (*at == '"' || *at == '\\')
			fputc('\\', out);
		fputc(*at, out);
	}
	fputc('"', out);
}

/* Returns `labels` and one more. The caller frees it. */
static char *with_label(const char *labels, const char *name, const char *value)
{
	char *text;
	FILE *out = xmemstream(&text, NULL);

	fputs(labels, out);
	put_label(out, name, value);
	fclose(out);
	return text;
}

/* `abi` is NULL for an opcode, and `name` too for a group alone. The caller frees the text. */
static char *row_labels(const char *name, const char *abi, const struct group *group)
{
	if (group->retired)
		return xstrdup(NO_SERIES);

	char *text;
	FILE *out = xmemstream(&text, NULL);

	put_label(out, abi ? "syscall" : "opcode", name);
	put_label(out, "abi", abi);
	for_each_group_field(field) {
		AUTO_FREE char *value = group_field_text(group, field);

		put_label(out, field->name, value);
	}
	put_label(out, "other", group->other ? "true" : NULL);
	fclose(out);
	return text;
}

/* A figure that was not measured has no series. */
static void add_step(struct page *page, const char *labels, int step, double value)
{
	if (isfinite(value) && *labels != *NO_SERIES)
		*vec_push(&page->samples) = (struct sample){ xstrdup(labels), step, value };
}

static void add_labelled(struct page *page, const char *labels, const char *name, const char *text,
			 double value)
{
	AUTO_FREE char *all = with_label(labels, name, text);

	add_step(page, all, 0, value);
}

static void add(struct page *page, double value)
{
	add_step(page, "", 0, value);
}

static void add_reason(struct page *page, const char *labels, const struct wait_part *part)
{
	AUTO_FREE char *all =
		xasprintf("%s,reason=\"%s\",stall=\"%s\"", labels, reason_names[part->reason],
			  reason_is_stall(part->reason) ? "true" : "false");

	add_step(page, all, 0, part->sum_ns);
}

static void add_errnos(struct page *page, const char *labels, const errno_list *errnos)
{
	vec_each(error, errnos)
		add_labelled(page, labels, "errno", error->name, (double)error->count);
}

static void add_parts(struct page *page, const char *labels, const part_list *parts)
{
	vec_each(entry, parts)
		add_labelled(page, labels, "part", part_names[entry->part], entry->sum_ns);
}

static double bound_ns(int step)
{
	return step < FINITE_BOUNDS ? ldexp(LEAST_BOUND_NS, 2 * step) : INFINITY;
}

static double calls_within(const struct latency *latency, double ns)
{
	double calls = 0;

	vec_each(bucket, &latency->histogram)
		if (bucket->to_ns <= ns)
			calls += (double)bucket->calls;
	return calls;
}

/* Requests have no sum of their latencies, so each counts as the middle of its bucket. */
static double bucket_sum_ns(const struct latency *latency)
{
	double ns = 0;

	vec_each(bucket, &latency->histogram)
		ns += (bucket->from_ns + bucket->to_ns) / 2 * (double)bucket->calls;
	return ns;
}

/* A histogram has too many series to have them for each group of --by. */
static void add_latency(struct page *page, const char *name, const char *abi,
			const struct latency *latency, double sum_ns)
{
	AUTO_FREE char *labels = row_labels(name, abi, &(struct group){ 0 });

	if (!latency->histogram.len)
		return;
	for (int step = 0; step <= STEP_INFINITE; step++)
		add_step(page, labels, step, calls_within(latency, bound_ns(step)));
	add_step(page, labels, STEP_SUM, sum_ns);
	add_step(page, labels, STEP_COUNT, calls_within(latency, INFINITY));
}

static int compare_series(const struct sample *a, const struct sample *b)
{
	return strcmp(a->labels, b->labels) ?: COMPARE(a->step, b->step);
}

/*
 * Adding in the order of the values makes rounding independent of the order of the rows. Prometheus
 * would take a counter that fell by one bit for a restart, and count all of it again.
 */
static int compare_samples(const void *left, const void *right)
{
	const struct sample *a = left, *b = right;

	return compare_series(a, b) ?: COMPARE(a->value, b->value);
}

static void put_sample(const struct page *page, const struct sample *sample)
{
	const char *suffix = "";
	bool in_seconds = strstr(page->name, "_seconds");
	char bound[32] = "";

	if (!strcmp(page->type, "histogram")) {
		in_seconds = sample->step == STEP_SUM;
		suffix = in_seconds ? "_sum" : sample->step == STEP_COUNT ? "_count" : "_bucket";
		if (sample->step < STEP_INFINITE)
			snprintf(bound, sizeof(bound), ",le=\"%.10g\"",
				 bound_ns(sample->step) / 1e9);
		else if (sample->step == STEP_INFINITE)
			snprintf(bound, sizeof(bound), ",le=\"+Inf\"");
	}

	AUTO_FREE char *labels = xasprintf("%s%s%s", page->common_labels, sample->labels, bound);

	fprintf(page->out, PREFIX "%s%s", page->name, suffix);
	if (*labels)
		fprintf(page->out, "{%s}", labels + 1);
	fprintf(page->out, " %.*f\n", in_seconds ? 9 : 0, sample->value / (in_seconds ? 1e9 : 1));
}

/* Rows can share their labels: after escaping, or when a pid is reused. A series may not repeat. */
static void end_metric(struct page *page)
{
	if (!page->samples.len)
		return;
	vec_sort(&page->samples, compare_samples);
	fprintf(page->out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", page->name,
		page->help, page->name, page->type);
	for (size_t i = 0; i < page->samples.len; i++) {
		struct sample *sample = &page->samples.at[i];

		if (i + 1 == page->samples.len || compare_series(sample, sample + 1))
			put_sample(page, sample);
		else if (strcmp(page->type, "gauge"))
			sample[1].value += sample->value;
		free(sample->labels);
	}
	vec_free(&page->samples);
}

/* Ends a metric and begins the next. One with `_seconds` in its name is given nanoseconds. */
static void metric(struct page *page, const char *name, const char *type, const char *help)
{
	end_metric(page);
	page->name = name;
	page->type = type;
	page->help = help;
}

/* The labels of a row, which stand at its index in a list of their own. */
static const char *labels_at(const text_list *labels, ptrdiff_t index)
{
	return (size_t)index < labels->len ? labels->at[index] : "";
}

#define LABELS(row, rows) labels_at(&labels, (row) - (rows)->at)

static void put_rows(struct page *page, const struct result *result)
{
	CLEANUP(text_list_free) text_list labels = { 0 };
	const row_list *rows = &result->rows;

	vec_each(row, rows)
		*vec_push(&labels) = row_labels(row->syscall, abis[row->abi].name, &row->group);
	for_each_figure(field, row_figures) {
		if (!field->metric)
			continue;
		metric(page, field->metric, "counter", field->help);
		vec_each(row, rows)
			add_step(page, LABELS(row, rows), 0,
				 (double)figure_value(field, row, row_is_counted(row, result)));
	}

	metric(page, "errnos_total", "counter", "System calls that failed, by errno.");
	vec_each(row, rows)
		add_errnos(page, LABELS(row, rows), &row->errnos);

	metric(page, "layer_seconds_total", "counter",
	       "Time in system calls by layer, tracing aside.");
	vec_each(row, rows)
		for (int column = 0; column < COL_TOTAL; column++)
			add_labelled(page, LABELS(row, rows), "layer", column_names[column],
				     row->sum_ns[column]);

	metric(page, "op_seconds_total", "counter", "The layer op by subsystem.");
	vec_each(row, rows)
		add_parts(page, LABELS(row, rows), &row->op_parts);

	metric(page, "wait_seconds_total", "counter", "The layer wait by reason.");
	vec_each(row, rows)
		vec_each(part, &row->waits.parts)
			add_reason(page, LABELS(row, rows), part);

	metric(page, "latency_seconds", "histogram",
	       "How long whole system calls took, wait included.");
	vec_each(row, rows)
		add_latency(page, row->syscall, abis[row->abi].name, &row->latency,
			    row->sum_ns[COL_TOTAL]);
}

static void put_requests(struct page *page, const request_list *rows)
{
	CLEANUP(text_list_free) text_list labels = { 0 };

	vec_each(row, rows)
		*vec_push(&labels) = row_labels(row->opcode, NULL, &row->group);
	for_each_figure(field, request_figures) {
		if (!field->metric)
			continue;
		metric(page, field->metric, "counter", field->help);
		vec_each(row, rows)
			add_step(page, LABELS(row, rows), 0,
				 (double)figure_value(field, row, true));
	}

	metric(page, "io_uring_errnos_total", "counter", "Completions that failed, by errno.");
	vec_each(row, rows)
		add_errnos(page, LABELS(row, rows), &row->errnos);

	metric(page, "io_uring_op_seconds_total", "counter", "The work of requests by subsystem.");
	vec_each(row, rows)
		add_parts(page, LABELS(row, rows), &row->op_parts);

	metric(page, "io_uring_latency_seconds", "histogram",
	       "How long requests took, from submission to completion.");
	vec_each(row, rows)
		add_latency(page, row->opcode, NULL, &row->latency, bucket_sum_ns(&row->latency));
}

static void put_thread_time(struct page *page, const struct thread_time *time)
{
	metric(page, "thread_seconds_total", "counter",
	       "The lifetimes of the target's threads, by where they were.");
	for (int part = THREAD_CPU; time->measured && part < THREAD_PART_COUNT; part++)
		add_labelled(page, "", "part", thread_part_names[part], time->ns[part]);

	metric(page, "outside_wait_seconds_total", "counter",
	       "Waits in no system call, by reason.");
	vec_each(part, &time->outside.parts)
		add_reason(page, "", part);

	metric(page, "rival_seconds_total", "counter", "Waits for a CPU, by who had it.");
	vec_each(rival, &time->rivals) {
		AUTO_FREE char *place = row_labels(NULL, NULL, &rival->place);
		AUTO_FREE char *labels = with_label(place, "comm", rival->comm);

		add_labelled(page, labels, "in_target", rival->in_target ? "true" : "false",
			     rival->sum_ns);
	}
}

static void put_faults(struct page *page, const struct faults *faults)
{
	for_each_figure(field, fault_figures) {
		if (!field->metric)
			continue;
		metric(page, field->metric, "counter", field->help);
		vec_each(row, &faults->rows) {
			AUTO_FREE char *kind = with_label("", "kind", fault_kind_names[row->kind]);

			add_labelled(page, kind, "major", row->major ? "true" : "false",
				     (double)figure_value(field, row, true));
		}
	}
}

static void put_whole(struct page *page, const struct result *result, bool running)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	AUTO_FREE char *engine = with_label("", "engine", engine_names[result->engine]);
	AUTO_FREE char *how = with_label(engine, "by", grouping_name(result->by).text);

	metric(page, "cpu_seconds_total", "counter",
	       "The target's CPU time by part, tracing aside.");
	for (int part = 0; part < CPU_TRACER; part++)
		add_labelled(page, "", "part", cpu_part_names[part], result->cpu_ns[part]);

	metric(page, "tracer_seconds_total", "counter",
	       "CPU time that tracing added to the target.");
	add(page, result->cpu_ns[CPU_TRACER]);

	metric(page, "elapsed_seconds_total", "counter", "Time that the counters cover.");
	add(page, (double)result->duration_ns);

	metric(page, "lost_events_total", "counter", "Events that could not be recorded.");
	add(page, (double)result->lost);

	metric(page, "estimated", "gauge", "1 if the counters are estimates, as under --light.");
	add(page, result->estimated);

	metric(page, "running", "gauge", "0 once the tool has written its last report.");
	add(page, running);

	metric(page, "info", "gauge", "How the target is traced.");
	add_step(page, how, 0, 1);

	metric(page, "note_info", "gauge", "A sentence that qualifies the figures.");
	vec_each(note, &notes)
		add_labelled(page, "", "note", *note, 1);
}

/*
 * The collector serves all files of its folder as one page, so two traces on a machine need a label
 * to tell them apart: the file's name, without folder and extension.
 */
static char *trace_label(const char *path)
{
	const char *name = path && strcmp(path, "-") ? basename(path) : "";
	const char *extension = strrchr(name, '.') ?: strchr(name, '\0');
	AUTO_FREE char *stem = xasprintf("%.*s", (int)(extension - name), name);

	return with_label("", "trace", stem);
}

void report_prometheus(FILE *out, const struct result *result, const struct report_style *style)
{
	AUTO_FREE char *common_labels = trace_label(style->path);
	struct page page = { out, common_labels };

	put_rows(&page, result);
	put_requests(&page, &result->uring.rows);
	put_thread_time(&page, &result->threads);
	put_faults(&page, &result->faults);
	put_whole(&page, result, style->interval);
	end_metric(&page);
	/* In a stream, this is where one report ends and the next begins. */
	if (style->interval)
		fputc('\n', out);
}
