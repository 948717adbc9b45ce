/*
 * Prometheus' text format, version 0.0.4, for node_exporter's textfile collector. Only sums are
 * written, since means and percentiles cannot be added up across machines. No sample has a
 * timestamp: the collector would drop the whole file.
 */
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "report/format.h"

#define PREFIX "syscall_split_"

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

struct samples {
	VEC(struct sample) all;
	const struct report_style *style;
};

struct metric {
	const char *name;
	const char *type;
	const char *help; /* the collector wants the same text from all files, so it is constant */
	void (*of_result)(struct samples *samples, const struct result *result);
	void (*of_row)(struct samples *samples, const struct row *row, const char *labels);
	bool in_seconds; /* its samples hold nanoseconds */
	bool ungrouped;	 /* it has too many series to have them for each group of --by */
};

/* To Prometheus an empty label is no label, so it is left out, and equal series compare equal. */
static void put_label(FILE *out, const char *name, const char *value)
{
	AUTO_FREE char *safe = text_safe(value ?: "");

	if (!*safe)
		return;
	fprintf(out, ",%s=\"", name);
	for (const char *at = safe; *at; at++)
		fprintf(out, *at == '"' || *at == '\\' ? "\\%c" : "%c", *at);
	fputc('"', out);
}

/* Returns `labels` and one more. The caller frees it. */
static char *with_label(const char *labels, const char *name, const char *value)
{
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	fputs(labels, out);
	put_label(out, name, value);
	fclose(out);
	return text;
}

static char *row_labels(const struct row *row, bool ungrouped)
{
	const struct group *group = ungrouped ? &(struct group){ 0 } : &row->group;
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	put_label(out, "syscall", row->syscall);
	put_label(out, "abi", abis[row->abi].name);
	put_label(out, "file_kind", group->file_kind);
	put_label(out, "path", group->path);
	if (group->pid)
		fprintf(out, ",pid=\"%d\"", group->pid);
	if (group->tid)
		fprintf(out, ",tid=\"%d\"", group->tid);
	put_label(out, "comm", group->comm);
	put_label(out, "other", group->other ? "true" : NULL);
	fclose(out);
	return text;
}

/* A figure that was not measured has no series. */
static void add_step(struct samples *samples, const char *labels, int step, double value)
{
	if (isfinite(value))
		*vec_push(&samples->all) = (struct sample){ xstrdup(labels), step, value };
}

static void add(struct samples *samples, const char *labels, double value)
{
	add_step(samples, labels, 0, value);
}

static void add_labelled(struct samples *samples, const char *labels, const char *name,
			 const char *text, double value)
{
	AUTO_FREE char *all = with_label(labels, name, text);

	add(samples, all, value);
}

static void add_calls(struct samples *samples, const struct row *row, const char *labels)
{
	add(samples, labels, (double)row->calls);
}

static void add_errors(struct samples *samples, const struct row *row, const char *labels)
{
	add(samples, labels, (double)row->errors);
}

static void add_errnos(struct samples *samples, const struct row *row, const char *labels)
{
	vec_each(error, &row->errnos)
		add_labelled(samples, labels, "errno", error->name, (double)error->count);
}

static void add_interrupted(struct samples *samples, const struct row *row, const char *labels)
{
	add(samples, labels, (double)row->interrupted);
}

static void add_bytes(struct samples *samples, const struct row *row, const char *labels)
{
	add(samples, labels, row->has_bytes ? (double)row->bytes : NAN);
}

static void add_layers(struct samples *samples, const struct row *row, const char *labels)
{
	for (int column = 0; column < COL_TOTAL; column++)
		add_labelled(samples, labels, "layer", column_names[column], row->sum_ns[column]);
}

static void add_runq(struct samples *samples, const struct row *row, const char *labels)
{
	add(samples, labels, row->runq_ns);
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

static void add_latency(struct samples *samples, const struct row *row, const char *labels)
{
	if (!row->latency.histogram.len)
		return;
	for (int step = 0; step <= STEP_INFINITE; step++)
		add_step(samples, labels, step, calls_within(&row->latency, bound_ns(step)));
	add_step(samples, labels, STEP_SUM, row->sum_ns[COL_TOTAL]);
	add_step(samples, labels, STEP_COUNT, calls_within(&row->latency, INFINITY));
}

static void add_cpu(struct samples *samples, const struct result *result)
{
	for (int part = 0; part < CPU_TRACER; part++)
		add_labelled(samples, "", "part", cpu_part_names[part], result->cpu_ns[part]);
}

static void add_tracer(struct samples *samples, const struct result *result)
{
	add(samples, "", result->cpu_ns[CPU_TRACER]);
}

static void add_duration(struct samples *samples, const struct result *result)
{
	add(samples, "", (double)result->duration_ns);
}

static void add_lost(struct samples *samples, const struct result *result)
{
	add(samples, "", (double)result->lost);
}

static void add_estimated(struct samples *samples, const struct result *result)
{
	add(samples, "", result->estimated);
}

static void add_running(struct samples *samples, const struct result *result)
{
	(void)result;
	add(samples, "", samples->style->interval);
}

static void add_info(struct samples *samples, const struct result *result)
{
	AUTO_FREE char *engine = with_label("", "engine", engine_names[result->engine]);

	add_labelled(samples, engine, "by", grouping_names[result->by], 1);
}

static void add_notes(struct samples *samples, const struct result *result)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);

	vec_each(note, &notes)
		add_labelled(samples, "", "note", *note, 1);
}

static const struct metric metrics[] = {
	{ "calls_total", "counter", "System calls entered.", .of_row = add_calls },
	{ "errors_total", "counter", "System calls that failed.", .of_row = add_errors },
	{ "errnos_total", "counter", "System calls that failed, by errno.", .of_row = add_errnos },
	{ "interrupted_total", "counter", "System calls that a signal interrupted.",
	  .of_row = add_interrupted },
	{ "bytes_total", "counter", "Bytes that system calls moved.", .of_row = add_bytes },
	{ "layer_seconds_total", "counter", "Time in system calls by layer, tracing aside.",
	  .of_row = add_layers, .in_seconds = true },
	{ "runqueue_seconds_total", "counter", "The part of the layer wait spent runnable.",
	  .of_row = add_runq, .in_seconds = true },
	{ "latency_seconds", "histogram", "How long whole system calls took, wait included.",
	  .of_row = add_latency, .in_seconds = true, .ungrouped = true },
	{ "cpu_seconds_total", "counter", "The target's CPU time by part, tracing aside.",
	  .of_result = add_cpu, .in_seconds = true },
	{ "tracer_seconds_total", "counter", "CPU time that tracing added to the target.",
	  .of_result = add_tracer, .in_seconds = true },
	{ "elapsed_seconds_total", "counter", "Time that the counters cover.",
	  .of_result = add_duration, .in_seconds = true },
	{ "lost_events_total", "counter", "Events that could not be recorded.",
	  .of_result = add_lost },
	{ "estimated", "gauge", "1 if the counters are estimates, as under --light.",
	  .of_result = add_estimated },
	{ "running", "gauge", "0 once the tool has written its last report.",
	  .of_result = add_running },
	{ "info", "gauge", "How the target is traced.", .of_result = add_info },
	{ "note_info", "gauge", "A sentence that qualifies the figures.", .of_result = add_notes },
};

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

static bool has_type(const struct metric *metric, const char *type)
{
	return strcmp(metric->type, type) == 0;
}

static void put_sample(FILE *out, const struct metric *metric, const char *common_labels,
		       const struct sample *sample)
{
	const char *suffix = "";
	bool in_seconds = metric->in_seconds;
	char bound[32] = "";

	if (has_type(metric, "histogram")) {
		in_seconds = sample->step == STEP_SUM;
		suffix = in_seconds ? "_sum" : sample->step == STEP_COUNT ? "_count" : "_bucket";
		if (sample->step < STEP_INFINITE)
			snprintf(bound, sizeof(bound), ",le=\"%.10g\"",
				 bound_ns(sample->step) / 1e9);
		else if (sample->step == STEP_INFINITE)
			snprintf(bound, sizeof(bound), ",le=\"+Inf\"");
	}

	AUTO_FREE char *labels = xasprintf("%s%s%s", common_labels, sample->labels, bound);

	fprintf(out, PREFIX "%s%s", metric->name, suffix);
	if (*labels)
		fprintf(out, "{%s}", labels + 1);
	fprintf(out, " %.*f\n", in_seconds ? 9 : 0, sample->value / (in_seconds ? 1e9 : 1));
}

/* Rows can share their labels: after escaping, or when a pid is reused. A series may not repeat. */
static void put_metric(FILE *out, const struct metric *metric, const char *common_labels,
		       struct samples *samples)
{
	if (!samples->all.len)
		return;
	vec_sort(&samples->all, compare_samples);
	fprintf(out, "# HELP " PREFIX "%s %s\n# TYPE " PREFIX "%s %s\n", metric->name, metric->help,
		metric->name, metric->type);
	for (size_t i = 0; i < samples->all.len; i++) {
		struct sample *sample = &samples->all.at[i];

		if (i + 1 == samples->all.len || compare_series(sample, sample + 1))
			put_sample(out, metric, common_labels, sample);
		else if (!has_type(metric, "gauge"))
			sample[1].value += sample->value;
	}
}

static void gather(struct samples *samples, const struct metric *metric,
		   const struct result *result)
{
	if (metric->of_result) {
		metric->of_result(samples, result);
		return;
	}
	vec_each(row, &result->rows) {
		AUTO_FREE char *labels = row_labels(row, metric->ungrouped);

		metric->of_row(samples, row, labels);
	}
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

	for (size_t i = 0; i < ARRAY_SIZE(metrics); i++) {
		struct samples samples = { .style = style };

		gather(&samples, &metrics[i], result);
		put_metric(out, &metrics[i], common_labels, &samples);
		vec_each(sample, &samples.all)
			free(sample->labels);
		vec_free(&samples.all);
	}
	/* In a stream, this is where one report ends and the next begins. */
	if (style->interval)
		fputc('\n', out);
}
