#include "store/load.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

#include "analysis/advice/advice.h"
#include "analysis/heaviest.h"
#include "base/text.h"
#include "store/document.h"
#include "store/load_rows.h"
#include "store/load_slow.h"
#include "store/reader.h"
#include "store/save.h"
#include "store/bottlenecks.h"
#include "store/signs.h"
#include "store/thread_time.h"

/* Of the rows of all intervals. Past this, the smaller half is folded into `(other)`. */
#define MOST_NAMES 250000
#define MOST_ITEMS 1000000 /* of one result's rows, stacks and single calls together */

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
	AUTO_FREE char *part = member_text(reader, object, "part");
	struct flame_stack *stack = vec_push(&result->stacks);

	stack->frames = member_frames(reader, object);
	stack->ns = member_figure(reader, object, "ns");
	stack->part = part ? part_named(part) : PART_UNKNOWN;
	stack->caller = (uint32_t)member_int(reader, object, "caller_index");
	if (!*stack->frames || isnan(stack->ns))
		reader_reject(reader, "stacks");
}

static void read_advice(struct reader *reader, json_object *object, struct result *result)
{
	*vec_push(&result->advice) = (struct advice){
		.kind = member_required_text(reader, object, "kind"),
		.syscall = member_text(reader, object, "syscall"),
		.saves_ns = member_figure(reader, object, "saves_ns"),
		.text = member_required_text(reader, object, "text"),
		.stall_ns = or_zero(member_figure(reader, object, "stall_ns")),
		.queued_ns = or_zero(member_figure(reader, object, "queued_ns")),
		.caller = member_text(reader, object, "caller"),
		.caller_share = fmin(1, or_zero(member_figure(reader, object, "caller_share"))),
		.most_speedup = or_zero(member_figure(reader, object, "most_speedup")),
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

/* The lists that can be of any length. Their items are read one by one, before the other keys. */
enum {
	LIST_ROWS,
	LIST_STACKS,
	LIST_SLOWEST,
	LIST_REQUESTS
};

static const char *const long_lists[] = { [LIST_ROWS] = "rows",
					  [LIST_STACKS] = "stacks",
					  [LIST_SLOWEST] = "slowest",
					  [LIST_REQUESTS] = "io_uring",
					  NULL };

struct loading {
	struct reader reader;
	struct document document;
	struct result part; /* the object that is being read */
	size_t items;
};

static bool read_item(void *context, size_t list, json_object *item)
{
	struct loading *self = context;

	item = value_typed(&self->reader, item, json_type_object, long_lists[list]);
	if (++self->items > MOST_ITEMS)
		reader_reject(&self->reader, long_lists[list]);
	if (list == LIST_ROWS)
		read_row(&self->reader, item, result_add_row(&self->part));
	else if (list == LIST_REQUESTS)
		read_request(&self->reader, item, vec_push(&self->part.uring.rows));
	else if (list == LIST_STACKS)
		read_stack(&self->reader, item, &self->part);
	else
		read_slow_call(&self->reader, item, &self->part.slow);
	return !self->reader.bad_key;
}

static void read_grouping(struct reader *reader, json_object *root, struct result *result)
{
	AUTO_FREE char *name = member_text(reader, root, "by");

	if (name && !grouping_parse(name, &result->by))
		reader_reject(reader, "by");
	vec_each(row, &result->rows)
		row->group.by_comm = grouping_keys(result->by) & KEY(BY_COMM);
	vec_each(row, &result->uring.rows)
		row->group.by_comm = grouping_keys(result->by) & KEY(BY_COMM);
}

static void read_uring(struct reader *reader, json_object *root, struct uring *uring)
{
	json_object *times = member_typed(reader, root, "io_uring_ns", json_type_object);

	uring->counted = member_typed(reader, root, "io_uring", json_type_array);
	uring->task_work_ns = or_zero(member_figure(reader, times, "task_work"));
	uring->sqpoll_ns = or_zero(member_figure(reader, times, "sqpoll"));
	uring->spinning_ns = or_zero(member_figure(reader, times, "spinning"));
	if ((!uring->counted && uring->rows.len) || uring->spinning_ns > uring->sqpoll_ns)
		reader_reject(reader, "io_uring");
}

/* A note without a kind is from release 0.1.0, or its kind is from a later one than this. */
static void read_notes(struct reader *reader, json_object *root, note_list *notes)
{
	json_object *texts = member_typed(reader, root, "notes", json_type_array);
	json_object *kinds = member_typed(reader, root, "note_kinds", json_type_array);

	for (size_t i = 0; i < array_length(texts); i++) {
		json_object *item =
			array_length(kinds) == array_length(texts)
				? value_typed(reader, json_object_array_get_idx(kinds, i),
					      json_type_object, "note_kinds")
				: NULL;
		AUTO_FREE char *name = member_text(reader, item, "kind");
		struct note *note = vec_push(notes);

		note->kind = note_kind_named(name);
		note->subject =
			note->kind == NOTE_SAVED
				? value_required_text(reader, json_object_array_get_idx(texts, i),
						      "notes")
				: member_text(reader, item, "subject");
		note->share = note->kind == NOTE_SAVED
				      ? 0
				      : or_zero(member_figure(reader, item, "share"));
	}
}

static void read_result(struct reader *reader, json_object *root, struct result *result)
{
	json_object *rows = member_typed(reader, root, "rows", json_type_array);
	json_object *advice = member_typed(reader, root, "advice", json_type_array);
	json_object *stacks = member_typed(reader, root, "stacks", json_type_array);

	result->engine = member_choice(reader, root, "engine", engine_names, ENGINE_COUNT);
	result->probe_type =
		member_choice(reader, root, "probe_type", probe_type_names, PROBE_TYPE_COUNT);
	read_grouping(reader, root, result);
	result->target = member_text(reader, root, "target");
	result->command = member_text(reader, root, "command");
	result->started_unix_ns = member_signed(reader, root, "started_unix_ns");
	result->duration_ns = member_count(reader, root, "duration_ns");
	result->estimated = member_flag(reader, root, "estimated");
	result->lost = member_count(reader, root, "lost");
	result->tracer_ns_per_call = member_figure(reader, root, "tracer_ns_per_call");
	result->seccomp = member_flag(reader, root, "seccomp");
	result->debugger = member_text(reader, root, "debugger");
	result->has_stacks = stacks;
	read_runs(reader, root, result);
	read_uring(reader, root, &result->uring);
	read_thread_time(reader, root, result);
	read_bottlenecks(reader, root, &result->bottlenecks);
	read_signs(reader, root, &result->signs);
	read_slow_limits(reader, root, &result->slow);
	read_machine(reader, member_typed(reader, root, "machine", json_type_object),
		     &result->machine);
	member_figures(reader, root, "cpu_ns", cpu_part_names, result->cpu_ns, CPU_PART_COUNT);
	if (!stacks && result->stacks.len)
		reader_reject(reader, "stacks"); /* a second key of that name was null */
	if (reader->lacks_calls && !result->estimated)
		reader_reject(reader, "calls");
	reader->lacks_calls = false;
	if (result->started_unix_ns < 0)
		reader_reject(reader, "started_unix_ns");
	if (!rows || !result->duration_ns)
		reader_reject(reader, rows ? "duration_ns" : "rows");
	read_notes(reader, root, &result->notes);
	for (size_t i = 0; i < array_length(advice); i++)
		read_advice(reader, json_object_array_get_idx(advice, i), result);
	result_fold_stacks(result);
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
	limit_thread_time(reader, result);
	limit_bottlenecks(reader, &result->bottlenecks);
	limit_signs(reader, &result->signs);
	vec_each(row, &result->rows)
		limit_row(reader, row);
	vec_each(row, &result->uring.rows)
		limit_request(reader, row);
	limit_figures(reader,
		      (double[]){ result->uring.task_work_ns, result->uring.sqpoll_ns,
				  result->uring.spinning_ns },
		      3, "io_uring_ns");
	vec_each(stack, &result->stacks)
		limit_figures(reader, &stack->ns, 1, "stacks");
	vec_each(advice, &result->advice) {
		limit_figures(reader, &advice->saves_ns, 1, "saves_ns");
		limit_figures(reader, &advice->stall_ns, 1, "stall_ns");
		limit_figures(reader, &advice->queued_ns, 1, "queued_ns");
	}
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

/* A note without a kind may repeat with another figure, and must still not pile up. */
static void match_earlier_notes(const struct result *whole, struct result *part)
{
	vec_each(note, &part->notes) {
		vec_each(earlier, &whole->notes) {
			if (earlier->kind == NOTE_SAVED && note->kind == NOTE_SAVED &&
			    differ_only_in_numbers(earlier->subject, note->subject)) {
				free(note->subject);
				note->subject = xstrdup(earlier->subject);
			}
		}
	}
}

static int add_object(struct reader *reader, json_object *root, struct result *part,
		      struct result *whole, struct error *err)
{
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
	read_result(reader, root, part);
	limit_sums(reader, part);
	if (reader->bad_key)
		return fail_if_rejected(reader, err);
	if (whole->duration_ns && grouping_keys(whole->by) != grouping_keys(part->by))
		return fail(err, -EINVAL, "%s mixes results with different --by", name);
	if (whole->duration_ns && !whole->runs.len != !part->runs.len)
		return fail(err, -EINVAL, "%s mixes results with and without -r", name);
	if (whole->duration_ns && (whole->slow.limits.most != part->slow.limits.most ||
				   whole->slow.limits.least_ns != part->slow.limits.least_ns))
		return fail(err, -EINVAL,
			    "%s mixes results with different --slowest or --slower-than", name);
	match_earlier_notes(whole, part);
	result_merge_heaviest(whole, part, MOST_NAMES);
	limit_sums(reader, whole);
	return fail_if_rejected(reader, err);
}

/* Gives -ENODATA if the text ends before the object does. */
static int add_next(struct loading *self, struct result *whole, struct error *err)
{
	const char *name = self->reader.name;
	json_object *root;
	int code = document_read(&self->document, &root);

	if (self->document.text.code)
		code = self->document.text.code;
	else if (code == -ENODATA)
		fail(err, code, "%s is cut short", name);
	else if (code == -E2BIG)
		fail(err, code, "%s holds more values than a result of syscall-split can", name);
	else if (code)
		fail(err, code,
		     "%s is not JSON in UTF-8 (line %zu: %s); save a result with -o FILE.json",
		     name, file_line(&self->document.text), self->document.syntax_error);
	else
		code = add_object(&self->reader, root, &self->part, whole, err);
	json_object_put(root);
	result_free(&self->part);
	return code;
}

static int parse(struct loading *self, struct result *result, struct error *err)
{
	struct file_text *text = &self->document.text;
	const char *name = self->reader.name;
	size_t objects = 0;

	for (; document_has_more(&self->document); objects++) {
		size_t first_line = *text->at == '{' ? file_line(text) : 0;
		int code = add_next(self, result, err);

		/* An interval is one line, so one that a crash cut off is the last line, and no
		 * more. */
		if (code == -ENODATA && objects && first_line == text->last_line) {
			self->reader.bad_key = NULL;
			text->cut = true;
			break;
		}
		if (code)
			return code;
		text->result_bytes = self->items = 0;
	}
	if (text->code)
		return text->code;
	if (!objects)
		return fail(err, -EINVAL, "%s is %s", name, text->cut ? "cut short" : "empty");
	if (objects > 1) {
		advise(result);
		limit_sums(&self->reader, result);
	}
	if (self->reader.bad_key || !text->cut)
		return fail_if_rejected(&self->reader, err);
	return fail(err, STORE_CUT, "%s is cut short, after %zu whole interval%s", name, objects,
		    objects == 1 ? "" : "s");
}

int store_read(int fd, const char *name, struct result *result, struct error *err)
{
	struct loading self = { { name }, { .lists = long_lists, read_item, &self } };

	*result = (struct result){ 0 };
	file_open(&self.document.text, fd, name, err);

	int code = parse(&self, result, err);

	file_close(&self.document.text);
	return code;
}

int store_load(const char *path, struct result *result, struct error *err)
{
	/* /dev/stdin cannot be opened if it is a socket, or another user's pipe. */
	return store_read(strcmp(path, "-") ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC)
					    : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0),
			  file_name(path), result, err);
}
