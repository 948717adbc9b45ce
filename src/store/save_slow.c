#include "store/save_slow.h"

static void put_ns(json_object *object, const char *key, double ns)
{
	put_member(object, key, figure_json(ns, SUM_DECIMALS));
}

static void put_wait(json_object *object, const struct slow_call *call)
{
	bool waited = call->wait_ns > 0;

	put_ns(object, "wait_ns", call->wait_ns);
	put_ns(object, "stall_ns", call->stall_ns);
	put_member(object, "reason", waited ? string_json(reason_names[call->reason]) : NULL);

	json_object *longest =
		put_member(object, "longest_wait", waited ? json_object_new_object() : NULL);
	json_object *waker = put_member(object, "waker",
					call->has_waker ? waker_json(&call->waker, true) : NULL);

	if (longest) {
		put_ns(longest, "after_ns", call->longest.after_ns);
		put_ns(longest, "sleep_ns", call->longest.sleep_ns);
		put_ns(longest, "runq_ns", call->longest.runq_ns);
	}
	if (waker) {
		put_member(waker, "tid", id_json(call->waker_tid));
		put_ns(waker, "after_ns", call->woken_after_ns);
	}
}

json_object *slow_call_json(const struct slow_call *call)
{
	json_object *object = json_object_new_object();

	put_member(object, "syscall", string_json(call->syscall));
	put_member(object, "abi", string_json(abis[call->abi].name));
	put_member(object, "pid", id_json(call->about.pid));
	put_member(object, "tid", id_json(call->about.tid));
	put_member(object, "comm", string_json(call->about.comm));
	put_member(object, "start_ns", json_object_new_int64(call->start_ns));
	put_member(object, "start_unseen", json_object_new_boolean(call->start_unseen));
	put_ns(object, "total_ns", call->total_ns);
	put_wait(object, call);
	put_member(object, "file_kind", string_json(call->about.file_kind));
	put_member(object, "path", string_json(call->about.path));
	put_member(object, "peer", string_json(call->about.peer));
	put_member(object, "state", string_json(slow_end_names[call->end]));
	put_member(object, "result",
		   call->end == END_RETURNED ? json_object_new_int64(call->result) : NULL);
	put_member(object, "errno", *call->error ? string_json(call->error) : NULL);
	if (*call->function)
		put_member(object, "function", string_json(call->function));
	put_member(object, "frames", frames_json(call->frames));
	if (call->caller)
		put_member(object, "caller_index", count_json(call->caller - 1));
	return object;
}

void put_slow_calls(json_object *root, const struct slow_calls *slow)
{
	bool by_total = slow->limits.least_ns;

	put_member(root, "slowest_limit", count_json(slow->limits.most));
	put_member(root, "slower_than_ns", by_total ? count_json(slow->limits.least_ns) : NULL);
	put_member(root, "slowest_left_out", by_total ? count_json(slow->left_out) : NULL);

	json_object *array = put_member(root, "slowest", json_object_new_array());

	vec_each(call, &slow->calls)
		append_item(array, slow_call_json(call));
}
