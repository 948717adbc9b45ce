#include "store/load.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/advice.h"
#include "analysis/merge.h"
#include "base/text.h"
#include "store/reader.h"
#include "store/save.h"

#define MAX_BYTES ((size_t)STORE_MAX_MIB << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* For the lists that merging and diff search item by item. There are 4,095 errnos. */
#define MAX_ITEMS 4096

static void read_latency(struct reader *reader, json_object *object, struct latency *latency)
{
	json_object *histogram = member_typed(reader, object, "histogram", json_type_array);

	latency->p50_ns = member_figure(reader, object, "p50");
	latency->p99_ns = member_figure(reader, object, "p99");
	latency->max_ns = member_figure(reader, object, "max");
	for (size_t i = 0; i < array_length(histogram); i++) {
		const char *key = "histogram";
		json_object *triple = value_typed(reader, json_object_array_get_idx(histogram, i),
						  json_type_array, key);

		if (array_length(triple) < 3) {
			reader_reject(reader, key);
			return;
		}

		struct latency_bucket *bucket = vec_push(&latency->histogram);

		/* Bounds are whole nanoseconds, so saving cannot round two of them into one. */
		bucket->from_ns =
			floor(value_figure(reader, json_object_array_get_idx(triple, 0), key));
		bucket->to_ns =
			floor(value_figure(reader, json_object_array_get_idx(triple, 1), key));
		bucket->calls = value_count(reader, json_object_array_get_idx(triple, 2), key);
		if (!(bucket->from_ns < bucket->to_ns))
			reader_reject(reader, key);
	}
}

static void read_row(struct reader *reader, json_object *object, struct row *row)
{
	AUTO_FREE char *name = member_required_text(reader, object, "syscall");
	AUTO_FREE char *abi = member_text(reader, object, "abi");
	json_object *errnos = member_typed(reader, object, "errnos", json_type_object);
	json_object *functions = member_typed(reader, object, "op_top", json_type_array);

	reader_copy_name(reader, row->syscall, sizeof(row->syscall), name, "syscall");
	row->abi = abi ? abi_named(abi) : 0;
	if (row->abi < 0)
		reader_reject(reader, "abi");
	row->group = (struct group){
		.other = member_flag(reader, object, "other"),
		.file_kind = member_text(reader, object, "file_kind"),
		.path = member_text(reader, object, "path"),
		.pid = member_int(reader, object, "pid"),
		.tid = member_int(reader, object, "tid"),
		.comm = member_text(reader, object, "comm"),
	};
	if (!json_object_object_get(object, "calls"))
		reader_reject(reader, "calls");
	row->calls = member_count(reader, object, "calls");
	row->calls_ci95 = or_zero(member_figure(reader, object, "calls_ci95"));
	row->has_bytes = json_object_object_get(object, "bytes");
	row->bytes = member_count(reader, object, "bytes");
	row->errors = member_count(reader, object, "errors");
	row->interrupted = member_count(reader, object, "interrupted");
	member_figures(reader, object, "mean_ns", column_names, row->mean_ns, COL_COUNT);
	member_figures(reader, object, "ci95_ns", column_names, row->ci95_ns, COL_COUNT);
	member_figures(reader, object, "sum_ns", column_names, row->sum_ns, COL_COUNT);
	row->runq_ns = member_figure(reader, object, "runq_ns");
	read_latency(reader, member_typed(reader, object, "latency_ns", json_type_object),
		     &row->latency);
	if (errnos) {
		json_object_object_foreach(errnos, key, value) {
			struct errno_count *error = vec_push(&row->errnos);

			reader_copy_name(reader, error->name, sizeof(error->name), key, "errnos");
			error->count = value_count(reader, value, "errnos");
		}
	}
	for (size_t i = 0; i < array_length(functions); i++) {
		json_object *top = json_object_array_get_idx(functions, i);

		*vec_push(&row->op_top) = (struct function_share){
			member_required_text(reader, top, "function"),
			or_zero(member_figure(reader, top, "share")),
		};
	}
	row_rank(row); /* a tool such as jq -S sorts an object's keys */
}

static void read_machine(struct reader *reader, json_object *object, struct machine *machine)
{
	json_object *mitigations = member_typed(reader, object, "mitigations", json_type_object);

	machine->kernel = member_text(reader, object, "kernel");
	machine->cpu = member_text(reader, object, "cpu");
	machine->clocksource = member_text(reader, object, "clocksource");
	if (!mitigations)
		return;
	json_object_object_foreach(mitigations, name, status)
		*vec_push(&machine->mitigations) =
			(struct mitigation){ text_safe(name),
					     value_required_text(reader, status, "mitigations") };
}

static void read_stack(struct reader *reader, json_object *object, struct result *result)
{
	json_object *frames = member_typed(reader, object, "frames", json_type_array);
	struct flame_stack *stack = vec_push(&result->stacks);
	FILE *out = xmemstream(&stack->frames, NULL);

	for (size_t i = 0; i < array_length(frames); i++) {
		AUTO_FREE char *frame =
			value_required_text(reader, json_object_array_get_idx(frames, i), "frames");

		fprintf(out, "%s" FRAME_END, frame);
	}
	fclose(out);
	stack->ns = member_figure(reader, object, "ns");
	if (!array_length(frames) || array_length(frames) > MAX_STACK_FRAMES || isnan(stack->ns))
		reader_reject(reader, "stacks");
}

static void read_advice(struct reader *reader, json_object *object, struct result *result)
{
	*vec_push(&result->advice) = (struct advice){
		.kind = member_required_text(reader, object, "kind"),
		.syscall = member_required_text(reader, object, "syscall"),
		.saves_ns = member_figure(reader, object, "saves_ns"),
		.text = member_required_text(reader, object, "text"),
	};
}

static void read_runs(struct reader *reader, json_object *root, struct result *result)
{
	json_object *runs = member_typed(reader, root, "runs", json_type_array);

	if (json_object_object_get(root, "ran_to_end"))
		result->ending =
			member_flag(reader, root, "ran_to_end") ? ENDING_COMMAND : ENDING_CUT;
	for (size_t i = 0; i < array_length(runs) && !reader->bad_key; i++) {
		json_object *object = json_object_array_get_idx(runs, i);
		struct run *run = vec_push(&result->runs);

		run->duration_ns = member_count(reader, object, "duration_ns");
		run->calls = member_count(reader, object, "calls");
		run->cpu_ns = member_figure(reader, object, "cpu_ns");
		if (!run->duration_ns || !json_object_object_get(object, "calls"))
			reader_reject(reader, "runs");
	}
}

static void read_result(struct reader *reader, json_object *root, struct result *result)
{
	json_object *notes = member_typed(reader, root, "notes", json_type_array);
	json_object *rows = member_typed(reader, root, "rows", json_type_array);
	json_object *advice = member_typed(reader, root, "advice", json_type_array);
	json_object *stacks = member_typed(reader, root, "stacks", json_type_array);

	result->engine = member_choice(reader, root, "engine", engine_names, ENGINE_COUNT);
	result->probe_type =
		member_choice(reader, root, "probe_type", probe_type_names, PROBE_TYPE_COUNT);
	result->by = member_choice(reader, root, "by", grouping_names, GROUPING_COUNT);
	result->duration_ns = member_count(reader, root, "duration_ns");
	result->estimated = member_flag(reader, root, "estimated");
	result->lost = member_count(reader, root, "lost");
	result->tracer_ns_per_call = member_figure(reader, root, "tracer_ns_per_call");
	result->seccomp = member_flag(reader, root, "seccomp");
	result->has_stacks = stacks;
	read_runs(reader, root, result);
	read_machine(reader, member_typed(reader, root, "machine", json_type_object),
		     &result->machine);
	member_figures(reader, root, "cpu_ns", cpu_part_names, result->cpu_ns, CPU_PART_COUNT);
	if (!rows || !result->duration_ns)
		reader_reject(reader, rows ? "duration_ns" : "rows");
	for (size_t i = 0; i < array_length(notes); i++)
		vec_push(&result->notes)->subject =
			value_required_text(reader, json_object_array_get_idx(notes, i), "notes");
	for (size_t i = 0; i < array_length(rows) && !reader->bad_key; i++)
		read_row(reader, json_object_array_get_idx(rows, i), result_add_row(result));
	for (size_t i = 0; i < array_length(advice); i++)
		read_advice(reader, json_object_array_get_idx(advice, i), result);
	for (size_t i = 0; i < array_length(stacks); i++)
		read_stack(reader, json_object_array_get_idx(stacks, i), result);
	result_fold_stacks(result);
}

static void limit_figures(struct reader *reader, const double *values, size_t count,
			  const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] > MAX_FIGURE)
			reader_reject(reader, key);
}

static void limit_items(struct reader *reader, size_t count, const char *key)
{
	if (count > MAX_ITEMS)
		reader_reject(reader, key);
}

/* What adding up makes larger keeps to the limits too, so that it can be saved and read again. */
static void limit_sums(struct reader *reader, const struct result *result)
{
	if (result->runs.len > MAX_RUNS)
		reader_reject(reader, "runs");
	limit_items(reader, result->notes.len, "notes");
	limit_items(reader, result->machine.mitigations.len, "mitigations");
	limit_figures(reader, result->cpu_ns, CPU_PART_COUNT, "cpu_ns");
	limit_figures(reader, &result->tracer_ns_per_call, 1, "tracer_ns_per_call");
	vec_each(row, &result->rows) {
		limit_items(reader, row->errnos.len, "errnos");
		limit_items(reader, row->latency.histogram.len, "histogram");
		limit_figures(reader, row->sum_ns, COL_COUNT, "sum_ns");
		limit_figures(reader, row->ci95_ns, COL_COUNT, "ci95_ns");
		limit_figures(reader, &row->runq_ns, 1, "runq_ns");
		limit_figures(reader, &row->calls_ci95, 1, "calls_ci95");
		vec_each(top, &row->op_top)
			limit_figures(reader, &top->share, 1, "share");
	}
	vec_each(stack, &result->stacks)
		limit_figures(reader, &stack->ns, 1, "stacks");
	vec_each(advice, &result->advice)
		limit_figures(reader, &advice->saves_ns, 1, "saves_ns");
}

static int fail_if_rejected(const struct reader *reader, struct error *err)
{
	if (!reader->bad_key)
		return 0;
	return fail(err, -EINVAL, "%s has a missing or impossible \"%s\"", reader->name,
		    reader->bad_key);
}

static const char *past_number(const char *at)
{
	while (isdigit((unsigned char)*at) || (*at == '.' && isdigit((unsigned char)at[1])))
		at++;
	return at;
}

/* Digits inside a word, as in `ext4_file_read_iter`, are no number. */
static bool differ_only_in_numbers(const char *a, const char *b)
{
	for (bool in_word = false;; a++, b++) {
		if (!in_word && isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
			a = past_number(a);
			b = past_number(b);
		}
		if (*a != *b || !*a)
			return *a == *b;
		in_word = isalnum((unsigned char)*a) || *a == '_';
	}
}

/* Saved notes have no kinds. One that repeats with another figure must still not pile up. */
static void match_earlier_notes(const struct result *whole, struct result *part)
{
	vec_each(note, &part->notes) {
		vec_each(earlier, &whole->notes) {
			if (differ_only_in_numbers(earlier->subject, note->subject)) {
				free(note->subject);
				note->subject = xstrdup(earlier->subject);
			}
		}
	}
}

static int add_object(struct reader *reader, json_object *root, struct result *whole,
		      struct error *err)
{
	CLEANUP(result_free) struct result part = { 0 };
	const char *name = reader->name;
	int schema = member_int(reader, root, "schema");
	AUTO_FREE char *kind = member_text(reader, root, "kind");

	if (!schema || !kind)
		return fail(err, -EINVAL, "%s is JSON, but not a result of syscall-split", name);
	if (schema > STORE_SCHEMA)
		return fail(err, -EINVAL,
			    "%s has schema %d, and this release reads up to %d: upgrade it", name,
			    schema, STORE_SCHEMA);
	if (strcmp(kind, "trace") != 0)
		return fail(err, -EINVAL, "%s holds the output of %s, not a trace", name, kind);
	read_result(reader, root, &part);
	limit_sums(reader, &part);
	if (reader->bad_key)
		return fail_if_rejected(reader, err);
	if (whole->duration_ns && whole->by != part.by)
		return fail(err, -EINVAL, "%s mixes results with different --by", name);
	if (whole->duration_ns && !whole->runs.len != !part.runs.len)
		return fail(err, -EINVAL, "%s mixes results with and without -r", name);
	match_earlier_notes(whole, &part);
	result_merge(whole, &part);
	limit_sums(reader, whole);
	return fail_if_rejected(reader, err);
}

static int parse_next(struct reader *reader, json_tokener *tokener, const char **at,
		      const char *end, struct result *result, struct error *err)
{
	json_object *root = json_tokener_parse_ex(tokener, *at, (int)(end - *at));
	enum json_tokener_error error = json_tokener_get_error(tokener);

	if (error == json_tokener_continue)
		return fail(err, -EINVAL, "%s is cut short", reader->name);
	if (error != json_tokener_success)
		return fail(err, -EINVAL, "%s is not JSON (%s); save a result with -o FILE.json",
			    reader->name, json_tokener_error_desc(error));
	*at += json_tokener_get_parse_end(tokener);

	int code = add_object(reader, root, result, err);

	json_object_put(root);
	return code;
}

int store_parse(const char *text, size_t size, const char *name, struct result *result,
		struct error *err)
{
	json_tokener *tokener = json_tokener_new();
	struct reader reader = { .name = name };
	const char *end = text + size;
	size_t objects = 0;
	int code = 0;

	*result = (struct result){ 0 };
	if (size >= strlen(BYTE_ORDER_MARK) &&
	    !memcmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		text += strlen(BYTE_ORDER_MARK);
	/* The tokener takes the white space after an object with it. */
	for (; text < end && !code; objects++)
		code = parse_next(&reader, tokener, &text, end, result, err);
	json_tokener_free(tokener);
	if (!objects)
		return fail(err, -EINVAL, "%s is empty", name);
	if (code || objects == 1)
		return code;
	advise(result);
	limit_sums(&reader, result);
	return fail_if_rejected(&reader, err);
}

int store_load(const char *path, struct result *result, struct error *err)
{
	bool piped = !strcmp(path, "-");
	const char *name = piped ? "standard input" : path;
	AUTO_FCLOSE FILE *file = fopen(piped ? "/dev/stdin" : path, "re");
	struct stat facts;

	*result = (struct result){ 0 };
	if (!file || fstat(fileno(file), &facts))
		return fail_errno(err, -errno, "cannot read %s", name);

	/* Pages that the file does not fill are never touched. */
	AUTO_FREE char *text = xcalloc(MAX_BYTES + 1, 1);
	size_t size =
		(size_t)facts.st_size > MAX_BYTES ? SIZE_MAX : fread(text, 1, MAX_BYTES + 1, file);

	if (ferror(file))
		return fail_errno(err, -errno, "cannot read %s", name);
	if (size > MAX_BYTES)
		return fail(err, -EFBIG, "%s is over the limit of %d MiB", name, STORE_MAX_MIB);
	return store_parse(text, size, name, result, err);
}
