#include "analysis/faults/counts.h"

#include <string.h>

#include "analysis/samples.h"
#include "analysis/stats.h"

/* Less may be an artefact: a sample can find the kernel's account of a fault half written. */
#define LEAST_GUESSED_SHARE 0.02
#define LEAST_GUESSED_SAMPLES 3

#define MOST_CHEAPER 16 /* times; as when a call maps the page of zeros */

static void add_sampled(struct division *self)
{
	vec_each(file, &self->evidence->files) {
		for_each_fault_kind(kind) {
			const struct fault_samples *samples = &file->kinds[kind];

			for (int major = 0; major < 2; major++) {
				if (samples->count[major] <= 0)
					continue;

				struct site *site = site_of(self, file->id, kind, major);

				site->sampled += samples->count[major];
				site->slowed +=
					major && samples->count[0] > 0 ? 0 : samples->slowed;
				site->squares +=
					fmax(0, samples->squares[major] - samples->count[major]);
			}
		}
	}
}

static bool was_sampled(const struct division *self, uint64_t site, bool major)
{
	const struct site *known = known_site(self, site, major);

	return known && known->sampled > 0;
}

/*
 * Faults that fell between windows show only in samples of CPU time. Such a site gets a share of
 * the count like its share of those, with an interval to match.
 */
static void guess_unsampled(struct division *self, const struct stack_list *list, double total)
{
	AUTO_FREE enum frame_role *roles = frame_roles(list);
	double samples = 0, sampled = 0;

	vec_each(site, &self->sites)
		sampled += site->row.major ? 0 : site->sampled;
	vec_each(stack, &list->stacks)
		samples += is_in_fault(stack, roles) ? stack->weight : 0;
	vec_each(stack, &list->stacks) {
		uint64_t at = stack->fault_site;

		if (!(at & SITE_KNOWN) || at & SITE_UNSURE || !is_in_fault(stack, roles) ||
		    was_sampled(self, at, false) || was_sampled(self, at, true))
			continue;

		struct site *site = site_of(self, at & SITE_FILE, fault_kind_of(at, false), false);

		site->guessed += stack->weight / samples;
		site->timer_samples += (double)stack->count;
	}
	vec_each(site, &self->sites) {
		if (site->guessed < LEAST_GUESSED_SHARE ||
		    site->timer_samples < LEAST_GUESSED_SAMPLES)
			continue;
		site->sampled = fmax(total, sampled) * site->guessed;
		site->squares = pow(site->sampled, 2);
	}
}

/* Rounding the running sum keeps the total. If that is NAN, it is the samples' own. */
static void divide_count(struct division *self, bool major, struct estimate total)
{
	double sampled = 0, squares = 0, so_far = 0;
	bool is_known = !isnan(total.value);

	vec_each(site, &self->sites) {
		sampled += site->row.major == major ? site->sampled : 0;
		squares += site->row.major == major ? site->squares : 0;
	}
	total = is_known ? total : (struct estimate){ sampled };
	if (!sampled && total.value > 0)
		sampled = site_of(self, 0, FAULT_OTHER, major)->sampled = total.value;
	vec_each(site, &self->sites) {
		if (site->row.major != major || !site->sampled)
			continue;

		double share = site->sampled / sampled, before = round(so_far);
		double variance = is_known
					  ? pow(1 - share, 2) * site->squares +
						    pow(share, 2) * fmax(0, squares - site->squares)
					  : site->squares;

		so_far += share * total.value;
		site->row.count = (uint64_t)(round(so_far) - before);
		site->row.count_ci95 =
			Z95 * hypot(sqrt(variance) * total.value / sampled, share * total.error);
	}
}

static bool is_in_calls_fault(const struct stack_list *list, const struct stack *stack)
{
	for (uint32_t i = 0; stack->flags & STACK_IN_CALL && i < stack->depth; i++)
		if (!strcmp(list->functions.at[stack->frames[i]] ?: "", "handle_mm_fault"))
			return true;
	return false;
}

/*
 * Under --light the scans know only the sum of the minor faults in calls and outside them. With no
 * gaps, the samples of faults tell the rest. Otherwise those read low, since they slow the faults
 * in their windows. A division by CPU time reads high, since a fault in a call can be far cheaper.
 * So the two are bounds.
 */
static struct estimate estimate_minor(const struct division *self, const struct evidence *evidence)
{
	const struct stack_list *list = &evidence->samples.list;
	AUTO_FREE enum frame_role *roles = frame_roles(list);
	double all = 0, inside = 0, outside = 0, sampled = 0;

	vec_each(site, &self->sites)
		sampled += site->row.major ? 0 : site->sampled;
	for (int stratum = 0; stratum < STRATA; stratum++)
		all += evidence->scan.whole[stratum].minor_faults;
	vec_each(stack, &list->stacks) {
		if (is_in_fault(stack, roles))
			outside += (double)stack->count;
		else if (!(stack->flags & STACK_IN_WINDOW) && is_in_calls_fault(list, stack))
			inside += (double)stack->count;
	}
	if (!evidence->faults.has_gaps || inside + outside < SAMPLES_TO_SPLIT)
		return (struct estimate){ NAN };

	double most = all * outside / (outside + inside);
	double least =
		fmin(most, fmax(sampled, all * outside / (outside + MOST_CHEAPER * (inside + 1))));
	double value = inside ? (least + most) / 2 : most;

	return (struct estimate){ value,
				  hypot((value - least) / Z95,
					all * sampled_share(outside, inside + outside).error) };
}

void divide_counts(struct division *self, const struct evidence *evidence)
{
	add_sampled(self);

	struct estimate minor = evidence->windows.present
					? estimate_minor(self, evidence)
					: (struct estimate){ evidence->faults.minor };

	guess_unsampled(self, &evidence->samples.list, or_zero(minor.value));
	divide_count(self, false, minor);
	divide_count(self, true, (struct estimate){ evidence->faults.major });
}
