#include "store/bottlenecks.h"

#include "model/callers.h"
#include "model/row.h"
#include "store/json.h"

static void put_activity(json_object *object, const struct activity *activity)
{
	put_member(object, "syscall", string_json(*activity->syscall ? activity->syscall : NULL));
	put_member(object, "reason",
		   string_json(activity->reason == ON_CPU ? NULL : reason_names[activity->reason]));
	put_member(object, "path", string_json(activity->path));
	put_member(object, "lock", string_json(activity->lock));
	put_member(object, "comm", string_json(activity->comm));
}

static json_object *bottleneck_json(const struct result *result,
				    const struct bottleneck *bottleneck)
{
	AUTO_FREE char *caller = bottleneck_caller(result, &bottleneck->root);
	json_object *object = json_object_new_object();

	put_member(object, "what", string_json(bottleneck->root.reason == ON_CPU ? "cpu" : "wait"));
	put_activity(object, &bottleneck->root);
	if (caller)
		put_member(object, "caller", string_json(caller));
	put_member(object, "busy", figure_json(bottleneck->busy, SHARE_DECIMALS));
	put_member(object, "queued_ns", figure_json(bottleneck->queued_ns, SUM_DECIMALS));

	json_object *chain = put_member(object, "chain", json_object_new_array());

	vec_each(queue, &bottleneck->chain) {
		json_object *item = append_item(chain, json_object_new_object());

		put_member(item, "depth", json_object_new_int(queue->depth));
		put_activity(item, &queue->activity);
		put_member(item, "queued_ns", figure_json(queue->queued_ns, SUM_DECIMALS));
	}
	return object;
}

void put_bottlenecks(json_object *root, const struct result *result)
{
	const struct bottlenecks *all = &result->bottlenecks;

	if (!all->followed && !result->threads.measured)
		return;

	json_object *array =
		put_member(root, "bottlenecks", all->followed ? json_object_new_array() : NULL);

	for (size_t i = 0; array && i < bottlenecks_worth_telling(all); i++)
		append_item(array, bottleneck_json(result, &all->list.at[i]));
}

static struct activity read_activity(struct reader *reader, json_object *object)
{
	AUTO_FREE char *reason = member_text(reader, object, "reason");
	struct activity activity = { .reason = reason ? reason_named(reason) : ON_CPU,
				     .path = member_text(reader, object, "path"),
				     .lock = member_text(reader, object, "lock") };

	member_name(reader, object, "comm", activity.comm, sizeof(activity.comm));
	member_name(reader, object, "syscall", activity.syscall, sizeof(activity.syscall));
	return activity;
}

static double read_queued_ns(struct reader *reader, json_object *object)
{
	double ns = member_figure(reader, object, "queued_ns");

	if (isnan(ns))
		reader_reject(reader, "queued_ns");
	return or_zero(ns);
}

static void read_bottleneck(struct reader *reader, json_object *object,
			    struct bottleneck *bottleneck)
{
	json_object *chain = member_typed(reader, object, "chain", json_type_array);

	*bottleneck = (struct bottleneck){ read_activity(reader, object),
					   member_figure(reader, object, "busy"),
					   read_queued_ns(reader, object) };
	if (!(bottleneck->busy > 0 && bottleneck->busy <= 1))
		reader_reject(reader, "busy");
	limit_items(reader, array_length(chain), "chain");
	for (size_t i = 0; i < array_length(chain) && !reader->bad_key; i++) {
		json_object *item = json_object_array_get_idx(chain, i);
		int depth = member_int(reader, item, "depth");

		*vec_push(&bottleneck->chain) = (struct queue){ read_activity(reader, item), depth,
								read_queued_ns(reader, item) };
		if (depth < 1 || depth > MOST_DEPTH)
			reader_reject(reader, "depth");
	}
}

void read_bottlenecks(struct reader *reader, json_object *root, struct bottlenecks *bottlenecks)
{
	json_object *array = member_typed(reader, root, "bottlenecks", json_type_array);

	bottlenecks->followed = array;
	limit_items(reader, array_length(array), "bottlenecks");
	for (size_t i = 0; i < array_length(array) && !reader->bad_key; i++)
		read_bottleneck(reader, json_object_array_get_idx(array, i),
				vec_push(&bottlenecks->list));
	if (!reader->bad_key)
		bottlenecks_rank(bottlenecks);
}

void limit_bottlenecks(struct reader *reader, const struct bottlenecks *bottlenecks)
{
	vec_each(bottleneck, &bottlenecks->list) {
		limit_figures(reader, &bottleneck->queued_ns, 1, "queued_ns");
		vec_each(queue, &bottleneck->chain)
			limit_figures(reader, &queue->queued_ns, 1, "queued_ns");
	}
}
