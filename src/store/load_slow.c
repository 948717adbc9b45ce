#include "store/load_slow.h"

#include "model/row.h"
#include "store/load_waits.h"

static double read_ns(struct reader *reader, json_object *object, const char *key)
{
	return or_zero(member_figure(reader, object, key));
}

static void read_wait(struct reader *reader, json_object *object, struct slow_call *call)
{
	AUTO_FREE char *reason = member_text(reader, object, "reason");
	json_object *longest = member_typed(reader, object, "longest_wait", json_type_object);
	json_object *waker = member_typed(reader, object, "waker", json_type_object);

	call->wait_ns = read_ns(reader, object, "wait_ns");
	call->stall_ns = read_ns(reader, object, "stall_ns");
	call->reason = reason_named(reason ?: "");
	call->longest = (struct longest_wait){ read_ns(reader, longest, "after_ns"),
					       read_ns(reader, longest, "sleep_ns"),
					       read_ns(reader, longest, "runq_ns") };
	call->has_waker = waker;
	read_waker(reader, waker, true, &call->waker);
	call->waker_tid = member_int(reader, waker, "tid");
	call->woken_after_ns = read_ns(reader, waker, "after_ns");
	if (call->wait_ns > call->total_ns || call->stall_ns > call->wait_ns)
		reader_reject(reader, "wait_ns");
}

void read_slow_call(struct reader *reader, json_object *object, struct slow_calls *slow)
{
	struct slow_call *call = vec_push(&slow->calls);

	call->abi = member_call(reader, object, call->syscall);
	call->about = member_group(reader, object);
	call->start_ns = member_signed(reader, object, "start_ns");
	call->start_unseen = member_flag(reader, object, "start_unseen");
	call->total_ns = member_figure(reader, object, "total_ns");
	call->end = member_choice(reader, object, "state", slow_end_names, SLOW_END_COUNT);
	call->result = member_signed(reader, object, "result");
	member_name(reader, object, "errno", call->error, sizeof(call->error));
	member_name(reader, object, "function", call->function, sizeof(call->function));
	call->frames = member_frames(reader, object);
	if (member_typed(reader, object, "caller_index", json_type_int))
		call->caller = 1 + (uint32_t)member_int(reader, object, "caller_index");
	read_wait(reader, object, call);
	if (isnan(call->total_ns) || slow->calls.len > MAX_SLOW_CALLS)
		reader_reject(reader, "slowest");
}

void read_slow_limits(struct reader *reader, json_object *root, struct slow_calls *slow)
{
	int64_t least_ns = member_signed(reader, root, "slower_than_ns");

	member_typed(reader, root, "slowest", json_type_array);
	slow->limits =
		(struct slow_limits){ (unsigned int)member_int(reader, root, "slowest_limit"),
				      (uint64_t)least_ns };
	slow->left_out = member_count(reader, root, "slowest_left_out");
	if (least_ns < 0)
		reader_reject(reader, "slower_than_ns");
	if (slow->limits.most > MAX_SLOW_CALLS || slow->calls.len > slow->limits.most)
		reader_reject(reader, "slowest_limit");
	slow_calls_trim(slow);
}
