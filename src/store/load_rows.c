#include "store/load_rows.h"

#include "store/load_waits.h"

static void read_latency(struct reader *reader, json_object *object, struct latency *latency)
{
	json_object *histogram = member_typed(reader, object, "histogram", json_type_array);

	latency->p50_ns = member_figure(reader, object, "p50");
	latency->p99_ns = member_figure(reader, object, "p99");
	latency->p999_ns = member_figure(reader, object, "p999");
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

/* A part that a later release has added goes to `other`. */
void read_parts(struct reader *reader, json_object *row, const char *key, part_list *parts)
{
	json_object *array = member_typed(reader, row, key, json_type_array);

	for (size_t i = 0; i < array_length(array); i++) {
		json_object *object = json_object_array_get_idx(array, i);
		AUTO_FREE char *name = member_required_text(reader, object, "part");
		struct part_time *entry = parts_entry(parts, part_named(name));

		entry->sum_ns += member_figure(reader, object, "sum_ns");
		entry->mean_ns += member_figure(reader, object, "mean_ns");
		entry->ci95_ns += member_figure(reader, object, "ci95_ns");
		if (isnan(entry->sum_ns))
			reader_reject(reader, key);
	}
}

static void read_patterns(struct reader *reader, json_object *object, struct row *row)
{
	json_object *patterns = member_typed(reader, object, "patterns", json_type_object);

	row->has_patterns = patterns;
	for (int pattern = 0; pattern < PATTERN_COUNT; pattern++) {
		json_object *item =
			member_typed(reader, patterns, pattern_names[pattern], json_type_object);

		row->patterns[pattern] = (struct pattern_sum){
			or_zero(member_figure(reader, item, "calls")),
			or_zero(member_figure(reader, item, "cpu_ns")),
			or_zero(member_figure(reader, item, "bytes")),
		};
	}
	if (json_object_object_get(object, "guards_ns"))
		member_figures(reader, object, "guards_ns", guard_names, row->guard_ns,
			       GUARD_COUNT);
}

static void read_errnos(struct reader *reader, json_object *object, errno_list *list)
{
	json_object *errnos = member_typed(reader, object, "errnos", json_type_object);

	if (errnos) {
		json_object_object_foreach(errnos, key, value) {
			struct errno_count *error = vec_push(list);

			reader_copy_name(reader, error->name, sizeof(error->name), key, "errnos");
			error->count = value_count(reader, value, "errnos");
		}
	}
}

void read_row(struct reader *reader, json_object *object, struct row *row)
{
	json_object *functions = member_typed(reader, object, "op_top", json_type_array);

	row->abi = member_call(reader, object, row->syscall);
	row->group = member_group(reader, object);
	if (!json_object_object_get_ex(object, "calls", NULL))
		reader_reject(reader, "calls");
	reader->lacks_calls |= !json_object_object_get(object, "calls");
	member_scalars(reader, object, row_figures, row);
	member_figures(reader, object, "mean_ns", column_names, row->mean_ns, COL_COUNT);
	member_figures(reader, object, "ci95_ns", column_names, row->ci95_ns, COL_COUNT);
	member_figures(reader, object, "sum_ns", column_names, row->sum_ns, COL_COUNT);
	read_latency(reader, member_typed(reader, object, "latency_ns", json_type_object),
		     &row->latency);
	read_errnos(reader, object, &row->errnos);
	for (size_t i = 0; i < array_length(functions); i++) {
		json_object *top = json_object_array_get_idx(functions, i);

		*vec_push(&row->op_top) = (struct function_share){
			member_required_text(reader, top, "function"),
			or_zero(member_figure(reader, top, "share")),
		};
	}
	read_parts(reader, object, "op_parts", &row->op_parts);
	read_waits(reader, object, &row->waits);
	read_patterns(reader, object, row);
	row_rank(row); /* a tool such as jq -S sorts an object's keys */
}

void read_request(struct reader *reader, json_object *object, struct request_row *row)
{
	AUTO_FREE char *opcode = member_required_text(reader, object, "opcode");

	*row = request_blank("");
	reader_copy_name(reader, row->opcode, sizeof(row->opcode), opcode, "opcode");
	row->group = member_group(reader, object);
	if (!json_object_object_get(object, "requests"))
		reader_reject(reader, "requests");
	member_scalars(reader, object, request_figures, row);
	read_errnos(reader, object, &row->errnos);
	read_latency(reader, member_typed(reader, object, "latency_ns", json_type_object),
		     &row->latency);
	read_parts(reader, object, "op_parts", &row->op_parts);
	request_rank(row);
}

void limit_parts(struct reader *reader, const part_list *parts)
{
	vec_each(entry, parts)
		limit_figures(reader, (double[]){ entry->sum_ns, entry->mean_ns, entry->ci95_ns },
			      3, "op_parts");
}

void limit_request(struct reader *reader, const struct request_row *row)
{
	limit_items(reader, row->errnos.len, "errnos");
	limit_items(reader, row->latency.histogram.len, "histogram");
	limit_scalars(reader, request_figures, row);
	limit_parts(reader, &row->op_parts);
}

void limit_row(struct reader *reader, const struct row *row)
{
	limit_items(reader, row->errnos.len, "errnos");
	limit_items(reader, row->latency.histogram.len, "histogram");
	limit_figures(reader, row->sum_ns, COL_COUNT, "sum_ns");
	limit_figures(reader, row->ci95_ns, COL_COUNT, "ci95_ns");
	limit_scalars(reader, row_figures, row);
	limit_waits(reader, &row->waits);
	limit_parts(reader, &row->op_parts);
	for (const struct pattern_sum *sum = row->patterns; sum < row->patterns + PATTERN_COUNT;
	     sum++)
		limit_figures(reader, (double[]){ sum->calls, sum->cpu_ns, sum->bytes }, 3,
			      "patterns");
	limit_figures(reader, row->guard_ns, GUARD_COUNT, "guards_ns");
	vec_each(top, &row->op_top)
		limit_figures(reader, &top->share, 1, "share");
}
