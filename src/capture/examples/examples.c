/* The source of examples: calls that were drawn to tell their file, their socket and their process.
 */
#include "capture/core/source.h"

#include "capture/examples/processes.h"
#include "capture/rows/labels.h"
#include "model/programs.h"

#define RING_BYTES_PER_CPU (64U << 10)
#define MOST_UNRANKED 2048 /* so many examples are added up at a time */
#define KEPT_NAMES 64
#define KNOWN_LISTENERS 64

struct known_listener {
	struct listener last;
	bool was_full;
};

struct example_source {
	const struct loader *loader;
	struct ring_buffer *ring;
	sign_list signs;
	double calls[PROGRAM_COUNT]; /* of the processes that run each; the first has all that were
					read */
	struct process_cache processes;
	struct known_listener listeners[KNOWN_LISTENERS];
};

static bool examples_wanted(const struct trace_request *request)
{
	return !request->light;
}

static void examples_prepare(struct tracer *tracer)
{
	struct loader *loader = &tracer->loader;

	loader->skeleton->rodata->sends_examples = true;
	LOAD(loader, collect_mappings);
	loader_size_ring(loader, loader->skeleton->maps.example_events, RING_BYTES_PER_CPU);
}

/* A listener also drops packets for other reasons, so only one whose queue has been full counts. */
static double new_overflows(struct example_source *self, const struct listener *now)
{
	struct known_listener *known = &self->listeners[now->id % KNOWN_LISTENERS];
	bool is_same = known->last.id == now->id;
	uint32_t drops = is_same ? now->drops - known->last.drops : 0;

	*known = (struct known_listener){ *now, (is_same && known->was_full) ||
							now->queued >= now->backlog / 2 };
	return known->was_full ? drops : 0;
}

static void add_sign(struct example_source *self, const struct example *example, double calls)
{
	CLEANUP(group_free) struct group named = { 0 };

	describe_subject(&example->file.label, NULL, &named);

	AUTO_FREE char *name = named.path ? text_safe(named.path) : NULL;
	struct sign sign = { SIGN_SLOW_NAME, .name = name, .count = calls };

	if (example->kind == EXAMPLE_LISTENER) {
		sign.kind = SIGN_OVERFLOW;
		sign.count = example->listener.id ? new_overflows(self, &example->listener) : 0;
		sign.amount = sign.count * example->listener.backlog;
	} else if (example->kind == EXAMPLE_PATTERN) {
		sign.kind = (char *)pattern_names[example->pattern];
		sign.amount = calls * example->descriptors;
	}
	loader_name_call(example->call, sign.syscall);
	if (sign.count)
		signs_add(&self->signs, &sign);
}

static int add_example(void *state, void *data, size_t size UNUSED)
{
	struct example_source *self = state;
	const struct example *example = data;
	uint32_t running = process_programs(self->loader, &self->processes, (pid_t)example->pid);
	double calls = round((double)example->weight / EXAMPLE_UNIT);

	for (int program = 0; program < PROGRAM_COUNT; program++)
		self->calls[program] += running >> program & 1 ? calls : 0;
	if (example->kind != EXAMPLE_PLAIN)
		add_sign(self, example, calls);
	if (self->signs.len >= MOST_UNRANKED)
		signs_rank(&self->signs, KEPT_NAMES);
	return 0;
}

static int examples_open(struct tracer *tracer, void *state, struct error *err)
{
	struct example_source *self = state;

	self->loader = &tracer->loader;
	return loader_open_ring(&self->ring, tracer->loader.skeleton->maps.example_events,
				add_example, self, err);
}

static int examples_tick(struct tracer *tracer UNUSED, void *state, struct error *err UNUSED)
{
	ring_buffer__consume(((struct example_source *)state)->ring);
	return 0;
}

static void examples_drain(struct tracer *tracer UNUSED, void *state, struct evidence *evidence)
{
	struct example_source *self = state;

	ring_buffer__consume(self->ring);
	for (int program = 0; program < PROGRAM_COUNT; program++) {
		if (self->calls[program])
			signs_add(&self->signs,
				  &(struct sign){ program ? SIGN_RUNS : SIGN_INSPECTED,
						  .name = (char *)programs[program].name,
						  .count = self->calls[program] });
		self->calls[program] = 0;
	}
	signs_rank(&self->signs, KEPT_NAMES);
	evidence->examples = self->signs;
	self->signs = (sign_list){ 0 };
}

static void examples_close(struct tracer *tracer UNUSED, void *state)
{
	struct example_source *self = state;

	ring_buffer__free(self->ring);
	process_cache_close(&self->processes);
	signs_free(&self->signs);
}

const struct source examples_source = {
	.state_size = sizeof(struct example_source),
	.wanted = examples_wanted,
	.prepare = examples_prepare,
	.open = examples_open,
	.tick = examples_tick,
	.drain = examples_drain,
	.close = examples_close,
};
