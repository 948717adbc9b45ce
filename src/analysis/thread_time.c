#include "analysis/thread_time.h"

struct outside_time counted_outside(const struct outside_evidence *outside)
{
	return (struct outside_time){ { .row = ROW_OUTSIDE,
					.wait_ns = outside->wait_ns,
					.runq_ns = outside->runq_ns,
					.throttled_ns = outside->throttled_ns },
				      outside->lifetime_ns,
				      outside->displaced_ns };
}

static double queued_ns(const struct tally *tally)
{
	return fmax(0, fmin(tally->runq_ns, tally->wait_ns) - tally->throttled_ns);
}

/* The factor that makes the samples of rivals add up to all waits for a CPU. */
static double rivals_scale(const struct rival_evidence *samples, const tally_list *tallies,
			   const struct tally *outside)
{
	double sampled_ns = samples->nobody_ns + samples->tool_ns, all_ns = queued_ns(outside);

	vec_each(rival, &samples->rivals)
		sampled_ns += rival->sum_ns;
	vec_each(tally, tallies)
		all_ns += queued_ns(tally);
	return all_ns / fmax(1, sampled_ns);
}

static void list_rivals(const struct rival_evidence *samples, double scale, double stolen_ns,
			rival_list *rivals)
{
	vec_each(rival, &samples->rivals) {
		struct rival scaled = *rival;

		scaled.sum_ns *= scale;
		if (scaled.sum_ns >= 1)
			rivals_add(rivals, &scaled);
	}
	if (stolen_ns >= 1)
		rivals_add(rivals, &(struct rival){ HYPERVISOR, .sum_ns = stolen_ns });
	rivals_rank(rivals, LISTED_RIVALS);
}

/* Time in which the tool had a thread's CPU is the tracer's, and steal time is a wait for a CPU. */
void add_thread_time(const struct evidence *evidence, const struct sleep_index *sleeps,
		     const tally_list *tallies, struct outside_time outside,
		     struct thread_time *time)
{
	struct tally *waits = &outside.tally;
	double scale = rivals_scale(&evidence->rivals, tallies, waits);
	double tool_ns = fmin(scale * evidence->rivals.tool_outside_ns, queued_ns(waits));
	double stolen_ns = fmin(evidence->stolen_ns, evidence->on_cpu_ns);

	waits->wait_ns += stolen_ns - tool_ns;
	waits->runq_ns += stolen_ns - tool_ns;
	*time = (struct thread_time){
		true,
		{ [THREAD_TOTAL] = outside.lifetime_ns,
		  [THREAD_CPU] = evidence->on_cpu_ns - stolen_ns + outside.displaced_ns + tool_ns,
		  [THREAD_OUTSIDE] = fmax(0, waits->wait_ns) },
		.outside.calls = NAN,
	};
	vec_each(tally, tallies) {
		time->ns[THREAD_IN_CALLS] += tally->wait_ns - tally_idle_exit_ns(tally);
		time->ns[THREAD_CPU] += tally_idle_exit_ns(tally);
	}
	/* The parts are read a moment after an interval's end, and the next makes up for that. */
	if (evidence->is_interval)
		time->ns[THREAD_TOTAL] =
			time->ns[THREAD_CPU] + time->ns[THREAD_IN_CALLS] + time->ns[THREAD_OUTSIDE];
	split_reasons(sleeps, waits, &time->outside);
	list_rivals(&evidence->rivals, scale, stolen_ns, &time->rivals);
}
