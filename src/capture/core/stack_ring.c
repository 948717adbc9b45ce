#include "capture/core/stack_ring.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

#define TICK_PATIENCE_NS (20 * NS_PER_MS)
#define DRAIN_PATIENCE_NS (2 * NS_PER_S) /* from the interval's end, for all rings together */

#define SENT_CODES 16384 /* that the programs remember; others are sent again */

void stack_ring_prepare(struct tracer *tracer, enum stack_ring_id id)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;
	bool *copies = &skeleton->rodata->copies_stacks;
	uint32_t first = *copies ? bpf_map__max_entries(skeleton->maps.copy_scratch) : 0;

	if (tracer->request->unwind == UNWIND_FP)
		return;
	*copies = true;
	skeleton->bss->user_stack_control.first_slots[id] = first;
	bpf_map__set_max_entries(skeleton->maps.copy_scratch, first + tracer->loader.cpu_count);
	if (tracer->request->unwind != UNWIND_AUTO)
		return;
	skeleton->rodata->reads_runtimes = true;
	bpf_map__set_max_entries(skeleton->maps.python_walks, first + tracer->loader.cpu_count);
	bpf_map__set_max_entries(skeleton->maps.sent_codes, SENT_CODES);
}

/* Returns whether the record is a part of a stack, and not an event. */
static bool take_part(struct stack_ring *self, const void *record, size_t size)
{
	const struct stack_copy *head = record;
	struct stack_parts *parts = &self->parts[head->ticket.cpu % self->cpu_count];

	if (head->kind == SENT_COPY) {
		free(parts->copy);
		parts->copy = xmemdup(record, parts->copy_size = size);
	} else if (head->kind == SENT_INTERPRETED) {
		free(parts->interpreted);
		parts->interpreted = xmemdup(record, parts->interpreted_size = size);
	} else if (head->kind == SENT_CODE && self->symbols) {
		*self->key_salt = user_symbols_add_code(self->symbols, record, size);
	}
	return head->kind >= SENT_COPY;
}

struct user_stack stack_ring_stack(const struct stack_ring *ring,
				   const struct program_stack *program, uint64_t time_ns)
{
	const struct stack_parts *parts = &ring->parts[program->ticket.cpu % ring->cpu_count];
	struct user_stack stack = { (int)program->pid, time_ns, (const uint64_t *)program->frames,
				    program->depth };

	memcpy(stack.registers.at, program->registers, sizeof(stack.registers.at));
	if (parts->copy && parts->copy->ticket.serial == program->ticket.serial) {
		stack.bytes = parts->copy->bytes;
		stack.base = parts->copy->base;
		stack.size = parts->copy_size - offsetof(struct stack_copy, bytes);
		stack.second_at = parts->copy->second_at;
		stack.second_base = parts->copy->second_base;
	}
	if (parts->interpreted && parts->interpreted->ticket.serial == program->ticket.serial) {
		stack.interpreted = parts->interpreted->frames;
		stack.interpreted_depth =
			(parts->interpreted_size - offsetof(struct interpreted_stack, frames)) /
			sizeof(*stack.interpreted);
		stack.interpreted_is_cut = parts->interpreted->is_cut;
	}
	return stack;
}

/* A stack without names is better than one that finds the ring full. */
static bool may_wait(const struct stack_ring *self)
{
	return self->may_wait && *self->produced - *self->consumed < self->bytes / 2;
}

/* libbpf goes on until the ring is empty, which a busy target may never let it be. */
static int take_event(void *ring, void *event, size_t size)
{
	struct stack_ring *self = ring;

	if (take_part(self, event, size) || self->take(self->context, event, size, may_wait(self)))
		return (long)(self->end - *self->consumed) > (long)size ? 0 : -EAGAIN;
	self->held = xmemdup(event, size);
	self->held_size = size;
	return -EAGAIN;
}

/* The first two pages of a ring start with its positions. */
int stack_ring_open(struct stack_ring *ring, const struct loader *loader, enum stack_ring_id id,
		    const struct bpf_map *map, struct error *err)
{
	ring->cpu_count = loader->cpu_count;
	ring->parts = xcalloc(ring->cpu_count, sizeof(*ring->parts));
	ring->key_salt = &loader->skeleton->bss->user_stack_control.key_salts[id];
	for (off_t page = 0; page < 2; page++) {
		void *position = mmap(NULL, getpagesize(), PROT_READ, MAP_SHARED, bpf_map__fd(map),
				      page * getpagesize());

		if (position == MAP_FAILED)
			return fail_errno(err, -errno, "cannot map the kernel's samples");
		*(page ? &ring->produced : &ring->consumed) = position;
	}
	ring->bytes = bpf_map__max_entries(map);
	return loader_open_ring(&ring->ring, map, take_event, ring, err);
}

static void take_events(struct stack_ring *self)
{
	if (self->held && !self->take(self->context, self->held, self->held_size, may_wait(self)))
		return;
	free(self->held);
	self->held = NULL;
	self->end = *self->produced;
	ring_buffer__consume(self->ring);
}

void stack_ring_tick(struct stack_ring *ring)
{
	if (ring->symbols)
		user_symbols_update(ring->symbols, monotonic_ns() + TICK_PATIENCE_NS);
	ring->may_wait = true;
	take_events(ring);
}

void stack_ring_begin_drain(struct stack_ring *ring, const struct tracer *tracer)
{
	if (ring->symbols)
		user_symbols_update(ring->symbols, tracer->taken_ns + DRAIN_PATIENCE_NS);
	ring->may_wait = false;
}

void stack_ring_drain(struct stack_ring *ring)
{
	take_events(ring);
}

void stack_ring_close(struct stack_ring *ring)
{
	ring_buffer__free(ring->ring);
	if (ring->consumed)
		munmap((void *)ring->consumed, getpagesize());
	if (ring->produced)
		munmap((void *)ring->produced, getpagesize());
	for (uint32_t cpu = 0; cpu < ring->cpu_count; cpu++) {
		free(ring->parts[cpu].copy);
		free(ring->parts[cpu].interpreted);
	}
	free(ring->parts);
	free(ring->held);
	user_symbols_close(ring->symbols);
}
