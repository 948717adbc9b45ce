#include "analysis/roots/roots.h"

#include <string.h>

#include "analysis/roots/graph.h"

#define LEAST_INSTANTS 20
#define BRIEF_NS 100000000
#define LEAST_BUSY 0.02 /* to be kept at all */
#define MOST_SHARE 0.6	/* of the time, for a text to stand for all of it */

/* The roots that are one bottleneck. */
struct candidate {
	uint16_t first;	  /* of its activities */
	uint32_t counted; /* 1 + the last instant in `busy` */
	double busy;	  /* this and the next count instants */
	double queued;
	double *queues; /* by activity and depth; NULL unless it is kept */
};

struct tallies {
	const struct root_evidence *evidence;
	VEC(struct candidate) candidates;
	uint16_t *candidate_of; /* this and the next are by activity */
	double *behind;
};

static void find_candidates(struct tallies *self)
{
	const struct activity *all = self->evidence->activities.at;

	for (size_t i = 0; i < self->evidence->activities.len; i++) {
		size_t found = 0;

		while (found < self->candidates.len &&
		       activity_compare_roots(&all[i], &all[self->candidates.at[found].first]))
			found++;
		if (found == self->candidates.len)
			vec_push(&self->candidates)->first = (uint16_t)i;
		self->candidate_of[i] = (uint16_t)found;
	}
}

static void count_root(void *context, struct behind behind)
{
	struct tallies *self = context;
	struct candidate *candidate = &self->candidates.at[self->candidate_of[behind.root]];

	candidate->busy += candidate->counted <= behind.instant;
	candidate->counted = behind.instant + 1;
	candidate->queued++;
	self->behind[behind.root]++;
}

static void count_queue(void *context, struct behind behind)
{
	const struct tallies *self = context;
	double *queues = self->candidates.at[self->candidate_of[behind.root]].queues;
	int depth = behind.depth < MOST_DEPTH ? behind.depth : MOST_DEPTH;

	if (queues)
		queues[behind.activity * MOST_DEPTH + depth - 1]++;
}

enum text_field {
	COMM,
	SYSCALL,
	PATH,
	LOCK
};

static const char *text_of(const struct activity *activity, enum text_field field)
{
	const char *const texts[] = { activity->comm, activity->syscall, activity->path,
				      activity->lock };

	return texts[field] ?: "";
}

/* The text behind which a candidate had more than `least` of its time, or NULL. */
static const char *leading_text(const struct tallies *self, size_t candidate, enum text_field field,
				double least)
{
	const struct activity *all = self->evidence->activities.at;
	size_t count = self->evidence->activities.len;
	const char *leader = "";
	double lead = 0, alike = 0;

	for (size_t i = 0; i < count; i++) {
		const char *text = text_of(&all[i], field);

		if (self->candidate_of[i] != candidate || !*text)
			continue;
		lead += strcmp(text, leader) ? -self->behind[i] : self->behind[i];
		leader = lead < 0 ? text : leader;
		lead = fabs(lead);
	}
	for (size_t i = 0; i < count; i++)
		if (self->candidate_of[i] == candidate && !strcmp(text_of(&all[i], field), leader))
			alike += self->behind[i];
	return *leader && alike > least ? leader : NULL;
}

/* All of a candidate's time, but for that behind a running thread whose call no sample showed. */
static double sampled_time(const struct tallies *self, size_t candidate)
{
	double time = 0;

	for (size_t i = 0; i < self->evidence->activities.len; i++)
		if (self->candidate_of[i] == candidate &&
		    !self->evidence->activities.at[i].is_unsampled)
			time += self->behind[i];
	return time;
}

static struct activity describe_root(const struct tallies *self, size_t index)
{
	const struct candidate *candidate = &self->candidates.at[index];
	const struct activity *first = &self->evidence->activities.at[candidate->first];
	double least = MOST_SHARE * candidate->queued;
	const char *comm = leading_text(self, index, COMM, least);
	struct activity root = { .reason = first->reason,
				 .path = xstrdup_or_null(leading_text(self, index, PATH, least)),
				 .lock = xstrdup_or_null(leading_text(self, index, LOCK, least)) };

	snprintf(root.syscall, sizeof(root.syscall), "%s",
		 leading_text(self, index, SYSCALL, MOST_SHARE * sampled_time(self, index)) ?: "");
	if (comm) {
		snprintf(root.comm, sizeof(root.comm), "%s", comm);
	} else {
		comm = leading_text(self, index, COMM, -1) ?: "";
		snprintf(root.comm, sizeof(root.comm), "%.*s%s", (int)comm_stem_length(comm), comm,
			 comm[comm_stem_length(comm)] ? "*" : "");
	}
	return root;
}

static struct bottleneck describe(const struct tallies *self, size_t index, double instants,
				  double duration_ns)
{
	const struct candidate *candidate = &self->candidates.at[index];
	double each_ns = duration_ns / instants;
	struct bottleneck bottleneck = { describe_root(self, index), candidate->busy / instants,
					 candidate->queued * each_ns };

	for (size_t i = 0; i < self->evidence->activities.len * MOST_DEPTH; i++)
		if (candidate->queues[i])
			bottleneck_add_queue(
				&bottleneck,
				&(struct queue){ self->evidence->activities.at[i / MOST_DEPTH],
						 (int)(i % MOST_DEPTH) + 1,
						 candidate->queues[i] * each_ns });
	return bottleneck;
}

void add_bottlenecks(const struct evidence *evidence, struct result *result)
{
	const struct root_evidence *roots = &evidence->roots;
	double instants = roots->instants -
			  fmax(0, fmin(roots->instants, roots->lost_end) - roots->lost_first);
	AUTO_FREE uint16_t *candidate_of = xcalloc(roots->activities.len, sizeof(*candidate_of));
	AUTO_FREE double *behind = xcalloc(roots->activities.len, sizeof(*behind));
	struct tallies self = { roots, .candidate_of = candidate_of, .behind = behind };

	/* A brief trace has no bottleneck to speak of. A long one with few instants may have. */
	result->bottlenecks.followed =
		instants >= LEAST_INSTANTS || !roots->spans.len || evidence->duration_ns < BRIEF_NS;
	if (instants < LEAST_INSTANTS)
		return;
	find_candidates(&self);
	graph_walk(roots, count_root, &self);
	vec_each(candidate, &self.candidates)
		if (candidate->busy >= LEAST_BUSY * instants)
			candidate->queues =
				xcalloc(roots->activities.len * MOST_DEPTH, sizeof(double));
	graph_walk(roots, count_queue, &self);
	for (size_t i = 0; i < self.candidates.len; i++) {
		if (self.candidates.at[i].queues)
			*vec_push(&result->bottlenecks.list) =
				describe(&self, i, instants, (double)evidence->duration_ns);
		free(self.candidates.at[i].queues);
	}
	vec_free(&self.candidates);
	bottlenecks_rank(&result->bottlenecks);
}
