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
static void read_parts(struct reader *reader, json_object *array, part_list *parts)
{
	for (size_t i = 0; i < array_length(array); i++) {
		json_object *object = json_object_array_get_idx(array, i);
		AUTO_FREE char *name = member_required_text(reader, object, "part");
		struct part_time *entry = parts_entry(parts, part_named(name));

		entry->sum_ns += member_figure(reader, object, "sum_ns");
		entry->mean_ns += member_figure(reader, object, "mean_ns");
		entry->ci95_ns += member_figure(reader, object, "ci95_ns");
		if (isnan(entry->sum_ns))
			reader_reject(reader, "op_parts");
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

static void read_errnos(struct reader *reader, json_object *object, struct row *row)
{
	json_object *errnos = member_typed(reader, object, "errnos", json_type_object);

	if (errnos) {
		json_object_object_foreach(errnos, key, value) {
			struct errno_count *error = vec_push(&row->errnos);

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
	read_errnos(reader, object, row);
	for (size_t i = 0; i < array_length(functions); i++) {
		json_object *top = json_object_array_get_idx(functions, i);

		*vec_push(&row->op_top) = (struct function_share){
			member_required_text(reader, top, "function"),
			or_zero(member_figure(reader, top, "share")),
		};
	}
	read_parts(reader, member_typed(reader, object, "op_parts", json_type_array),
		   &row->op_parts);
	read_waits(reader, object, &row->waits);
	read_patterns(reader, object, row);
	row_rank(row); /* a tool such as jq -S sorts an object's keys */
}

static void read_request_cost(struct reader *reader, json_object *object, struct row *row)
{
	double ns = member_figure(reader, object, "cpu_sum_ns"), calls = (double)row->calls;
	double mean_ns = member_figure(reader, object, "cpu_mean_ns");
	double ci95_ns = member_figure(reader, object, "cpu_ci95_ns");

	row->sum_ns[COL_ENTRY] = member_figure(reader, object, "enter_sum_ns");
	row->sum_ns[COL_OP] = ns < row->sum_ns[COL_ENTRY] ? 0 : ns - row->sum_ns[COL_ENTRY];
	for (int column = 0; calls && column < COL_TOTAL; column++) {
		if (isnan(row->sum_ns[column]))
			continue;
		row->mean_ns[column] = row->sum_ns[column] / calls;
		row->ci95_ns[column] = ci95_ns * fmin(1, row->sum_ns[column] / fmax(1, ns));
	}
	row->sum_ns[COL_TOTAL] = ns;
	row->mean_ns[COL_TOTAL] = mean_ns;
	row->ci95_ns[COL_TOTAL] = ci95_ns;
}

void read_request(struct reader *reader, json_object *object, struct row *row)
{
	AUTO_FREE char *opcode = member_required_text(reader, object, "opcode");

	*row = row_blank();
	row->is_request = true;
	reader_copy_name(reader, row->syscall, sizeof(row->syscall), opcode, "opcode");
	row->group = member_group(reader, object);
	if (!json_object_object_get(object, "requests"))
		reader_reject(reader, "requests");
	row->calls = member_count(reader, object, "requests");
	row->calls_ci95 = or_zero(member_figure(reader, object, "requests_ci95"));
	row->has_bytes = json_object_object_get(object, "bytes");
	row->bytes = member_count(reader, object, "bytes");
	row->errors = member_count(reader, object, "errors");
	row->requests.polled = member_count(reader, object, "polled");
	row->requests.offloaded = member_count(reader, object, "offloaded");
	row->requests.multishot = member_count(reader, object, "multishot");
	read_errnos(reader, object, row);
	read_request_cost(reader, object, row);
	read_latency(reader, member_typed(reader, object, "latency_ns", json_type_object),
		     &row->latency);
	read_parts(reader, member_typed(reader, object, "op_parts", json_type_array),
		   &row->op_parts);
	row_rank(row);
}

void limit_row(struct reader *reader, const struct row *row)
{
	limit_items(reader, row->errnos.len, "errnos");
	limit_items(reader, row->latency.histogram.len, "histogram");
	limit_figures(reader, row->sum_ns, COL_COUNT, "sum_ns");
	limit_figures(reader, row->ci95_ns, COL_COUNT, "ci95_ns");
	limit_figures(reader, &row->runq_ns, 1, "runq_ns");
	limit_waits(reader, &row->waits);
	limit_figures(reader, &row->calls_ci95, 1, "calls_ci95");
	vec_each(entry, &row->op_parts)
		limit_figures(reader, (double[]){ entry->sum_ns, entry->mean_ns, entry->ci95_ns },
			      3, "op_parts");
	for (const struct pattern_sum *sum = row->patterns; sum < row->patterns + PATTERN_COUNT;
	     sum++)
		limit_figures(reader, (double[]){ sum->calls, sum->cpu_ns, sum->bytes }, 3,
			      "patterns");
	limit_figures(reader, row->guard_ns, GUARD_COUNT, "guards_ns");
	vec_each(top, &row->op_top)
		limit_figures(reader, &top->share, 1, "share");
}
