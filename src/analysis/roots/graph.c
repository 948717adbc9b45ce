#include "analysis/roots/graph.h"

#include <fnmatch.h>
#include <string.h>

#define FREQUENT_WAKINGS 5
#define NO_ACTIVITY UINT16_MAX

/* What the walk knows of one thread. */
struct node {
	uint32_t id;
	uint32_t wakings;	      /* by the target's threads, in the whole interval */
	const struct wait_span *span; /* the last that has begun */
	uint32_t resolved;	      /* 1 + the instant for which the next three hold */
	uint16_t root;		      /* NO_ACTIVITY while that is being found */
	int depth;
	bool is_locked_out; /* some thread between it and the root waits for a lock */
};

struct edge {
	const struct wait_span *span;
	struct node *sleeper;
};

struct graph {
	const struct root_evidence *evidence;
	VEC(struct node) nodes; /* ascending by id */
	VEC(struct edge) active;
	VEC(struct node *) path;
	bool *is_background; /* for each activity */
	uint32_t instant;
	const struct wait_span *last_sample; /* that was of a root */
};

static int compare_nodes(const void *left, const void *right)
{
	return COMPARE(((const struct node *)left)->id, ((const struct node *)right)->id);
}

static int compare_starts(const void *left, const void *right)
{
	return COMPARE(((const struct wait_span *)left)->first,
		       ((const struct wait_span *)right)->first);
}

/* NULL for a thread that never waited. */
static struct node *node_of(const struct graph *self, uint32_t id)
{
	if (!self->nodes.at)
		return NULL;
	return bsearch(&(struct node){ id }, self->nodes.at, self->nodes.len, sizeof(struct node),
		       compare_nodes);
}

static void make_nodes(struct graph *self)
{
	size_t kept = 0;

	vec_each(span, &self->evidence->spans)
		*vec_push(&self->nodes) = (struct node){ span->thread, span->waker != 0 };
	vec_sort(&self->nodes, compare_nodes);
	vec_each(node, &self->nodes) {
		if (kept && self->nodes.at[kept - 1].id == node->id)
			self->nodes.at[kept - 1].wakings += node->wakings;
		else
			self->nodes.at[kept++] = *node;
	}
	self->nodes.len = kept;
}

/* The threads that a JVM keeps for itself. They wait for the program, and nothing waits for that.
 */
static bool is_runtimes_own(const char *comm)
{
	const char *const *name =
		NAMES("GC Thread#*", "G1 *", "C[12] Compiler*", "VM Thread", "VM Periodic Tas",
		      "Reference Handl", "Finalizer", "Service Thread", "Sweeper thread",
		      "Monitor Deflati", "Common-Cleaner", "Z[DWU]*", "Shenandoah *");

	while (*name && fnmatch(*name, comm, 0))
		name++;
	return *name;
}

static const struct activity *activity_at(const struct graph *self, uint16_t number)
{
	return &self->evidence->activities.at[number];
}

/* NULL while it is on a CPU, unless a sample met it. */
static const struct wait_span *present_span(const struct graph *self, const struct node *node)
{
	return node && node->span && node->span->last >= self->instant ? node->span : NULL;
}

/* Threads that hand a lock on to one another are one queue, however long. */
static bool wait_alike(const struct graph *self, const struct wait_span *a,
		       const struct wait_span *b)
{
	const struct activity *one = activity_at(self, a->activity);
	const struct activity *other = activity_at(self, b->activity);

	return !strcmp(one->syscall, other->syscall) &&
	       !comm_compare_stems(one->comm, other->comm) &&
	       !strcmp(one->lock ?: "", other->lock ?: "");
}

/*
 * The activity of the thread that ends `span`, and is in `ahead`. If it is running and no sample
 * met it, it is taken to do what the last such thread of its name did.
 */
static uint16_t root_of(struct graph *self, const struct wait_span *span,
			const struct wait_span *ahead)
{
	if (ahead && ahead->is_sample)
		self->last_sample = ahead;
	if (ahead)
		return ahead->activity;
	return self->last_sample && !comm_compare_stems(
					    activity_at(self, self->last_sample->activity)->comm,
					    activity_at(self, span->waker_activity)->comm)
		       ? self->last_sample->activity
		       : span->waker_activity;
}

/* Each waker ran later than it was woken, so there is no cycle. If lost events make one, it ends.
 */
static void resolve(struct graph *self, struct node *node)
{
	const struct wait_span *ahead = NULL;

	self->path.len = 0;
	for (;
	     (ahead = present_span(self, node)) && ahead->waker && node->resolved <= self->instant;
	     node = node_of(self, ahead->waker)) {
		node->resolved = self->instant + 1;
		node->root = NO_ACTIVITY;
		*vec_push(&self->path) = node;
	}
	while (self->path.len) {
		struct node *sleeper = self->path.at[--self->path.len];
		const struct wait_span *span = sleeper->span;
		bool is_queued = ahead && ahead->waker;

		sleeper->root = is_queued ? node->root : root_of(self, span, ahead);
		sleeper->depth = is_queued ? node->depth + !wait_alike(self, span, ahead) : 1;
		sleeper->is_locked_out = (is_queued && node->is_locked_out) ||
					 reason_is_stall(activity_at(self, span->activity)->reason);
		node = sleeper;
		ahead = span;
	}
}

/*
 * Whether a sleeper had work that the root held up. One that waits for a lock has. One that waits
 * for an event may only be a helper that is seldom needed, or a parent that waits for its child.
 */
static bool is_held_up(const struct graph *self, const struct node *node)
{
	const struct wait_span *span = node->span;
	const struct activity *own = activity_at(self, span->activity);
	const struct activity *root = activity_at(self, node->root);
	bool is_frequent = node->wakings >= FREQUENT_WAKINGS;

	if (span->is_join && !reason_is_stall(own->reason))
		return false;
	if (reason_is_stall(own->reason))
		return true;
	if (self->is_background[span->activity])
		return false;
	if (activity_is_runnable(root))
		return is_frequent && !span->is_parked;
	return (reason_is_stall(root->reason) || node->is_locked_out) &&
	       (is_frequent || !comm_compare_stems(own->comm, root->comm));
}

/* A thread that backs off wakes itself. It is taken to wait for a peer that is stalled on the disk.
 */
static const struct wait_span *likely_holder(const struct graph *self, const struct wait_span *span)
{
	const char *comm = activity_at(self, span->activity)->comm;

	vec_each(edge, &self->active) {
		const struct activity *other = activity_at(self, edge->span->activity);

		if (!edge->span->waker && other->reason == REASON_DISK &&
		    !comm_compare_stems(comm, other->comm))
			return edge->span;
	}
	return NULL;
}

static bool matters(const struct graph *self, const struct wait_span *span)
{
	enum reason reason = activity_at(self, span->activity)->reason;

	return span->waker || reason == REASON_BACKOFF || reason == REASON_DISK;
}

static void begin_span(struct graph *self, const struct wait_span *span)
{
	struct node *node = node_of(self, span->thread);

	/* A sample was only near the instant, so a wait that covers it knows better. */
	if (!node || (span->is_sample && present_span(self, node)))
		return;
	node->span = span;
	if (matters(self, span))
		*vec_push(&self->active) = (struct edge){ span, node };
}

static void end_spans(struct graph *self)
{
	size_t kept = 0;

	vec_each(edge, &self->active)
		if (edge->span == present_span(self, edge->sleeper))
			self->active.at[kept++] = *edge;
	self->active.len = kept;
}

static void visit_instant(struct graph *self, void (*visit)(void *context, struct behind behind),
			  void *context)
{
	vec_each(edge, &self->active) {
		const struct wait_span *span = edge->span, *holder = NULL;
		struct node *node = edge->sleeper;

		if (span->waker)
			resolve(self, node);
		else if (activity_at(self, span->activity)->reason == REASON_BACKOFF)
			holder = likely_holder(self, span);
		if (holder)
			visit(context, (struct behind){ self->instant, span->activity,
							holder->activity, 1 });
		else if (span->waker && node->root != NO_ACTIVITY && is_held_up(self, node))
			visit(context, (struct behind){ self->instant, span->activity, node->root,
							node->depth });
	}
}

void graph_walk(const struct root_evidence *evidence,
		void (*visit)(void *context, struct behind behind), void *context)
{
	size_t count = evidence->spans.len, next = 0;

	if (!count)
		return;

	AUTO_FREE struct wait_span *spans = xmemdup(evidence->spans.at, count * sizeof(*spans));
	AUTO_FREE bool *is_background = xcalloc(evidence->activities.len, sizeof(*is_background));
	struct graph self = { evidence, .is_background = is_background };

	for (size_t i = 0; i < evidence->activities.len; i++)
		is_background[i] = is_runtimes_own(evidence->activities.at[i].comm);
	qsort(spans, count, sizeof(*spans), compare_starts);
	make_nodes(&self);
	for (; self.instant < evidence->instants; self.instant++) {
		while (next < count && spans[next].first <= self.instant)
			begin_span(&self, &spans[next++]);
		end_spans(&self);
		if (self.instant < evidence->lost_first || self.instant >= evidence->lost_end)
			visit_instant(&self, visit, context);
	}
	vec_free(&self.nodes);
	vec_free(&self.active);
	vec_free(&self.path);
}
