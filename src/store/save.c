#include "store/save.h"

#include <string.h>

#include "store/values.h"

static json_object *figures(const char *const *names, const double *values, int size, int decimals)
{
	json_object *object = json_object_new_object();

	for (int i = 0; i < size; i++)
		put_member(object, names[i], figure_json(values[i], decimals));
	return object;
}

static json_object *errnos_json(const struct row *row)
{
	json_object *object = json_object_new_object();

	vec_each(error, &row->errnos)
		put_member(object, error->name, count_json(error->count));
	return object;
}

static json_object *latency_json(const struct latency *latency)
{
	json_object *object = json_object_new_object();
	json_object *histogram = json_object_new_array();

	vec_each(bucket, &latency->histogram) {
		json_object *triple = json_object_new_array();

		json_object_array_add(triple, figure_json(bucket->from_ns, MEAN_DECIMALS));
		json_object_array_add(triple, figure_json(bucket->to_ns, MEAN_DECIMALS));
		json_object_array_add(triple, count_json(bucket->calls));
		json_object_array_add(histogram, triple);
	}
	put_member(object, "p50", figure_json(latency->p50_ns, MEAN_DECIMALS));
	put_member(object, "p99", figure_json(latency->p99_ns, MEAN_DECIMALS));
	put_member(object, "max", figure_json(latency->max_ns, MEAN_DECIMALS));
	put_member(object, "histogram", histogram);
	return object;
}

static json_object *op_top_json(const struct row *row)
{
	json_object *array = json_object_new_array();

	vec_each(top, &row->op_top) {
		json_object *object = json_object_new_object();

		put_member(object, "function", string_json(top->function));
		put_member(object, "share", figure_json(top->share, SHARE_DECIMALS));
		json_object_array_add(array, object);
	}
	return array;
}

static json_object *id_json(int value)
{
	return value ? count_json((uint64_t)value) : NULL;
}

static void put_group(json_object *object, const struct group *group, enum grouping by)
{
	if (by == BY_KIND || by == BY_FILE)
		put_member(object, "file_kind", string_json(group->file_kind));
	if (by == BY_FILE)
		put_member(object, "path", string_json(group->path));
	if (by == BY_THREAD || by == BY_PROCESS) {
		put_member(object, "pid", id_json(group->pid));
		put_member(object, "tid", id_json(group->tid));
		put_member(object, "comm", string_json(group->comm));
	}
	if (group->other)
		put_member(object, "other", json_object_new_boolean(true));
}

static json_object *row_json(const struct row *row, enum grouping by)
{
	json_object *object = json_object_new_object();

	put_member(object, "syscall", string_json(row->syscall));
	put_member(object, "abi", string_json(abis[row->abi].name));
	put_group(object, &row->group, by);
	put_member(object, "calls", count_json(row->calls));
	put_member(object, "calls_ci95", figure_json(row->calls_ci95, SUM_DECIMALS));
	put_member(object, "bytes", row->has_bytes ? count_json(row->bytes) : NULL);
	put_member(object, "errors", count_json(row->errors));
	put_member(object, "errnos", errnos_json(row));
	put_member(object, "interrupted", count_json(row->interrupted));
	put_member(object, "mean_ns",
		   figures(column_names, row->mean_ns, COL_COUNT, MEAN_DECIMALS));
	put_member(object, "ci95_ns",
		   figures(column_names, row->ci95_ns, COL_COUNT, MEAN_DECIMALS));
	put_member(object, "sum_ns", figures(column_names, row->sum_ns, COL_COUNT, SUM_DECIMALS));
	put_member(object, "runq_ns", figure_json(row->runq_ns, SUM_DECIMALS));
	put_member(object, "latency_ns", latency_json(&row->latency));
	put_member(object, "op_top", op_top_json(row));
	return object;
}

struct deferred {
	const struct row *row;
	enum grouping by;
	FILE *out;
};

static int write_row(json_object *placeholder, struct printbuf *buffer, int level, int flags)
{
	const struct deferred *deferred = json_object_get_userdata(placeholder);
	json_object *object = row_json(deferred->row, deferred->by);
	AUTO_FREE char *text = xstrdup(json_object_to_json_string_ext(object, flags));

	for (char *rest = text; rest;) {
		sprintbuf(buffer, "%s", strsep(&rest, "\n"));
		if (rest)
			sprintbuf(buffer, "\n%*s", 2 * level, "");
	}
	json_object_put(object);
	/* Passing on what there is so far keeps json-c from holding the whole text. */
	fwrite(buffer->buf, 1, (size_t)printbuf_length(buffer), deferred->out);
	printbuf_reset(buffer);
	return 0;
}

/* A row takes json-c 10 KiB, and there can be thousands. This builds each only to write it. */
static json_object *deferred_row(FILE *out, const struct result *result, const struct row *row)
{
	struct deferred *deferred = xcalloc(1, sizeof(*deferred));
	json_object *placeholder = json_object_new_boolean(false);

	*deferred = (struct deferred){ row, result->by, out };
	json_object_set_serializer(placeholder, write_row, deferred, json_object_free_userdata);
	return placeholder;
}

static json_object *advice_json(const struct result *result)
{
	json_object *array = json_object_new_array();

	vec_each(advice, &result->advice) {
		json_object *object = json_object_new_object();

		put_member(object, "kind", string_json(advice->kind));
		put_member(object, "syscall", string_json(advice->syscall));
		put_member(object, "saves_ns", figure_json(advice->saves_ns, SUM_DECIMALS));
		put_member(object, "text", string_json(advice->text));
		json_object_array_add(array, object);
	}
	return array;
}

static json_object *stacks_json(const struct result *result)
{
	json_object *array = json_object_new_array();

	vec_each(stack, &result->stacks) {
		json_object *object = json_object_new_object();
		json_object *frames = json_object_new_array();
		AUTO_FREE char *copy = xstrdup(stack->frames);

		for (char *rest = copy; *rest;)
			json_object_array_add(frames, string_json(strsep(&rest, FRAME_END)));
		put_member(object, "frames", frames);
		put_member(object, "ns", figure_json(stack->ns, SUM_DECIMALS));
		json_object_array_add(array, object);
	}
	return array;
}

static json_object *result_json(FILE *out, const struct result *result, const text_list *notes)
{
	json_object *object = json_object_new_object();
	json_object *rows = json_object_new_array();

	vec_each(row, &result->rows)
		json_object_array_add(rows, deferred_row(out, result, row));

	put_member(object, "schema", count_json(STORE_SCHEMA));
	put_member(object, "kind", string_json("trace"));
	put_member(object, "engine", string_json(engine_names[result->engine]));
	put_member(object, "probe_type",
		   result->probe_type == PROBE_AUTO
			   ? NULL
			   : string_json(probe_type_names[result->probe_type]));
	put_member(object, "by", string_json(grouping_names[result->by]));
	put_member(object, "duration_ns", count_json(result->duration_ns));
	put_member(object, "estimated", json_object_new_boolean(result->estimated));
	put_member(object, "lost", count_json(result->lost));
	put_member(object, "tracer_ns_per_call",
		   figure_json(result->tracer_ns_per_call, MEAN_DECIMALS));
	put_member(object, "notes", texts_json(notes));
	put_member(object, "machine", machine_json(&result->machine));
	put_member(object, "cpu_ns",
		   figures(cpu_part_names, result->cpu_ns, CPU_PART_COUNT, SUM_DECIMALS));
	if (result->seccomp)
		put_member(object, "seccomp", json_object_new_boolean(true));
	put_member(object, "rows", rows);
	put_member(object, "advice", advice_json(result));
	if (result->has_stacks)
		put_member(object, "stacks", stacks_json(result));
	return object;
}

void store_save(FILE *out, const struct result *result, const text_list *notes,
		enum store_layout layout)
{
	write_json(out, result_json(out, result, notes), layout);
}
