#include "capture/slow/slow_call.h"

#include <string.h>

#include "base/processor.h"
#include "model/calls.h"
#include "capture/rows/labels.h"

#define MAX_ERRNO 4095

static double ns_after(uint64_t ns, uint64_t since_ns)
{
	return ns > since_ns ? (double)(ns - since_ns) : 0;
}

static void measure_wait(const struct slow_event *event, struct sleep_set *sleeps,
			 struct slow_call *call)
{
	const struct slow_timer *timer = &event->timer;
	const struct span *longest = &timer->longest;
	bool described = timer->described_ns && sleeps->symbols;
	double runq_ns = (double)timer->runq_ns, sleep_ns = call->wait_ns - runq_ns;

	call->reason = described ? sleep_set_reason(sleeps, &event->sleep) : REASON_OTHER;
	/* The sleeps that were not described are taken to be like the one that was. */
	call->stall_ns =
		runq_ns + (reason_is_stall(call->reason) ? sleep_ns - (double)event->idle_ns
							 : (double)timer->flagged_ns);
	call->longest = (struct longest_wait){ ns_after(longest->left_ns, timer->began_ns),
					       ns_after(longest->runnable_ns, longest->left_ns),
					       ns_after(longest->end_ns, longest->runnable_ns) };
	if (runq_ns > sleep_ns) {
		call->reason =
			2 * timer->throttled_ns > timer->runq_ns ? REASON_THROTTLED : REASON_CPU;
	} else if (described && event->sleep.waker_depth) {
		call->has_waker = true;
		call->waker = sleep_set_waker(sleeps, &event->sleep);
		call->waker_tid = call->waker.by == WOKEN_BY_TASK ? (int)event->sleep.waker_tid : 0;
		call->woken_after_ns = ns_after(event->sleep.woken_ns, timer->began_ns);
	}
}

static void name_function(const struct slow_timer *timer, const struct kernel_symbols *symbols,
			  struct slow_call *call)
{
	size_t count = timer->samples < SLOW_SAMPLES ? timer->samples : SLOW_SAMPLES, most = 0;

	for (size_t i = 0; i < count; i++) {
		size_t symbol = kernel_symbol_at(symbols, timer->sampled_at[i]), alike = 0;

		for (size_t other = 0; other < count; other++)
			alike += kernel_symbol_at(symbols, timer->sampled_at[other]) == symbol;
		if (symbol == NO_SYMBOL || alike <= most)
			continue;
		most = alike;
		snprintf(call->function, sizeof(call->function), "%s",
			 kernel_symbol_name(symbols, symbol));
	}
}

struct slow_call slow_call_measure(const struct slow_event *event, struct sleep_set *sleeps)
{
	static const enum slow_end ends[] = { [SLOW_RETURNED] = END_RETURNED,
					      [SLOW_EXITED] = END_EXITED,
					      [SLOW_UNFINISHED] = END_IN_PROGRESS };
	const struct slow_timer *timer = &event->timer;
	struct slow_call call = {
		.row = event->row_id,
		.start_ns = (int64_t)timer->began_ns,
		.total_ns = (double)event->total_ns,
		.wait_ns = (double)timer->wait_ns,
		.end = ends[event->outcome],
	};

	measure_wait(event, sleeps, &call);
	if (sleeps->symbols && 2 * call.wait_ns < call.total_ns)
		name_function(timer, sleeps->symbols, &call);
	return call;
}

/* Returns as slow_call_name() does. */
static bool name_frames(struct slow_call *call, const struct slow_event *event,
			const struct stack_ring *ring)
{
	struct user_stack stack = stack_ring_stack(ring, &event->program, event->end_ns);
	unsigned char bytes[STACK_COPY_BYTES];
	int tid = call->about.tid;

	stack.pid = call->about.pid;
	stack.in_call = event->timer.call != CALL_FAULT;
	/* The iterator cannot read a thread's memory, so that of a call in progress is read here.
	 */
	if (call->end == END_IN_PROGRESS) {
		stack.bytes = bytes;
		stack.base = stack.registers.at[STACK_POINTER];
		stack.size = user_symbols_read_memory(ring->symbols, tid, stack.base, bytes,
						      sizeof(bytes));
		user_symbols_read_interpreted(ring->symbols, tid, event->thread_block, &stack);
	}

	struct user_frames frames = user_symbols_name(ring->symbols, &stack);

	call->frames = frames.text;
	call->caller = frames.caller;
	return !(frames.flags & STACK_LATE);
}

static void name_subject(struct slow_call *call, const struct slow_record *record, size_t size,
			 struct user_symbols *symbols)
{
	const struct slow_event *event = &record->event;
	const struct name *long_name = size > sizeof(*event) ? &record->long_name : NULL;
	struct label label = event->subject.label;
	struct name asleep = { 0 };

	if (symbols && event->name_address &&
	    user_symbols_read_memory(symbols, (int)label.tid, event->name_address, asleep.text,
				     LONGEST_NAME) &&
	    *asleep.text) {
		label.form = FORM_LONG_NAME;
		long_name = &asleep;
	}
	call->about = (struct group){ .pid = (int)label.pid,
				      .tid = (int)label.tid,
				      .comm = xstrdup(label.comm) };
	describe_subject(&label, long_name, &call->about);
}

bool slow_call_name(struct slow_call *call, const struct slow_record *record, size_t size,
		    const struct stack_ring *ring)
{
	const struct slow_event *event = &record->event;

	call->abi = loader_name_call(event->timer.call, call->syscall);
	name_subject(call, record, size, ring->symbols);
	if (call->end == END_RETURNED && !call_has(call->syscall, NO_RESULT))
		call->result = event->result;
	if (call->result < 0 && call->result >= -MAX_ERRNO)
		errno_name((int)-call->result, call->error);
	return !ring->symbols || !event->program.depth || name_frames(call, event, ring);
}
