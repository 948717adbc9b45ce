#include "capture/slow/slow_call.h"

#include <string.h>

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

static bool name_frames(const struct slow_record *record, bool has_copy,
			struct user_symbols *symbols, char **frames)
{
	const struct slow_event *event = &record->event;
	struct user_stack stack = { (int)event->subject.label.pid, event->end_ns,
				    (const uint64_t *)event->program.frames, event->program.depth };
	AUTO_FCLOSE FILE *out = xmemstream(frames, NULL);

	if (has_copy) {
		memcpy(stack.registers.at, record->copy.registers, sizeof(stack.registers.at));
		stack.bytes = record->copy.bytes;
		stack.base = record->copy.base;
		stack.size = record->copy.size;
	}
	return !(user_symbols_print(symbols, &stack, out) & STACK_LATE);
}

bool slow_call_name(struct slow_call *call, const struct slow_record *record, size_t size,
		    struct user_symbols *symbols)
{
	const struct slow_event *event = &record->event;
	const struct label *label = &event->subject.label;

	call->abi = loader_name_call(event->timer.call, call->syscall);
	call->about = (struct group){ .pid = (int)label->pid,
				      .tid = (int)label->tid,
				      .comm = xstrdup(label->comm) };
	describe_subject(label, size > sizeof(*event) ? &record->long_name : NULL, &call->about);
	if (call->end == END_RETURNED && !call_has(call->syscall, NO_RESULT))
		call->result = event->result;
	if (call->result < 0 && call->result >= -MAX_ERRNO)
		errno_name((int)-call->result, call->error);
	return !symbols || !event->program.depth ||
	       name_frames(record, size == sizeof(*record), symbols, &call->frames);
}

struct slow_record *slow_record_complete(const struct slow_event *event,
					 struct user_symbols *symbols)
{
	struct slow_record *record = xcalloc(1, sizeof(*record));
	struct stack_copy *copy = &record->copy;
	int tid = (int)event->subject.label.tid;

	record->event = *event;
	if (!symbols)
		return record;
	if (event->name_address &&
	    user_symbols_read_memory(symbols, tid, event->name_address, record->long_name.text,
				     LONGEST_NAME) &&
	    *record->long_name.text)
		record->event.subject.label.form = FORM_LONG_NAME;
	memcpy(copy->registers, event->registers, sizeof(copy->registers));
	copy->base = event->stack_address;
	copy->size = user_symbols_read_memory(symbols, tid, copy->base, copy->bytes,
					      sizeof(copy->bytes));
	return record;
}
