#include "store/thread_time.h"

#include "analysis/merge_threads.h"
#include "store/load_rows.h"
#include "store/load_waits.h"
#include "store/save_figures.h"

static json_object *rival_json(const struct rival *rival)
{
	json_object *object = json_object_new_object();

	put_member(object, "comm", string_json(rival->comm));
	put_member(object, "pid", id_json(rival->pid));
	put_group(object, &rival->place, CGROUP_KEYS);
	put_member(object, "in_target", json_object_new_boolean(rival->in_target));
	put_member(object, "sum_ns", figure_json(rival->sum_ns, SUM_DECIMALS));
	return object;
}

static json_object *fault_json(const struct fault_row *row)
{
	json_object *object = json_object_new_object();

	put_member(object, "kind", string_json(fault_kind_names[row->kind]));
	put_member(object, "major", json_object_new_boolean(row->major));
	put_member(object, "path", string_json(row->group.path));
	if (row->group.other)
		put_member(object, "other", json_object_new_boolean(true));
	put_scalars(object, fault_figures, row, true);
	put_parts(object, "parts", &row->parts);
	put_reasons(object, "wait_parts", &row->waits);
	return object;
}

void put_thread_time(json_object *root, const struct result *result)
{
	const struct thread_time *time = &result->threads;

	if (!time->measured)
		return;
	put_figures(root, "thread_ns", thread_part_names, time->ns, THREAD_PART_COUNT,
		    SUM_DECIMALS);
	put_reasons(root, "outside_waits", &time->outside);

	json_object *rivals = put_member(root, "rivals", json_object_new_array());
	json_object *faults =
		put_member(root, "faults", result->faults.counted ? json_object_new_array() : NULL);

	vec_each(rival, &time->rivals)
		append_item(rivals, rival_json(rival));
	vec_each(row, &result->faults.rows)
		append_item(faults, fault_json(row));
}

static void read_rival(struct reader *reader, json_object *object, struct rival *rival)
{
	member_name(reader, object, "comm", rival->comm, sizeof(rival->comm));
	rival->pid = member_int(reader, object, "pid");

	struct group all = member_group(reader, object), place = group_part(&all, CGROUP_KEYS);

	group_copy(&rival->place, &place);
	group_free(&all);
	rival->in_target = member_flag(reader, object, "in_target");
	rival->sum_ns = member_sum(reader, object, "rivals");
}

/* A kind that a later release has added goes to `other`. */
static void read_fault(struct reader *reader, json_object *object, struct fault_row *row)
{
	AUTO_FREE char *kind = member_required_text(reader, object, "kind");

	*row = (struct fault_row){ fault_kind_named(kind),
				   member_flag(reader, object, "major"),
				   { .other = member_flag(reader, object, "other"),
				     .path = member_text(reader, object, "path") },
				   .waits.calls = NAN };
	member_scalars(reader, object, fault_figures, row);
	read_parts(reader, object, "parts", &row->parts);
	read_reasons(reader, object, "wait_parts", &row->waits);
}

void read_thread_time(struct reader *reader, json_object *root, struct result *result)
{
	struct thread_time *time = &result->threads;

	if (!member_typed(reader, root, "thread_ns", json_type_object))
		return;

	json_object *rivals = member_typed(reader, root, "rivals", json_type_array);
	json_object *faults = member_typed(reader, root, "faults", json_type_array);

	*time = (struct thread_time){ true, .outside.calls = NAN };
	member_figures(reader, root, "thread_ns", thread_part_names, time->ns, THREAD_PART_COUNT);
	for (int part = 0; part < THREAD_PART_COUNT; part++)
		if (isnan(time->ns[part]))
			reader_reject(reader, "thread_ns");
	read_reasons(reader, root, "outside_waits", &time->outside);
	waits_rank(&time->outside);
	limit_items(reader, array_length(rivals), "rivals");
	limit_items(reader, array_length(faults), "faults");
	for (size_t i = 0; i < array_length(rivals) && !reader->bad_key; i++)
		read_rival(reader, json_object_array_get_idx(rivals, i), vec_push(&time->rivals));
	rivals_rank(&time->rivals, MAX_ITEMS);
	result->faults.counted = faults;
	for (size_t i = 0; i < array_length(faults) && !reader->bad_key; i++)
		read_fault(reader, json_object_array_get_idx(faults, i),
			   vec_push(&result->faults.rows));
	faults_rank(&result->faults, MAX_ITEMS);
}

void limit_thread_time(struct reader *reader, const struct result *result)
{
	limit_figures(reader, result->threads.ns, THREAD_PART_COUNT, "thread_ns");
	limit_waits(reader, &result->threads.outside);
	vec_each(rival, &result->threads.rivals)
		limit_figures(reader, &rival->sum_ns, 1, "rivals");
	vec_each(row, &result->faults.rows) {
		limit_scalars(reader, fault_figures, row);
		limit_parts(reader, &row->parts);
		limit_waits(reader, &row->waits);
	}
}
