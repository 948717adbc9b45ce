/* The source of a flame graph's stacks, which have the program's frames as well as the kernel's. */
#include "capture/core/source.h"

#include <errno.h>
#include <search.h>
#include <string.h>

#include "base/clock.h"
#include "capture/core/stack_ring.h"
#include "capture/core/stack_set.h"
#include "system/host/privileges.h"

#define RING_BYTES (16U << 20)
#define TICK_NS (10 * NS_PER_MS)
#define WHOLE_STACKS 100000

/* A thread that is waiting. It keeps its own stack, because a wait can outlast an interval. */
struct waiter {
	uint32_t task;
	uint64_t since_ns;
	struct loose_stack where;
};

struct stacks {
	struct tracer *tracer;
	struct stack_ring ring;
	struct stack_set set;
	void *waiters; /* for tsearch() */
	uint64_t due_ns;
	bool was_late;
};

static bool wants_waits(const struct trace_request *request)
{
	return request->wait_stacks || request->stall_stacks;
}

static bool stacks_wanted(const struct trace_request *request)
{
	return request->stacks;
}

static void stacks_prepare(struct tracer *tracer)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;

	skeleton->rodata->sends_stacks = true;
	skeleton->rodata->sends_wait_stacks = wants_waits(tracer->request);
	bpf_map__set_max_entries(skeleton->maps.stacks, RING_BYTES);
	stack_ring_prepare(tracer, RING_OF_STACKS);
}

/* The caller frees the stack's `program`. */
static void name_frames(struct stacks *self, const struct stack_event *event, bool in_call,
			struct loose_stack *loose)
{
	const struct program_stack *program = &event->program;
	struct user_symbols *symbols = self->ring.symbols;
	struct user_stack user = stack_ring_stack(&self->ring, program, event->head.time_ns);
	struct stack *stack = &loose->stack;

	user.in_call = in_call;
	if (event->kernel.flags & STACK_IO_THREAD)
		user = (struct user_stack){ user.pid, user.time_ns };

	struct user_frames frames = user_symbols_name(symbols, &user);
	AUTO_FREE char *thread =
		user_symbols_thread_name(symbols, &user, program->tid, program->comm);
	AUTO_FREE char *comm = text_safe(program->comm);

	stack_set_name(&self->set, &event->kernel, loose);
	snprintf(stack->comm, sizeof(stack->comm), "%s", comm);
	stack->program = xasprintf("%s" FRAME_END "%s", thread, frames.text);
	stack->caller = frames.caller;
	if (!(event->kernel.flags & STACK_IO_THREAD))
		stack->flags |= frames.flags | (user_symbols_were_late(symbols) ? STACK_LATE : 0);
	free(frames.text);
}

static int compare_waiters(const void *a, const void *b)
{
	return COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

static void waiter_free(void *waiter)
{
	free(((struct waiter *)waiter)->where.stack.program);
	free(waiter);
}

static void add_wait(struct stacks *self, struct waiter *waiter, const struct wait_end_event *end)
{
	if (end->head.time_ns <= waiter->since_ns)
		return;

	struct stack *stack = stack_set_find(&self->set, &waiter->where);
	double ns = (double)(end->head.time_ns - waiter->since_ns);
	double runq_ns = fmin(ns, (double)end->runq_ns);

	stack->wait_ns += ns;
	stack->runq_ns += runq_ns;
	stack->throttled_ns += fmin(runq_ns, (double)end->throttled_ns);
	waiter->since_ns = end->head.time_ns;
}

static void end_wait(struct stacks *self, const struct stack_head *head)
{
	struct waiter **found = tfind(&head->task, &self->waiters, compare_waiters);
	struct waiter *waiter = found ? *found : NULL;

	if (!waiter)
		return;
	/* If a new wait begins instead, this one's end was lost, and its length is not known. */
	if (head->kind == STACK_WAIT_END) {
		const struct wait_end_event *end = (const struct wait_end_event *)head;

		waiter->where.stack.flags |= (uint32_t)end->flags;
		add_wait(self, waiter, end);
	}
	tdelete(waiter, &self->waiters, compare_waiters);
	waiter_free(waiter);
}

static bool count_stack(struct stacks *self, const struct stack_event *event, bool may_wait)
{
	/* The graph shows no other time, so unwinding the rest would be wasted. */
	enum cpu_part part = stack_set_place(&self->set, &event->kernel).part;

	if (part != CPU_IO_WORKERS && part != CPU_FAULTS &&
	    (part != CPU_SYSCALLS || event->kernel.row_id == NO_ROW))
		return true;

	struct waiter *waiter = xcalloc(1, sizeof(*waiter));

	*waiter = (struct waiter){ event->head.task, event->head.time_ns };
	name_frames(self, event, part == CPU_SYSCALLS && event->kernel.row_id != ROW_OUTSIDE,
		    &waiter->where);

	bool is_late = waiter->where.stack.flags & STACK_LATE;

	if (is_late && may_wait) {
		waiter_free(waiter);
		return false;
	}
	self->was_late |= is_late;
	stack_set_count(&self->set, &waiter->where, &event->kernel);
	if (event->head.kind == STACK_WAIT_BEGIN)
		tsearch(waiter, &self->waiters, compare_waiters);
	else
		waiter_free(waiter);
	return true;
}

static bool take_event(void *state, const void *data, size_t size UNUSED, bool may_wait)
{
	const struct stack_event *event = data;
	struct stacks *self = state;

	if (!self->ring.symbols)
		return true; /* it is left from the calibration */
	if (event->head.kind != STACK_SAMPLE)
		end_wait(self, &event->head);
	return event->head.kind == STACK_WAIT_END || count_stack(self, event, may_wait);
}

static int lacks_samples(const struct tracer *tracer, struct error *err)
{
	return fail(err, -EPERM, "stacks need %s",
		    tracer->symbols ? privileges_cure_for_perf_events()
				    : privileges_cure_for_symbols());
}

static int stacks_open(struct tracer *tracer, void *state, struct error *err)
{
	struct stacks *self = state;
	int code;

	*self = (struct stacks){ tracer, { take_event, self }, { tracer->symbols, WHOLE_STACKS } };
	if (!tracer->can_sample)
		return lacks_samples(tracer, err);
	code = stack_ring_open(&self->ring, &tracer->loader, RING_OF_STACKS,
			       tracer->loader.skeleton->maps.stacks, err);
	if (code)
		return code;
	stack_ring_tick(&self->ring);
	code = user_symbols_open(&self->ring.symbols, tracer->request->unwind);
	return code ? fail_errno(err, code, "cannot follow the target's mappings") : 0;
}

static int stacks_start(struct tracer *tracer, void *state UNUSED, struct error *err)
{
	return tracer->sampling.sampler ? 0 : lacks_samples(tracer, err);
}

static uint64_t stacks_due_ns(const void *state)
{
	return ((const struct stacks *)state)->due_ns;
}

/* Stacks are named at once, while their processes' files and memory can still be found. */
static int stacks_tick(struct tracer *tracer UNUSED, void *state, struct error *err UNUSED)
{
	struct stacks *self = state;

	self->due_ns = monotonic_ns() + TICK_NS;
	stack_ring_tick(&self->ring);
	return 0;
}

static void add_wait_so_far(const void *node, VISIT order UNUSED, void *state)
{
	struct stacks *self = state;

	add_wait(self, *(struct waiter *const *)node,
		 &(struct wait_end_event){ .head.time_ns = self->tracer->taken_ns });
}

static void stacks_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct stacks *self = state;

	stack_ring_begin_drain(&self->ring, tracer);
	stack_ring_drain(&self->ring);
	user_symbols_add_notes(self->ring.symbols, &evidence->notes);
	if (self->was_late)
		note_add(&evidence->notes, NOTE_NAMES_LATE, NULL, 0);
	self->was_late = false;
	twalk_r(self->waiters, add_wait_so_far, self);
	evidence->flame = (struct flame_evidence){
		.present = true,
		.has_waits = wants_waits(tracer->request),
		.only_stalls = !tracer->request->wait_stacks,
		.by_frame_pointers = tracer->request->unwind == UNWIND_FP,
		.walk_limit = user_symbols_walk_limit(self->ring.symbols),
		.copy_bytes = STACK_COPY_BYTES,
	};
	stack_set_take(&self->set, &evidence->flame.list);
	tracer_name_stack_rows(tracer, &evidence->flame.list);
}

static void stacks_close(struct tracer *tracer UNUSED, void *state)
{
	struct stacks *self = state;

	tdestroy(self->waiters, waiter_free);
	stack_set_free(&self->set);
	stack_ring_close(&self->ring);
}

/* A rare stack needs as many samples late in a trace as early. */
static void stacks_limit(const void *state UNUSED, struct sampling_limits *limits)
{
	limits->slows_down = false;
}

const struct source stacks_source = {
	.state_size = sizeof(struct stacks),
	.wanted = stacks_wanted,
	.prepare = stacks_prepare,
	.open = stacks_open,
	.limit = stacks_limit,
	.start = stacks_start,
	.due_ns = stacks_due_ns,
	.tick = stacks_tick,
	.drain = stacks_drain,
	.close = stacks_close,
};
