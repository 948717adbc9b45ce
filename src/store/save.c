#include "store/save.h"

#include <json-c/json.h>
#include <string.h>

#include "store/save_figures.h"
#include "store/save_slow.h"
#include "store/bottlenecks.h"
#include "store/signs.h"
#include "store/thread_time.h"

#define NOTE_DECIMALS 6

static json_object *errnos_json(const errno_list *list)
{
	json_object *errnos = json_object_new_object();

	vec_each(error, list)
		put_member(errnos, error->name, count_json(error->count));
	return errnos;
}

static void put_latency(json_object *object, const struct latency *latency)
{
	json_object *inner = put_member(object, "latency_ns", json_object_new_object());

	put_member(inner, "p50", figure_json(latency->p50_ns, MEAN_DECIMALS));
	put_member(inner, "p99", figure_json(latency->p99_ns, MEAN_DECIMALS));
	put_member(inner, "p999", figure_json(latency->p999_ns, MEAN_DECIMALS));
	put_member(inner, "max", figure_json(latency->max_ns, MEAN_DECIMALS));

	json_object *histogram = put_member(inner, "histogram", json_object_new_array());

	vec_each(bucket, &latency->histogram) {
		json_object *triple = append_item(histogram, json_object_new_array());

		append_item(triple, figure_json(bucket->from_ns, MEAN_DECIMALS));
		append_item(triple, figure_json(bucket->to_ns, MEAN_DECIMALS));
		append_item(triple, count_json(bucket->calls));
	}
}

static void put_op_top(json_object *object, const struct row *row)
{
	json_object *array = put_member(object, "op_top", json_object_new_array());

	vec_each(top, &row->op_top) {
		json_object *item = append_item(array, json_object_new_object());

		put_member(item, "function", string_json(top->function));
		put_member(item, "share", figure_json(top->share, SHARE_DECIMALS));
	}
}

static void put_patterns(json_object *object, const struct row *row)
{
	json_object *patterns =
		put_member(object, "patterns", row->has_patterns ? json_object_new_object() : NULL);

	for (int pattern = 0; patterns && pattern < PATTERN_COUNT; pattern++) {
		const struct pattern_sum *sum = &row->patterns[pattern];

		if (sum->calls < 1)
			continue;

		json_object *item =
			put_member(patterns, pattern_names[pattern], json_object_new_object());

		put_member(item, "calls", figure_json(sum->calls, 0));
		put_member(item, "cpu_ns", figure_json(sum->cpu_ns, SUM_DECIMALS));
		put_member(item, "bytes", figure_json(sum->bytes, 0));
	}
}

static void put_guards(json_object *object, const struct row *row)
{
	if (isnan(row->guard_ns[GUARD_SECCOMP]))
		put_member(object, "guards_ns", NULL);
	else
		put_figures(object, "guards_ns", guard_names, row->guard_ns, GUARD_COUNT,
			    SUM_DECIMALS);
}

static json_object *row_json(const void *item, const struct result *result)
{
	json_object *object = json_object_new_object();
	const struct row *row = item;
	bool counted = row_is_counted(row, result);

	put_member(object, "syscall", string_json(row->syscall));
	put_member(object, "abi", string_json(abis[row->abi].name));
	put_group(object, &row->group, grouping_keys(result->by));
	put_scalars(object, row_figures, row, counted);
	put_member(object, "errnos", counted ? errnos_json(&row->errnos) : NULL);
	put_figures(object, "mean_ns", column_names, row->mean_ns, COL_COUNT, MEAN_DECIMALS);
	put_figures(object, "ci95_ns", column_names, row->ci95_ns, COL_COUNT, MEAN_DECIMALS);
	put_figures(object, "sum_ns", column_names, row->sum_ns, COL_COUNT, SUM_DECIMALS);
	put_waits(object, &row->waits);
	put_latency(object, &row->latency);
	put_op_top(object, row);
	put_parts(object, "op_parts", &row->op_parts);
	put_patterns(object, row);
	put_guards(object, row);
	return object;
}

static json_object *request_json(const void *item, const struct result *result)
{
	json_object *object = json_object_new_object();
	const struct request_row *row = item;

	put_member(object, "opcode", string_json(row->opcode));
	put_group(object, &row->group, grouping_keys(result->by));
	put_scalars(object, request_figures, row, true);
	put_member(object, "inline", count_json(request_inline_count(row)));
	put_member(object, "errnos", errnos_json(&row->errnos));
	put_latency(object, &row->latency);
	put_parts(object, "op_parts", &row->op_parts);
	return object;
}

typedef json_object *(*row_builder)(const void *row, const struct result *result);

struct deferred {
	row_builder build;
	const void *row;
	const struct result *result;
	FILE *out;
};

static int write_row(json_object *placeholder, struct printbuf *buffer, int level, int flags)
{
	const struct deferred *deferred = json_object_get_userdata(placeholder);
	json_object *object = deferred->build(deferred->row, deferred->result);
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
static void put_deferred(json_object *array, struct deferred deferred)
{
	json_object *placeholder = append_item(array, json_object_new_boolean(false));

	json_object_set_serializer(placeholder, write_row, xmemdup(&deferred, sizeof(deferred)),
				   json_object_free_userdata);
}

static void put_rows(json_object *object, FILE *out, const struct result *result)
{
	json_object *array = put_member(object, "rows", json_object_new_array());

	vec_each(row, &result->rows)
		put_deferred(array, (struct deferred){ row_json, row, result, out });
}

static void put_uring(json_object *object, FILE *out, const struct result *result)
{
	const struct uring *uring = &result->uring;
	json_object *array = put_member(object, "io_uring", json_object_new_array());

	vec_each(row, &uring->rows)
		put_deferred(array, (struct deferred){ request_json, row, result, out });
	if (uring->rows.len || uring->task_work_ns || uring->sqpoll_ns)
		put_figures(object, "io_uring_ns", NAMES("task_work", "sqpoll", "spinning"),
			    (double[]){ uring->task_work_ns, uring->sqpoll_ns, uring->spinning_ns },
			    3, SUM_DECIMALS);
}

static void put_runs(json_object *object, const struct result *result)
{
	json_object *array = put_member(object, "runs", json_object_new_array());

	vec_each(run, &result->runs) {
		json_object *item = append_item(array, json_object_new_object());

		put_member(item, "duration_ns", count_json(run->duration_ns));
		put_member(item, "calls", count_json(run->calls));
		put_member(item, "cpu_ns", figure_json(run->cpu_ns, SUM_DECIMALS));
	}
}

static void put_advice(json_object *object, const struct result *result)
{
	json_object *array = put_member(object, "advice", json_object_new_array());

	vec_each(advice, &result->advice) {
		json_object *item = append_item(array, json_object_new_object());

		put_member(item, "kind", string_json(advice->kind));
		put_member(item, "syscall", string_json(advice->syscall));
		put_member(item, "saves_ns", figure_json(advice->saves_ns, SUM_DECIMALS));
		if (advice->stall_ns)
			put_member(item, "stall_ns", figure_json(advice->stall_ns, SUM_DECIMALS));
		if (advice->queued_ns)
			put_member(item, "queued_ns", figure_json(advice->queued_ns, SUM_DECIMALS));
		if (advice->most_speedup)
			put_member(item, "most_speedup", figure_json(advice->most_speedup, 2));
		if (advice->caller) {
			put_member(item, "caller", string_json(advice->caller));
			put_member(item, "caller_share", figure_json(advice->caller_share, 2));
		}
		put_member(item, "text", string_json(advice->text));
	}
}

static void put_stacks(json_object *object, const struct result *result)
{
	json_object *array = put_member(object, "stacks", json_object_new_array());

	vec_each(stack, &result->stacks) {
		json_object *item = append_item(array, json_object_new_object());

		put_member(item, "frames", frames_json(stack->frames));
		put_member(item, "ns", figure_json(stack->ns, SUM_DECIMALS));
		if (stack->part)
			put_member(item, "part", string_json(part_names[stack->part]));
		if (stack->caller)
			put_member(item, "caller_index", count_json(stack->caller));
	}
}

static void put_texts(json_object *object, const char *key, const text_list *texts)
{
	json_object *array = put_member(object, key, json_object_new_array());

	vec_each(text, texts)
		append_item(array, string_json(*text));
}

static void put_note_kinds(json_object *object, const note_list *notes)
{
	json_object *array = put_member(object, "note_kinds", json_object_new_array());

	vec_each(note, notes) {
		json_object *item = append_item(array, json_object_new_object());

		put_member(item, "kind", string_json(note_kind_names[note->kind]));
		if (note->subject && note->kind != NOTE_SAVED)
			put_member(item, "subject", string_json(note->subject));
		if (note->share)
			put_member(item, "share", figure_json(note->share, NOTE_DECIMALS));
	}
}

static void put_machine(json_object *object, const struct machine *machine)
{
	json_object *inner = put_member(object, "machine", json_object_new_object());

	put_member(inner, "kernel", string_json(machine->kernel));
	put_member(inner, "cpu", string_json(machine->cpu));
	put_member(inner, "clocksource", string_json(machine->clocksource));

	json_object *mitigations = put_member(inner, "mitigations", json_object_new_object());

	vec_each(mitigation, &machine->mitigations)
		put_member(mitigations, mitigation->name, string_json(mitigation->status));
}

/* Writes `root` and a newline, and releases it. */
static void write_json(FILE *out, json_object *root, enum store_layout layout)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (layout == STORE_PRETTY)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	fprintf(out, "%s\n", json_object_to_json_string_ext(root, flags));
	json_object_put(root);
}

void store_save(FILE *out, const struct result *result, const text_list *answer,
		const text_list *notes, enum store_layout layout)
{
	json_object *object = json_object_new_object();

	put_member(object, "schema", count_json(STORE_SCHEMA));
	put_member(object, "kind", string_json("trace"));
	put_texts(object, "answer", answer);
	put_member(object, "engine", string_json(engine_names[result->engine]));
	put_member(object, "probe_type",
		   result->probe_type == PROBE_AUTO
			   ? NULL
			   : string_json(probe_type_names[result->probe_type]));
	put_member(object, "by", string_json(grouping_name(result->by).text));
	if (result->target)
		put_member(object, "target", string_json(result->target));
	if (result->command)
		put_member(object, "command", string_json(result->command));
	if (result->started_unix_ns)
		put_member(object, "started_unix_ns",
			   json_object_new_int64(result->started_unix_ns));
	put_member(object, "duration_ns", count_json(result->duration_ns));
	if (result->ending != ENDING_UNKNOWN)
		put_member(object, "ran_to_end",
			   json_object_new_boolean(result->ending == ENDING_COMMAND));
	if (result->runs.len)
		put_runs(object, result);
	put_member(object, "estimated", json_object_new_boolean(result->estimated));
	put_member(object, "lost", count_json(result->lost));
	put_member(object, "tracer_ns_per_call",
		   figure_json(result->tracer_ns_per_call, MEAN_DECIMALS));
	put_texts(object, "notes", notes);
	put_note_kinds(object, &result->notes);
	put_machine(object, &result->machine);
	put_figures(object, "cpu_ns", cpu_part_names, result->cpu_ns, CPU_PART_COUNT, SUM_DECIMALS);
	put_thread_time(object, result);
	put_bottlenecks(object, result);
	if (result->seccomp)
		put_member(object, "seccomp", json_object_new_boolean(true));
	if (result->debugger)
		put_member(object, "debugger", string_json(result->debugger));
	put_rows(object, out, result);
	if (result->uring.counted)
		put_uring(object, out, result);
	put_signs(object, &result->signs);
	put_advice(object, result);
	if (result->slow.limits.most)
		put_slow_calls(object, &result->slow);
	if (result->has_stacks)
		put_stacks(object, result);
	write_json(out, object, layout);
}

static void put_at_path(json_object *object, const char *path, json_object *value)
{
	AUTO_FREE char *copy = xstrdup(path);
	char *rest = copy;
	const char *key = strsep(&rest, ".");

	for (; rest; key = strsep(&rest, "."))
		object = json_object_object_get(object, key)
				 ?: put_member(object, key, json_object_new_object());
	put_member(object, key, value);
}

static json_object *cell_json(const struct field *field, struct cell cell)
{
	if (field_holds_text(field))
		return string_json(cell.text);
	if (field->type == FIELD_COUNT && isfinite(cell.number))
		return count_json((uint64_t)cell.number);
	return figure_json(cell.number,
			   cell_is_fraction(field, cell) ? FRACTION_DECIMALS : MEAN_DECIMALS);
}

static json_object *sheet_row_json(const struct sheet *sheet, const struct sheet_row *row)
{
	json_object *object = json_object_new_object();

	for (size_t i = 0; i < sheet->fields.len; i++) {
		const struct field *field = &sheet->fields.at[i];

		if (field->key)
			put_at_path(object, field->key, cell_json(field, sheet_cell(row, i)));
	}
	return object;
}

static json_object *fact_json(const struct sheet_fact *fact)
{
	if (fact->is_flag)
		return json_object_new_boolean(fact->number != 0);
	return string_json(fact->text) ?: figure_json(fact->number, SHARE_DECIMALS);
}

void store_save_sheet(FILE *out, const struct sheet *sheet, enum store_layout layout)
{
	json_object *root = json_object_new_object();
	json_object *rows = json_object_new_array();

	vec_each(row, &sheet->rows)
		append_item(rows, sheet_row_json(sheet, row));

	put_member(root, "schema", count_json(STORE_SCHEMA));
	put_member(root, "kind", string_json(sheet->kind));
	vec_each(fact, &sheet->facts)
		put_at_path(root, fact->key, fact_json(fact));
	put_texts(root, "notes", &sheet->notes);
	put_machine(root, &sheet->machine);
	put_member(root, "rows", rows);
	write_json(out, root, layout);
}
