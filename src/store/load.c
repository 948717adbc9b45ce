#include "store/load.h"

#include <ctype.h>
#include <errno.h>
#include <json-c/json.h>
#include <limits.h>
#include <math.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/advice.h"
#include "analysis/merge.h"
#include "base/text.h"
#include "store/save.h"

#define MAX_BYTES ((size_t)STORE_MAX_MIB << 20)
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* Many threads' waits can add up to more than 2^64 ns. This is 30,000 years of them. */
#define MAX_FIGURE 1e21

/* For the lists that merging and diff search item by item. There are 4,095 errnos. */
#define MAX_ITEMS 4096

/* Reading goes on after a bad value, so that each key takes one line. The first is reported. */
struct reader {
	const char *name; /* of the file */
	const char *bad_key;
	int64_t counted; /* every count in the file: while this fits, no sum of them overflows */
};

static void reject(struct reader *reader, const char *key)
{
	reader->bad_key = reader->bad_key ?: key;
}

/* Null and a missing key both give NULL. */
static json_object *typed(struct reader *reader, json_object *value, json_type type,
			  const char *key)
{
	if (value && !json_object_is_type(value, type)) {
		reject(reader, key);
		return NULL;
	}
	return value;
}

static json_object *member(struct reader *reader, json_object *object, const char *key,
			   json_type type)
{
	return typed(reader, json_object_object_get(object, key), type, key);
}

static double figure_of(struct reader *reader, json_object *value, const char *key)
{
	bool is_integer = json_object_is_type(value, json_type_int);

	if (!is_integer && !typed(reader, value, json_type_double, key))
		return NAN;

	double figure = json_object_get_double(value);

	/* json-c gives UINT64_MAX for any larger integer. */
	if (!(figure >= 0 && figure <= MAX_FIGURE) ||
	    (is_integer && json_object_get_uint64(value) == UINT64_MAX)) {
		reject(reader, key);
		return NAN;
	}
	return fabs(figure); /* -0.0 would be shown with its sign */
}

static double figure(struct reader *reader, json_object *object, const char *key)
{
	return figure_of(reader, json_object_object_get(object, key), key);
}

static uint64_t whole_number(struct reader *reader, json_object *value, const char *key,
			     uint64_t most)
{
	double figure = or_zero(figure_of(reader, value, key));
	uint64_t number = figure > 0 && figure < 0x1p64 ? json_object_get_uint64(value) : 0;

	if ((double)number == figure && number <= most)
		return number;
	reject(reader, key);
	return 0;
}

static int small_number(struct reader *reader, json_object *object, const char *key)
{
	return (int)whole_number(reader, json_object_object_get(object, key), key, INT_MAX);
}

static uint64_t count_of(struct reader *reader, json_object *value, const char *key)
{
	uint64_t count = whole_number(reader, value, key, INT64_MAX - reader->counted);

	reader->counted += (int64_t)count;
	return count;
}

static uint64_t count(struct reader *reader, json_object *object, const char *key)
{
	return count_of(reader, json_object_object_get(object, key), key);
}

static char *text_of(struct reader *reader, json_object *value, const char *key)
{
	value = typed(reader, value, json_type_string, key);
	if (!value)
		return NULL;

	const char *text = json_object_get_string(value);

	if (strlen(text) != (size_t)json_object_get_string_len(value))
		reject(reader, key); /* a \u0000 would hide the rest */
	return text_safe(text);
}

static char *text(struct reader *reader, json_object *object, const char *key)
{
	return text_of(reader, json_object_object_get(object, key), key);
}

static char *required_text(struct reader *reader, json_object *value, const char *key)
{
	if (!value)
		reject(reader, key);
	return text_of(reader, value, key) ?: xstrdup("");
}

static char *required_member(struct reader *reader, json_object *object, const char *key)
{
	return required_text(reader, json_object_object_get(object, key), key);
}

/* Cutting a name short could split a character, or make two names one. */
static void copy_name(struct reader *reader, char *to, size_t size, const char *name,
		      const char *key)
{
	AUTO_FREE char *safe = text_safe(name);

	if ((size_t)snprintf(to, size, "%s", safe) >= size || !*safe)
		reject(reader, key);
}

static bool flag(struct reader *reader, json_object *object, const char *key)
{
	return json_object_get_boolean(member(reader, object, key, json_type_boolean));
}

/* A missing key gives the first of `names`. */
static int choice(struct reader *reader, json_object *object, const char *key,
		  const char *const *names, int size)
{
	AUTO_FREE char *name = text(reader, object, key);

	for (int i = 0; i < size; i++)
		if (!name || !strcmp(names[i], name))
			return i;
	reject(reader, key);
	return 0;
}

static void figures(struct reader *reader, json_object *object, const char *key,
		    const char *const *names, double *values, int size)
{
	json_object *inner = member(reader, object, key, json_type_object);

	if (!inner)
		reject(reader, key);
	for (int i = 0; i < size; i++)
		values[i] = figure(reader, inner, names[i]);
}

static size_t length(json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static void read_latency(struct reader *reader, json_object *object, struct latency *latency)
{
	json_object *histogram = member(reader, object, "histogram", json_type_array);

	latency->p50_ns = figure(reader, object, "p50");
	latency->p99_ns = figure(reader, object, "p99");
	latency->max_ns = figure(reader, object, "max");
	for (size_t i = 0; i < length(histogram); i++) {
		const char *key = "histogram";
		json_object *triple = typed(reader, json_object_array_get_idx(histogram, i),
					    json_type_array, key);

		if (length(triple) < 3) {
			reject(reader, key);
			return;
		}

		struct latency_bucket *bucket = vec_push(&latency->histogram);

		/* Bounds are whole nanoseconds, so saving cannot round two of them into one. */
		bucket->from_ns =
			floor(figure_of(reader, json_object_array_get_idx(triple, 0), key));
		bucket->to_ns = floor(figure_of(reader, json_object_array_get_idx(triple, 1), key));
		bucket->calls = count_of(reader, json_object_array_get_idx(triple, 2), key);
		if (!(bucket->from_ns < bucket->to_ns))
			reject(reader, key);
	}
}

static void read_row(struct reader *reader, json_object *object, struct row *row)
{
	AUTO_FREE char *name = required_member(reader, object, "syscall");
	AUTO_FREE char *abi = text(reader, object, "abi");
	json_object *errnos = member(reader, object, "errnos", json_type_object);
	json_object *functions = member(reader, object, "op_top", json_type_array);

	copy_name(reader, row->syscall, sizeof(row->syscall), name, "syscall");
	row->abi = abi ? abi_named(abi) : 0;
	if (row->abi < 0)
		reject(reader, "abi");
	row->group = (struct group){
		.other = flag(reader, object, "other"),
		.file_kind = text(reader, object, "file_kind"),
		.path = text(reader, object, "path"),
		.pid = small_number(reader, object, "pid"),
		.tid = small_number(reader, object, "tid"),
		.comm = text(reader, object, "comm"),
	};
	if (!json_object_object_get(object, "calls"))
		reject(reader, "calls");
	row->calls = count(reader, object, "calls");
	row->calls_ci95 = or_zero(figure(reader, object, "calls_ci95"));
	row->has_bytes = json_object_object_get(object, "bytes");
	row->bytes = count(reader, object, "bytes");
	row->errors = count(reader, object, "errors");
	row->interrupted = count(reader, object, "interrupted");
	figures(reader, object, "mean_ns", column_names, row->mean_ns, COL_COUNT);
	figures(reader, object, "ci95_ns", column_names, row->ci95_ns, COL_COUNT);
	figures(reader, object, "sum_ns", column_names, row->sum_ns, COL_COUNT);
	row->runq_ns = figure(reader, object, "runq_ns");
	read_latency(reader, member(reader, object, "latency_ns", json_type_object), &row->latency);
	if (errnos) {
		json_object_object_foreach(errnos, key, value) {
			struct errno_count *error = vec_push(&row->errnos);

			copy_name(reader, error->name, sizeof(error->name), key, "errnos");
			error->count = count_of(reader, value, "errnos");
		}
	}
	for (size_t i = 0; i < length(functions); i++) {
		json_object *top = json_object_array_get_idx(functions, i);

		*vec_push(&row->op_top) = (struct function_share){
			required_member(reader, top, "function"),
			or_zero(figure(reader, top, "share")),
		};
	}
	row_rank(row); /* a tool such as jq -S sorts an object's keys */
}

static void read_machine(struct reader *reader, json_object *object, struct machine *machine)
{
	json_object *mitigations = member(reader, object, "mitigations", json_type_object);

	machine->kernel = text(reader, object, "kernel");
	machine->cpu = text(reader, object, "cpu");
	machine->clocksource = text(reader, object, "clocksource");
	if (!mitigations)
		return;
	json_object_object_foreach(mitigations, name, status)
		*vec_push(&machine->mitigations) =
			(struct mitigation){ text_safe(name),
					     required_text(reader, status, "mitigations") };
}

static void read_stack(struct reader *reader, json_object *object, struct result *result)
{
	json_object *frames = member(reader, object, "frames", json_type_array);
	struct flame_stack *stack = vec_push(&result->stacks);
	FILE *out = xmemstream(&stack->frames, NULL);

	for (size_t i = 0; i < length(frames); i++) {
		AUTO_FREE char *frame =
			required_text(reader, json_object_array_get_idx(frames, i), "frames");

		fprintf(out, "%s" FRAME_END, frame);
	}
	fclose(out);
	stack->ns = figure(reader, object, "ns");
	if (!length(frames) || length(frames) > MAX_STACK_FRAMES || isnan(stack->ns))
		reject(reader, "stacks");
}

static void read_advice(struct reader *reader, json_object *object, struct result *result)
{
	*vec_push(&result->advice) = (struct advice){
		.kind = required_member(reader, object, "kind"),
		.syscall = required_member(reader, object, "syscall"),
		.saves_ns = figure(reader, object, "saves_ns"),
		.text = required_member(reader, object, "text"),
	};
}

static void read_result(struct reader *reader, json_object *root, struct result *result)
{
	json_object *notes = member(reader, root, "notes", json_type_array);
	json_object *rows = member(reader, root, "rows", json_type_array);
	json_object *advice = member(reader, root, "advice", json_type_array);
	json_object *stacks = member(reader, root, "stacks", json_type_array);

	result->engine = choice(reader, root, "engine", engine_names, ENGINE_COUNT);
	result->probe_type = choice(reader, root, "probe_type", probe_type_names, PROBE_TYPE_COUNT);
	result->by = choice(reader, root, "by", grouping_names, GROUPING_COUNT);
	result->duration_ns = count(reader, root, "duration_ns");
	result->estimated = flag(reader, root, "estimated");
	result->lost = count(reader, root, "lost");
	result->tracer_ns_per_call = figure(reader, root, "tracer_ns_per_call");
	result->seccomp = flag(reader, root, "seccomp");
	result->has_stacks = stacks;
	read_machine(reader, member(reader, root, "machine", json_type_object), &result->machine);
	figures(reader, root, "cpu_ns", cpu_part_names, result->cpu_ns, CPU_PART_COUNT);
	if (!rows || !result->duration_ns)
		reject(reader, rows ? "duration_ns" : "rows");
	for (size_t i = 0; i < length(notes); i++)
		vec_push(&result->notes)->subject =
			required_text(reader, json_object_array_get_idx(notes, i), "notes");
	for (size_t i = 0; i < length(rows) && !reader->bad_key; i++)
		read_row(reader, json_object_array_get_idx(rows, i), result_add_row(result));
	for (size_t i = 0; i < length(advice); i++)
		read_advice(reader, json_object_array_get_idx(advice, i), result);
	for (size_t i = 0; i < length(stacks); i++)
		read_stack(reader, json_object_array_get_idx(stacks, i), result);
	result_fold_stacks(result);
}

static void limit_figures(struct reader *reader, const double *values, size_t count,
			  const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] > MAX_FIGURE)
			reject(reader, key);
}

static void limit_items(struct reader *reader, size_t count, const char *key)
{
	if (count > MAX_ITEMS)
		reject(reader, key);
}

/* What adding up makes larger keeps to the limits too, so that it can be saved and read again. */
static void limit_sums(struct reader *reader, const struct result *result)
{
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
	int schema = small_number(reader, root, "schema");
	AUTO_FREE char *kind = text(reader, root, "kind");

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
