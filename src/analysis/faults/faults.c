#include "analysis/faults/faults.h"

#include <string.h>

#include "analysis/faults/counts.h"
#include "analysis/merge_threads.h"
#include "analysis/stats.h"

static double count_at(const struct division *self, uint64_t site, bool major)
{
	const struct site *known = known_site(self, site, major);

	return known ? (double)known->row.count : 0;
}

/*
 * The share of a sample or a sleep at this site that belongs to its major faults, or NAN if it
 * belongs to no site. A fault is not known to be major until it ends, so `reads` must tell.
 */
static double major_share(const struct division *self, uint64_t site, bool reads)
{
	double minor = count_at(self, site, false), major = count_at(self, site, true);

	if (!(site & SITE_KNOWN) || (!minor && !major && !reads))
		return NAN;
	return major && (reads || site & SITE_RETRIED) ? 1 : major / fmax(1, minor + major);
}

static struct site *owner_of(struct division *self, uint64_t site, double major_share, bool major)
{
	return isnan(major_share)
		       ? &self->unsited
		       : site_of(self, site & SITE_FILE, fault_kind_of(site, major), major);
}

static bool starts_reading(const char *function)
{
	return function && (strstr(function, "page_cache_") || strstr(function, "readahead") ||
			    strstr(function, "swap_read") || strstr(function, "schedule"));
}

static bool passes(const struct stack_list *list, const struct stack *stack,
		   const char *part_of_name)
{
	for (uint32_t i = 0; i < stack->depth; i++)
		if (strstr(list->functions.at[stack->frames[i]] ?: "", part_of_name))
			return true;
	return false;
}

/*
 * For a sample of a fault without a file: the share that is of a page that was present. The
 * kernel's account tells that only from when it has read the page table until its handler returns.
 */
static double present_share(const struct division *self, const struct stack_list *list,
			    const struct stack *stack)
{
	uint64_t site = stack->fault_site;

	if (site & SITE_FILE || (!(site & SITE_UNSURE) && passes(list, stack, "__handle_mm_fault")))
		return !!(site & SITE_PRESENT);
	if (passes(list, stack, "anonymous_page"))
		return 0;

	double present = count_at(self, site | SITE_PRESENT, false);

	return present / fmax(1, present + count_at(self, site & ~SITE_PRESENT, false));
}

static void add_sample(struct division *self, uint64_t site, bool reads, enum part part,
		       double weight)
{
	double share = major_share(self, site, reads);

	for (int major = 0; major < 2; major++) {
		double own = weight * (major ? or_zero(share) : 1 - or_zero(share));

		if (own > 0)
			owner_of(self, site, share, major)->in_part[part] += own;
	}
}

/* Returns how many samples there were. */
static double divide_samples(struct division *self, const struct stack_list *list, double unit)
{
	AUTO_FREE enum frame_role *roles = frame_roles(list);
	AUTO_FREE enum part *parts = frame_parts(list);
	double all = 0;

	vec_each(stack, &list->stacks) {
		if (!is_in_fault(stack, roles))
			continue;

		bool reads = false;

		for (uint32_t i = 0; i < stack->depth; i++)
			reads |= starts_reading(list->functions.at[stack->frames[i]]);

		double present = present_share(self, list, stack), weight = stack->weight * unit;
		enum part part = stack_part(stack, roles, parts);

		add_sample(self, stack->fault_site | SITE_PRESENT, reads, part, weight * present);
		add_sample(self, stack->fault_site & ~SITE_PRESENT, reads, part,
			   weight * (1 - present));
		all += stack->weight * unit;
	}
	return all;
}

/* Our program on a switch runs with interrupts off, so its samples seem the scheduler's. */
static double take_out_switches(struct division *self, const struct context *context)
{
	double all = 0;

	vec_each(site, &self->sites) {
		double *samples = &site->in_part[PART_SCHEDULER];

		if (!site->row.major || !*samples || !context->fault_switches)
			continue;

		double switches =
			context->fault_switches * (double)site->row.count / self->evidence->major;
		double ours = fmin(*samples, switches * context->calibration->switches.added_ns /
						     context->budget.sample_ns);

		*samples -= ours;
		all += ours;
	}
	return all;
}

/* So does that on faults, which ran for some sites far more than for others. */
static double take_out_sampling(struct division *self, const struct context *context)
{
	double slowed = 0, all = 0;

	vec_each(site, &self->sites)
		slowed += site->slowed;
	vec_each(site, &self->sites) {
		double *samples = &site->in_part[PART_MEMORY];

		if (!site->slowed || !*samples)
			continue;

		double ours = fmin(*samples, self->evidence->ours_ns * site->slowed / slowed /
						     context->budget.sample_ns);

		*samples -= ours;
		all += ours;
	}
	return all;
}

/* Each reason's total is exact, and the sampled sleeps of that reason share it out. */
static void divide_sleeps(struct division *self, const struct sleep_evidence *sleeps,
			  const struct waits *outside)
{
	double sampled_ns[REASON_COUNT] = { 0 };

	vec_each(sum, &sleeps->sums)
		sampled_ns[sum->reason] +=
			sum->row == ROW_OUTSIDE ? sum->certain_ns + sum->drawn_ns : 0;
	vec_each(sum, &sleeps->sums) {
		if (sum->row != ROW_OUTSIDE || !sum->fault_site)
			continue;

		struct wait_part whole = waits_find(outside, sum->reason);
		double scale = whole.sum_ns / fmax(1, sampled_ns[sum->reason]);
		double share = major_share(self, sum->fault_site, true);
		struct waits *waits = &owner_of(self, sum->fault_site, share, share > 0)->row.waits;
		struct wait_part *part = waits_entry(waits, sum->reason);
		struct waker waker = sum->waker;

		waker.pid = 0;
		waker.sum_ns = scale * (sum->certain_ns + sum->drawn_ns);
		part->sum_ns += waker.sum_ns;
		part->ci95_ns = hypot(part->ci95_ns, scale * Z95 * sqrt(sum->drawn_variance));
		if (sum->has_waker)
			*vec_push(&part->wakers) = waker;
	}
}

static void share_unsited(struct division *self)
{
	double count = 0, samples = 0;

	vec_each(site, &self->sites)
		count += (double)site->row.count;
	for_each_part(part)
		samples += self->unsited.in_part[part];
	if (!count && (samples || self->unsited.row.waits.parts.len))
		site_of(self, 0, FAULT_OTHER, false);
	vec_each(site, &self->sites) {
		double share =
			count ? (double)site->row.count / count : 1. / (double)self->sites.len;

		for_each_part(part)
			site->in_part[part] += share * self->unsited.in_part[part];
		vec_each(part, &self->unsited.row.waits.parts)
			waits_entry(&site->row.waits, part->reason)->sum_ns += share * part->sum_ns;
	}
	waits_free(&self->unsited.row.waits);
}

/* Each of `all` samples stands for an equal share of `cpu_ns`. */
static void set_cpu_time(struct site *site, const struct context *context, double cpu_ns,
			 double all)
{
	struct fault_row *row = &site->row;
	double samples = 0, count = (double)row->count;

	for_each_part(part)
		samples += site->in_part[part];
	row->cpu_ns = cpu_ns * (all ? samples / all : 0);
	row->cpu_ci95_ns = isnan(cpu_ns) ? NAN : Z95 * sampled_ns(context, samples).error;
	for_each_part(part) {
		if (samples < SAMPLES_TO_SPLIT || isnan(cpu_ns))
			break;

		double ns = row->cpu_ns * site->in_part[part] / samples;
		double ci95_ns = Z95 * sampled_ns(context, site->in_part[part]).error;

		*vec_push(&row->parts) = (struct part_time){ part, ns, count ? ns / count : NAN,
							     count ? ci95_ns / count : NAN };
	}
}

void add_faults(const struct evidence *evidence, const struct context *context,
		struct result *result)
{
	CLEANUP(division_free) struct division self = division_begin(&evidence->faults);

	divide_counts(&self, evidence);

	double samples = divide_samples(&self, &evidence->samples.list, context->target->unit);

	self.unsited.in_part[PART_MEMORY] += context->target->fault_exits;
	samples += context->target->fault_exits;
	samples -= take_out_switches(&self, context);
	divide_sleeps(&self, &evidence->sleeps, &result->threads.outside);
	share_unsited(&self);
	samples -= take_out_sampling(&self, context);
	result->faults.counted = true;
	vec_each(site, &self.sites) {
		struct fault_row *row = &site->row;

		set_cpu_time(site, context, result->cpu_ns[CPU_FAULTS], samples);
		row->waits.has_parts = result->threads.outside.has_parts;
		row->wait_ns = row->waits.has_parts ? 0 : NAN;
		vec_each(part, &row->waits.parts)
			row->wait_ns += part->sum_ns;
		if (row->count || fault_time_ns(row) >= 1)
			*vec_push(&result->faults.rows) = *row;
		else
			fault_row_free(row);
	}
	faults_rank(&result->faults, LISTED_FAULT_ROWS);
}
