#include "store/load_waits.h"

#include <math.h>

double member_sum(struct reader *reader, json_object *object, const char *list)
{
	double ns = member_figure(reader, object, "sum_ns");

	if (isnan(ns))
		reader_reject(reader, list);
	return isnan(ns) ? 0 : ns;
}

void read_waker(struct reader *reader, json_object *object, bool with_pid, struct waker *waker)
{
	waker->by = member_choice(reader, object, "by", woken_by_names, WOKEN_BY_COUNT);
	if (waker->by != WOKEN_BY_TASK)
		return;
	member_name(reader, object, "comm", waker->comm, sizeof(waker->comm));
	member_name(reader, object, "syscall", waker->syscall, sizeof(waker->syscall));
	waker->pid = with_pid ? member_int(reader, object, "pid") : 0;
	waker->threads = member_int(reader, object, "threads");
	waker->in_target = member_flag(reader, object, "in_target");
}

static void read_wakers(struct reader *reader, json_object *object, bool with_pids,
			waker_list *wakers)
{
	json_object *array = member_typed(reader, object, "wakers", json_type_array);

	for (size_t i = 0; i < array_length(array); i++) {
		json_object *item = json_object_array_get_idx(array, i);
		struct waker *waker = vec_push(wakers);

		read_waker(reader, item, with_pids, waker);
		waker->sum_ns = member_sum(reader, item, "wakers");
	}
}

/* A reason that a later release has added goes to `other`. */
void read_reasons(struct reader *reader, json_object *object, const char *key, struct waits *waits)
{
	json_object *array = member_typed(reader, object, key, json_type_array);

	waits->has_parts = array;
	for (size_t i = 0; i < array_length(array); i++) {
		json_object *item = json_object_array_get_idx(array, i);
		AUTO_FREE char *name = member_required_text(reader, item, "reason");
		struct wait_part *part = waits_entry(waits, reason_named(name));

		part->sum_ns += member_sum(reader, item, key);
		part->ci95_ns += member_figure(reader, item, "ci95_ns");
		read_wakers(reader, item, false, &part->wakers);
	}
}

void read_waits(struct reader *reader, json_object *object, struct waits *waits)
{
	read_reasons(reader, object, "wait_parts", waits);
	if (waits->has_parts)
		read_wakers(reader, object, true, &waits->wakers);
}

static void limit_wakers(struct reader *reader, const waker_list *wakers)
{
	vec_each(waker, wakers)
		if (waker->sum_ns > MAX_FIGURE)
			reader_reject(reader, "wakers");
}

void limit_waits(struct reader *reader, const struct waits *waits)
{
	limit_wakers(reader, &waits->wakers);
	vec_each(part, &waits->parts) {
		if (part->sum_ns > MAX_FIGURE || part->ci95_ns > MAX_FIGURE)
			reader_reject(reader, "wait_parts");
		limit_wakers(reader, &part->wakers);
	}
}
