/*
 * The source of io_uring's requests. The programs count them in rows, which counts.c drains. This
 * file attaches them, and has the flights settled whose end no tracepoint showed: see
 * bpf/flights.h.
 */
#include "capture/source.h"

#include <errno.h>

#include "base/clock.h"
#include "system/host/facts.h"
#include "system/loader/uring_programs.h"

#define CLOSING_NS (30 * NS_PER_MS) /* for a closed ring to cancel its requests */

struct uring_state {
	struct flight *flights; /* NULL if the programs do not fit this kernel */
	key_list closing;	/* the rings that the last round found closed, with flights left */
	bool overflowed;	/* lately */
	uint64_t skips;
};

static bool uring_wanted(const struct trace_request *request)
{
	return !request->light;
}

static int uring_open(struct tracer *tracer, void *state, struct error *err)
{
	struct trace_bpf *skeleton = tracer->loader.skeleton;
	struct uring_state *self = state;

	if (!tracer->loader.follows_uring)
		return 0;
	self->flights = loader_map_array(skeleton->maps.flights);
	if (!self->flights)
		return fail_errno(err, -errno, "cannot map the kernel's table of requests");
	return loader_attach_uring(&tracer->loader, err);
}

/* A live flight that may be over, by its ring. */
struct suspect {
	__u64 ring;
	uint32_t flight;
};

static int compare_suspects(const void *a, const void *b)
{
	return COMPARE(((const struct suspect *)a)->ring, ((const struct suspect *)b)->ring);
}

static enum settle_outcome settle(const struct loader *loader, struct settle_order order)
{
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = &order, .ctx_size_in = sizeof(order));

	return bpf_prog_test_run_opts(bpf_program__fd(loader->skeleton->progs.settle_ring), &run)
		       ? SETTLE_LATER
		       : run.retval;
}

/* After an overflow any request may be over unseen, and otherwise only a quiet one. */
static void settle_flights(const struct loader *loader, struct uring_state *self, bool any)
{
	VEC(struct suspect) suspects = { 0 };
	key_list closing = { 0 };
	__u64 walked = 0;

	for (uint32_t index = 0; index < FLIGHTS; index++) {
		struct flight *flight = &self->flights[index];
		__u64 tag = __atomic_load_n(&flight->tag, __ATOMIC_ACQUIRE);

		if (!(tag & TAG_LIVE) || !(any || flight->quiet))
			continue;
		flight->suspect = tag;
		*vec_push(&suspects) = (struct suspect){ flight->ring, index };
	}
	vec_sort(&suspects, compare_suspects);
	vec_each(suspect, &suspects) {
		if (suspect->ring == walked)
			continue;
		enum settle_outcome outcome = settle(
			loader, (struct settle_order){ suspect->flight,
						       keys_have(&self->closing, suspect->ring) });

		if (outcome == SETTLED_RING)
			walked = suspect->ring;
		else if (outcome == SETTLE_LATER)
			*vec_push(&closing) = suspect->ring;
	}
	vec_free(&suspects);
	vec_free(&self->closing);
	self->closing = closing;
}

/* An overflow is announced just before its request is over, so each is looked for twice. */
static int uring_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	struct uring_status *status = &tracer->loader.skeleton->bss->uring_status;
	struct uring_state *self = state;
	bool overflows = take(&status->overflows);
	bool any = overflows || self->overflowed;

	if (any || status->quiet_requests)
		settle_flights(&tracer->loader, self, any);
	self->overflowed = overflows || (any && self->closing.len);
	return 0;
}

static void hold_rows(struct sums *sums, const struct flight *flights)
{
	sums->held.len = 0;
	for (const struct flight *flight = flights; flight < flights + FLIGHTS; flight++)
		if (flight->tag & TAG_LIVE)
			*vec_push(&sums->held) = flight->record;
}

static void uring_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct loader *loader = &tracer->loader;
	struct uring_status *status = &loader->skeleton->bss->uring_status;
	struct uring_state *self = state;

	evidence->uring = !self->flights ? URING_UNKNOWN
			  : host_read_number("/proc/sys/kernel/io_uring_disabled", 0)
				  ? URING_DISABLED
				  : URING_COUNTED;
	if (!status->submitted)
		return;
	uring_tick(tracer, self, NULL);
	if (tracer->ending && self->closing.len) {
		nanosleep(&(struct timespec){ .tv_nsec = CLOSING_NS }, NULL);
		uring_tick(tracer, self, NULL);
	}
	if (!tracer->ending && grouping_keys(evidence->by))
		hold_rows(&tracer->sums, self->flights);
	if (take(&status->unfollowed))
		note_add(&evidence->notes, NOTE_URING_UNFOLLOWED, NULL, 0);

	__u64 skips = loader_uring_skips(loader);

	if (take_unseen(&skips, &self->skips))
		note_add(&evidence->notes, NOTE_URING_SKIPPED, NULL, 0);
}

static void uring_close(struct tracer *tracer, void *state)
{
	struct uring_state *self = state;

	loader_unmap_array(tracer->loader.skeleton->maps.flights, self->flights);
	vec_free(&self->closing);
}

const struct source uring_source = {
	.state_size = sizeof(struct uring_state),
	.wanted = uring_wanted,
	.open = uring_open,
	.tick = uring_tick,
	.drain = uring_drain,
	.close = uring_close,
};
