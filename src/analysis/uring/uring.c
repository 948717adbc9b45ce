/*
 * The CPU time of requests. It is spent in three contexts: inside io_uring_enter, in task work
 * outside any call, and in io_uring's own threads. Each context's total is known, and its samples
 * divide it among the rows.
 *
 * A sample goes to one row if the programs knew which request the thread was working on. Otherwise
 * its stack narrows the choice: the opcode's handler, if that is on it, and whether the request
 * must have left the inline path. The sample is then shared among the rows that fit, by their
 * counts.
 */
#include "analysis/uring/uring.h"

#include <fnmatch.h>
#include <string.h>

#include "analysis/latency.h"
#include "analysis/place.h"
#include "analysis/stats.h"
#include "model/opcodes.h"
#include "model/request.h"

#define SAMPLES_TO_SHARE 12

enum context_kind {
	IN_ENTER,
	IN_TASK_WORK,
	IN_THREADS,
	CONTEXT_COUNT
};

/* What a frame shows. */
enum ring_sign {
	SIGN_RING = 1 << 0,
	SIGN_HANDLER = 1 << 1,
	SIGN_SUBMITS = 1 << 2,
	SIGN_WORKS = 1 << 3, /* on any request, rather than looking or waiting for one */
	SIGN_SQPOLL = 1 << 4,
	SIGN_DEFERRED = 1 << 5,
};

static const struct {
	unsigned int signs;
	const char *const *patterns;
} sign_rules[] = {
	{ SIGN_SUBMITS | SIGN_WORKS, NAMES("io_submit_sqe*") },
	{ SIGN_WORKS, NAMES("io_req_*", "io_poll_*", "io_do_iopoll", "io_submit_flush_completions",
			    "io_free_batch_list", "io_issue_sqe") },
	{ SIGN_SQPOLL, NAMES("io_sq_thread") },
};

/* Which of a row's requests a sample can be of. */
enum among {
	AMONG_ALL,
	AMONG_DETOURED,
	AMONG_OFFLOADED
};

struct cost {
	double samples;
	double fixed_ns;
	double part_ns[PART_COUNT];
	double guessed_ns; /* of both, what other rows could have had instead */
};

/* The samples that could be of several rows. */
struct shared_cost {
	const char *handler; /* NULL for any opcode */
	enum among among;
	struct cost cost;
};

struct sharing {
	const struct evidence *evidence;
	enum frame_role *roles;
	enum part *parts;
	unsigned int *signs; /* of each function */
	struct cost *costs;  /* one for each tally */
	VEC(struct shared_cost) shared_costs;
	double samples[CONTEXT_COUNT];
	double sample_ns[CONTEXT_COUNT];
};

/* What a stack shows of io_uring. */
struct ring_stack {
	enum context_kind context_kind; /* CONTEXT_COUNT if it is not */
	unsigned int signs;
	const char *handler;
};

void ring_calls_add(struct ring_calls *ring, const struct row *row)
{
	vec_each(error, &row->errnos)
		ring->refused |=
			!strcmp(row->syscall, "io_uring_setup") && !strcmp(error->name, "EPERM");
	if (strcmp(row->syscall, RING_CALL) != 0)
		return;
	ring->calls += fmax(1, (double)row->calls);
	ring->cpu_ns += or_zero(cpu_time_ns(row->sum_ns));
	ring->fixed_ns += or_zero(overhead_ns(row->sum_ns));
	ring->ci95_ns += or_zero(row->ci95_ns[COL_TOTAL]) * (double)row->calls;
}

static unsigned int signs_of(const char *function, enum frame_role role, enum part part)
{
	char whole[FUNCTION_STEM_SIZE];
	const char *stem = function_stem(function ?: "", whole);
	unsigned int signs = (part == PART_IO_URING ? SIGN_RING : 0) |
			     (role == ROLE_DEFERRED ? SIGN_DEFERRED : 0);

	for (size_t i = 0; i < ARRAY_SIZE(sign_rules); i++)
		for (const char *const *pattern = sign_rules[i].patterns; *pattern; pattern++)
			signs |= fnmatch(*pattern, stem, 0) ? 0 : sign_rules[i].signs;
	return issues_requests(stem) ? signs | SIGN_HANDLER | SIGN_WORKS : signs;
}

static struct ring_stack classify(const struct sharing *self, const struct stack *stack)
{
	const struct tally *call = evidence_tally(self->evidence, stack->row);
	struct place place = place_stack(stack, self->roles, call_shape(self->evidence, call));
	struct ring_stack seen = { CONTEXT_COUNT };

	for (const uint32_t *frame = stack->frames; frame < stack->frames + stack->depth; frame++) {
		seen.signs |= self->signs[*frame];
		if (self->signs[*frame] & SIGN_HANDLER)
			seen.handler = self->evidence->samples.list.functions.at[*frame];
	}
	if (place.part == CPU_IO_WORKERS)
		seen.context_kind = IN_THREADS;
	else if (place.part == CPU_OTHER && seen.signs & SIGN_RING && seen.signs & SIGN_DEFERRED)
		seen.context_kind = IN_TASK_WORK;
	else if (place.part == CPU_SYSCALLS && place.column >= COL_OP && call &&
		 !strcmp(call->syscall, RING_CALL))
		seen.context_kind = IN_ENTER;
	return seen;
}

static struct cost *shared_cost_for(struct sharing *self, const char *handler, enum among among)
{
	vec_each(shared, &self->shared_costs)
		if (shared->handler == handler && shared->among == among)
			return &shared->cost;
	*vec_push(&self->shared_costs) = (struct shared_cost){ handler, among };
	return &self->shared_costs.at[self->shared_costs.len - 1].cost;
}

/*
 * Where a sample's cost goes. For a submitter the programs name its latest request, but it may be
 * issuing an earlier link or a retry. So that is believed only if the handler on the stack is that
 * request's.
 */
static struct cost *cost_for(struct sharing *self, const struct stack *stack,
			     struct ring_stack seen)
{
	const struct tally *named = evidence_tally(self->evidence, stack->request);
	bool on_worker = seen.context_kind == IN_THREADS && !(seen.signs & SIGN_SQPOLL);

	if (named && named->is_request &&
	    (seen.handler ? (on_worker || seen.signs & SIGN_SUBMITS) &&
				    opcode_is_issued_by(named->syscall, seen.handler)
			  : on_worker))
		return &self->costs[named - self->evidence->tallies.at];
	return shared_cost_for(self, seen.handler,
			       on_worker				      ? AMONG_OFFLOADED
			       : seen.handler && !(seen.signs & SIGN_SUBMITS) ? AMONG_DETOURED
									      : AMONG_ALL);
}

static void add_stack(struct sharing *self, const struct stack *stack, double samples,
		      struct uring *uring)
{
	struct ring_stack seen = classify(self, stack);

	if (seen.context_kind == CONTEXT_COUNT)
		return;
	enum part part = stack_part(stack, self->roles, self->parts);
	struct cost *cost = cost_for(self, stack, seen);
	double ns = samples * self->sample_ns[seen.context_kind];
	bool works = seen.signs & SIGN_WORKS;

	cost->samples += samples;
	if (seen.context_kind == IN_ENTER && !works && part != PART_SCHEDULER)
		cost->fixed_ns += ns;
	else
		cost->part_ns[part] += ns;
	uring->sqpoll_ns += seen.signs & SIGN_SQPOLL ? ns : 0;
	uring->spinning_ns += seen.signs & SIGN_SQPOLL && !works ? ns : 0;
}

static double events_among(const struct tally *tally, const char *handler, enum among among)
{
	const struct request_routes *counts = &tally->requests;

	if (!tally->is_request || (handler && !opcode_is_issued_by(tally->syscall, handler)))
		return 0;
	if (among == AMONG_ALL)
		return (double)tally->calls + (double)counts->multishot;
	return (double)(among == AMONG_OFFLOADED
				? counts->offloaded
				: counts->polled + counts->offloaded + counts->multishot);
}

static double cost_ns(const struct cost *cost)
{
	double ns = cost->fixed_ns;

	for_each_part(part)
		ns += cost->part_ns[part];
	return ns;
}

/* Divides a shared cost among the rows that fit, by their counts. Returns false if none does. */
static bool divide_cost(struct sharing *self, const struct cost *shared, const char *handler,
			enum among among)
{
	const tally_list *tallies = &self->evidence->tallies;
	double all = 0;

	vec_each(tally, tallies)
		all += events_among(tally, handler, among);
	for (size_t i = 0; all && i < tallies->len; i++) {
		double share = events_among(&tallies->at[i], handler, among) / all;
		struct cost *cost = &self->costs[i];

		cost->samples += share * shared->samples;
		cost->fixed_ns += share * shared->fixed_ns;
		for_each_part(part)
			cost->part_ns[part] += share * shared->part_ns[part];
		cost->guessed_ns += share * (1 - share) * cost_ns(shared);
	}
	return all;
}

/* Gives each row its cost. Returns the relative error that all rows share. */
static double share_out(struct sharing *self, const struct context *context,
			const struct ring_calls *ring, struct result *result)
{
	const struct stack_list *list = &self->evidence->samples.list;
	double unit = context->target->unit, *samples = self->samples;

	for (size_t i = 0; i < list->functions.len; i++)
		self->signs[i] = signs_of(list->functions.at[i], self->roles[i], self->parts[i]);
	vec_each(stack, &list->stacks) {
		enum context_kind context_kind = classify(self, stack).context_kind;

		if (context_kind != CONTEXT_COUNT)
			samples[context_kind] += stack->weight * unit;
	}
	double context_ns[CONTEXT_COUNT] = {
		[IN_ENTER] = fmax(0, ring->cpu_ns - ring->fixed_ns),
		[IN_TASK_WORK] = fmin(or_zero(sampled_ns(context, samples[IN_TASK_WORK]).value),
				      or_zero(result->cpu_ns[CPU_OTHER])),
		[IN_THREADS] = or_zero(result->cpu_ns[CPU_IO_WORKERS]),
	};

	for (enum context_kind context_kind = 0; context_kind < CONTEXT_COUNT; context_kind++)
		self->sample_ns[context_kind] =
			samples[context_kind] ? context_ns[context_kind] / samples[context_kind]
					      : 0;
	vec_each(stack, &list->stacks)
		add_stack(self, stack, stack->weight * unit, &result->uring);

	struct cost *rest = shared_cost_for(self, NULL, AMONG_ALL);

	rest->fixed_ns += ring->fixed_ns;
	rest->part_ns[PART_OTHER] += samples[IN_ENTER] ? 0 : context_ns[IN_ENTER];
	vec_each(shared, &self->shared_costs)
		if (!divide_cost(self, &shared->cost, shared->handler, shared->among) &&
		    !divide_cost(self, &shared->cost, shared->handler, AMONG_ALL))
			divide_cost(self, &shared->cost, NULL, AMONG_ALL);
	result->uring.task_work_ns = context_ns[IN_TASK_WORK];

	double outside_ns = context_ns[IN_TASK_WORK] + context_ns[IN_THREADS];
	double outside_error_ns =
		or_zero(sampled_ns(context, samples[IN_TASK_WORK] + samples[IN_THREADS]).error);

	return hypot(ring->ci95_ns / Z95,
		     hypot(outside_error_ns, outside_ns * context->budget.scale.error)) /
	       fmax(1, ring->cpu_ns + outside_ns);
}

static void store_cost(const struct cost *cost, double all_samples, double doubt,
		       struct request_row *row)
{
	double ns = cost_ns(cost), calls = (double)row->requests;
	double chance = cost->samples > 0
				? sqrt(fmax(0, 1 - cost->samples / all_samples) / cost->samples)
				: 0;
	double relative = Z95 * hypot(hypot(doubt, chance), cost->guessed_ns / fmax(1, ns) / Z95);

	row->enter_sum_ns = cost->fixed_ns;
	row->cpu_sum_ns = ns;
	row->cpu_mean_ns = calls ? ns / calls : NAN;
	row->cpu_ci95_ns = relative * row->cpu_mean_ns;
	if (cost->samples < SAMPLES_TO_SHARE)
		return;
	for_each_part(part) {
		double part_ns = cost->part_ns[part], mean_ns = calls ? part_ns / calls : NAN;
		double error =
			sampled_share(cost->samples * part_ns / fmax(1, ns), cost->samples).error;

		*vec_push(&row->op_parts) =
			(struct part_time){ part, part_ns, mean_ns,
					    hypot(relative * mean_ns,
						  Z95 * error * row->cpu_mean_ns) };
	}
}

static bool has_events(const struct tally *tally)
{
	return tally->is_request &&
	       (tally->calls || tally->errors || tally->latencies.len ||
		(tally->bytes && opcode_facts(tally->syscall)->flags & MOVES_BYTES) ||
		events_among(tally, NULL, AMONG_DETOURED));
}

/* The requests that do the work of a call that -e names go with it, and the rest with RING_CALL. */
static bool is_shown(const text_list *only_calls, const char *opcode)
{
	vec_each(call, only_calls)
		if (!strcmp(work_name(*call, false), work_name(opcode, true)))
			return !calls_are_excluded(only_calls);
	return call_is_shown(only_calls, RING_CALL);
}

/*
 * Whether the rows get CPU times. With too few samples they do not, except for a single row that
 * stayed inside io_uring_enter, whose time the clock knows.
 */
static bool knows_cost(const struct sharing *self, const struct ring_calls *ring,
		       const struct result *result)
{
	size_t rows = 0;
	double detoured = 0;

	vec_each(tally, &self->evidence->tallies) {
		rows += has_events(tally);
		detoured += events_among(tally, NULL, AMONG_DETOURED);
	}
	if (self->samples[IN_ENTER] + self->samples[IN_TASK_WORK] + self->samples[IN_THREADS] >=
		    SAMPLES_TO_SHARE &&
	    !isnan(result->cpu_ns[CPU_IO_WORKERS]))
		return true;
	return rows == 1 && !detoured && ring->cpu_ns > 0 && !self->samples[IN_THREADS] &&
	       self->evidence->samples.period_ns > 0;
}

static struct request_row counted_row(const struct tally *tally)
{
	struct request_row row = request_blank(tally->syscall);

	group_copy(&row.group, &tally->group);
	row.requests = tally->calls;
	row.requests_ci95 = Z95 * tally->calls_error * (double)tally->calls;
	row.routes = tally->requests;
	row.has_bytes = opcode_facts(row.opcode)->flags & MOVES_BYTES;
	row.bytes = row.has_bytes ? tally->bytes : 0;
	row.errors = tally->errors;
	row.errnos = tally_errnos(tally);
	estimate_latency(tally, (struct latency_correction){ 0 }, NAN, &row.latency);
	return row;
}

static void add_rows(const struct evidence *evidence, const struct context *context,
		     const struct ring_calls *ring, struct result *result)
{
	const struct stack_list *list = &evidence->samples.list;
	AUTO_FREE enum frame_role *roles = frame_roles(list);
	AUTO_FREE enum part *parts = frame_parts(list);
	AUTO_FREE unsigned int *signs = xcalloc(list->functions.len, sizeof(*signs));
	AUTO_FREE struct cost *costs = xcalloc(evidence->tallies.len, sizeof(*costs));
	struct sharing self = { evidence, roles, parts, signs, costs };
	double doubt = share_out(&self, context, ring, result);
	bool known = knows_cost(&self, ring, result);

	vec_each(tally, &evidence->tallies) {
		if (!has_events(tally) || !is_shown(&evidence->only_calls, tally->syscall))
			continue;
		struct request_row *row = vec_push(&result->uring.rows);

		*row = counted_row(tally);
		if (known)
			store_cost(&costs[tally - evidence->tallies.at],
				   self.samples[IN_ENTER] + self.samples[IN_TASK_WORK] +
					   self.samples[IN_THREADS],
				   doubt, row);
		if (tally->group.other)
			note_add(&result->notes, NOTE_TABLE_FULL, NULL, 0);
		request_rank(row);
	}
	vec_free(&self.shared_costs);
}

void add_requests(const struct evidence *evidence, const struct context *context,
		  const struct ring_calls *ring, struct result *result)
{
	bool uses_rings = ring->calls || result->cpu_ns[CPU_IO_WORKERS] > 0, has_rows = false;

	result->uring.counted =
		evidence->uring == URING_COUNTED || evidence->uring == URING_DISABLED;
	if (uses_rings && !result->uring.counted)
		note_add(&result->notes,
			 evidence->windows.present ? NOTE_URING_LIGHT : NOTE_URING_UNKNOWN, NULL,
			 0);
	if (ring->refused && evidence->uring == URING_DISABLED)
		note_add(&result->notes, NOTE_URING_DISABLED, NULL, 0);
	vec_each(tally, &evidence->tallies)
		has_rows |= has_events(tally);
	if (result->uring.counted && (uses_rings || has_rows))
		add_rows(evidence, context, ring, result);
}
