/* The source of who waited for whom. bpf/roots/waits.h says how that is sampled. */
#include "capture/core/source.h"

#include <string.h>

#include "capture/core/sleep_set.h"
#include "capture/roots/log.h"
#include "capture/roots/names.h"

#define RING_BYTES_PER_CPU (512U << 10)
#define KNOWN_CALLS 1021 /* a prime, above the numbers of the calls */

struct known_call {
	uint64_t id;
	char name[SYSCALL_NAME_SIZE];
	bool has_stalled; /* in this interval, uninterruptibly; the next is its last such sleep's */
	uint16_t stall;
};

struct root_source {
	struct roots_control *control;
	struct ring_buffer *ring;
	struct sleep_set sleeps; /* only for what it knows of functions */
	struct known_call calls[KNOWN_CALLS];
	struct wait_names names;
	struct wait_log log;
};

static bool roots_wanted(const struct trace_request *request)
{
	return !request->light;
}

static void roots_prepare(struct tracer *tracer)
{
	loader_size_ring(&tracer->loader, tracer->loader.skeleton->maps.root_events,
			 RING_BYTES_PER_CPU);
}

static struct known_call *call_of(struct root_source *self, uint64_t id)
{
	struct known_call *known = &self->calls[id % KNOWN_CALLS];

	if (known->id != id) {
		*known = (struct known_call){ id };
		if (id)
			loader_name_call(id, known->name);
	}
	return known;
}

/* A sleep comes without frames only in a call that waits for events, and that tells the reason. */
static struct sleep_signs signs_of_call(const char *syscall)
{
	static const struct {
		const char *part; /* of its name */
		enum reason reason;
	} rules[] = {
		{ "futex", REASON_FUTEX },  { "poll", REASON_POLL },  { "select", REASON_POLL },
		{ "sleep", REASON_TIMER },  { "sig", REASON_SIGNAL }, { "pause", REASON_SIGNAL },
		{ "wait", REASON_CHILD },   { "read", REASON_INPUT }, { "recv", REASON_INPUT },
		{ "accept", REASON_INPUT },
	};

	for (size_t i = 0; i < ARRAY_SIZE(rules); i++)
		if (strstr(syscall, rules[i].part))
			return (struct sleep_signs){ rules[i].reason };
	return NO_SLEEP_SIGNS;
}

static struct activity activity_of(const char *comm, const char *syscall, enum reason reason)
{
	AUTO_FREE char *safe = text_safe(comm);
	struct activity activity = { .reason = reason };

	snprintf(activity.comm, sizeof(activity.comm), "%s", safe);
	snprintf(activity.syscall, sizeof(activity.syscall), "%s", syscall);
	return activity;
}

static struct activity describe_sleeper(struct root_source *self, const struct root_event *event,
					bool has_frames)
{
	const char *syscall = call_of(self, event->call)->name;
	struct activity activity =
		activity_of(event->comm, syscall,
			    has_frames ? sleep_set_reason(&self->sleeps, &event->sleep)
				       : sleep_reason(signs_of_call(syscall), event->flags));

	if (event->lock_offset)
		activity.lock = wait_names_lock(&self->names, event->file, event->lock_offset);
	else if (event->file)
		activity.path = wait_names_path(&self->names, event->file);
	if (has_frames && activity.reason == REASON_LOCK)
		activity.lock =
			(char *)kernel_lock_name(sleep_set_signs(&self->sleeps, &event->sleep));
	return activity;
}

static void add_sleep(struct root_source *self, const struct root_event *event, bool has_frames,
		      struct logged_wait wait)
{
	struct activity activity = describe_sleeper(self, event, has_frames);
	bool is_edge =
		event->waker && (!has_frames || !event->sleep.waker_depth ||
				 sleep_set_waker(&self->sleeps, &event->sleep).by == WOKEN_BY_TASK);

	wait.span.activity = wait_log_activity(&self->log, activity);
	if (!is_edge && event->flags & STACK_UNINTERRUPTIBLE) {
		call_of(self, event->call)->has_stalled = true;
		call_of(self, event->call)->stall = wait.span.activity;
	}
	/* Until its waker was born, it waited for nobody that we know. */
	if (is_edge && event->waker_born_ns > wait.from_ns) {
		wait_log_add(&self->log,
			     (struct logged_wait){ wait.from_ns, event->waker_born_ns, wait.span });
		wait.from_ns = event->waker_born_ns;
	}
	if (is_edge) {
		struct activity waker = activity_of(event->waker_comm, "", ON_CPU);

		waker.is_unsampled = true;
		wait.span.waker = event->waker;
		wait.span.waker_activity = wait_log_activity(&self->log, waker);
		wait.span.is_join = activity.reason == REASON_CHILD ||
				    !strncmp(call_of(self, event->waker_call)->name, "exit", 4);
		wait.span.is_parked = event->is_parked;
	}
	wait_log_add(&self->log, wait);
}

/*
 * A thread that has slept for the disk and then waits for a CPU does both because of the disk. A
 * sync has no other purpose, so all of its time is the disk's.
 */
static uint16_t runnable_activity(struct root_source *self, const struct root_event *event)
{
	const struct known_call *call = call_of(self, event->call);
	enum reason reason = event->kind == ROOT_QUEUE ? REASON_CPU
			     : event->kind == ROOT_RUN ? ON_CPU
						       : REASON_THROTTLED;

	if (call->has_stalled && reason != REASON_THROTTLED &&
	    (event->flags & STACK_UNINTERRUPTIBLE || strstr(call->name, "sync")))
		return call->stall;
	return wait_log_activity(&self->log, activity_of(event->comm, call->name, reason));
}

static int add_event(void *state, void *data, size_t size)
{
	const struct root_event *event = data;
	struct root_source *self = state;

	if (event->kind == ROOT_FILE) {
		wait_names_add_file(&self->names, data);
		return 0;
	}

	struct logged_wait wait = { event->from_ns, event->to_ns, { .thread = event->thread } };

	if (event->kind == ROOT_SLEEP) {
		add_sleep(self, event, size > offsetof(struct root_event, sleep), wait);
	} else {
		wait.span.activity = runnable_activity(self, event);
		wait.span.is_sample = event->kind == ROOT_RUN;
		wait_log_add(&self->log, wait);
	}
	return 0;
}

static int roots_open(struct tracer *tracer, void *state, struct error *err)
{
	struct root_source *self = state;

	if (!tracer->symbols)
		return SOURCE_DECLINES;
	self->control = &tracer->loader.skeleton->bss->roots_control;
	self->sleeps.symbols = tracer->symbols;
	return loader_open_ring(&self->ring, tracer->loader.skeleton->maps.root_events, add_event,
				self, err);
}

static void roots_ready(struct tracer *tracer UNUSED, void *state)
{
	((struct root_source *)state)->control->shift = FIRST_INSTANT_SHIFT;
}

static int roots_start(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	((struct root_source *)state)->log =
		(struct wait_log){ FIRST_INSTANT_SHIFT, tracer->taken_ns };
	return 0;
}

/* Whichever side has thinned the instants out, the other follows. */
static int roots_tick(struct tracer *tracer UNUSED, void *state, struct error *err UNUSED)
{
	struct root_source *self = state;

	ring_buffer__consume(self->ring);
	if (self->log.shift > self->control->shift)
		self->control->shift = self->log.shift;
	self->log.shift = self->control->shift;
	return 0;
}

/* Each interval tries twice as many instants as the last one ended with. */
static void roots_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct root_source *self = state;
	struct roots_control *control = self->control;

	roots_tick(tracer, self, NULL);
	wait_log_take(&self->log, tracer->taken_ns, control->lost_from_ns, control->lost_to_ns,
		      &evidence->roots);
	control->lost_to_ns = 0;
	control->shift = self->log.shift -= self->log.shift > FIRST_INSTANT_SHIFT;
	memset(self->calls, 0, sizeof(self->calls));
}

static void roots_close(struct tracer *tracer UNUSED, void *state)
{
	CLEANUP(evidence_free) struct evidence rest = { 0 };
	struct root_source *self = state;

	wait_log_take(&self->log, 0, 0, 0, &rest.roots);
	ring_buffer__free(self->ring);
	sleep_set_free(&self->sleeps);
	wait_names_free(&self->names);
}

const struct source roots_source = {
	.state_size = sizeof(struct root_source),
	.wanted = roots_wanted,
	.prepare = roots_prepare,
	.open = roots_open,
	.ready = roots_ready,
	.start = roots_start,
	.tick = roots_tick,
	.drain = roots_drain,
	.close = roots_close,
};
