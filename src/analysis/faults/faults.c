#include "analysis/faults/faults.h"

#include <string.h>

#include "analysis/merge_threads.h"
#include "analysis/place.h"
#include "analysis/stats.h"

/* Less may be an artefact: a sample can find the kernel's account of a fault half written. */
#define LEAST_GUESSED_SHARE 0.02
#define LEAST_GUESSED_SAMPLES 3

#define MOST_CHEAPER 16 /* times; as when a call maps the page of zeros */

/* What the evidence has of one kind of fault on one file. */
struct site {
	struct fault_row row;
	double sampled; /* the count, before it is fitted to the exact total */
	double squares;
	double guessed; /* for one that was not sampled: its share of the samples of CPU time */
	double timer_samples;
	double in_part[PART_COUNT]; /* samples of CPU time */
};

struct division {
	const struct fault_evidence *evidence;
	VEC(struct site) sites;
	uint32_t *indices;   /* by file, kind and being major: 1 + its place in `sites`, or 0 */
	struct site unsited; /* its time is shared out by the counts */
};

static int compare_files(const void *id, const void *file)
{
	return COMPARE(*(const uint64_t *)id, ((const struct fault_file *)file)->id);
}

/* The two places after the evidence's files are for no file, and for any that it lacks. */
static size_t file_index(const struct fault_evidence *evidence, uint64_t id)
{
	const struct fault_file *file =
		id > OTHER_FILES && evidence->files.len
			? bsearch(&id, evidence->files.at, evidence->files.len, sizeof(*file),
				  compare_files)
			: NULL;

	return file && file->path ? (size_t)(file - evidence->files.at)
				  : evidence->files.len + !!id;
}

static uint32_t *index_of(const struct division *self, uint64_t id, enum fault_kind kind,
			  bool major)
{
	return &self->indices[(file_index(self->evidence, id) * FAULT_KIND_COUNT + kind) * 2 +
			      major];
}

/* The pointer holds until the next site is added. */
static struct site *site_of(struct division *self, uint64_t id, enum fault_kind kind, bool major)
{
	size_t file = file_index(self->evidence, id), files = self->evidence->files.len;
	uint32_t *index = index_of(self, id, kind, major);

	if (!*index) {
		vec_push(&self->sites)->row = (struct fault_row){
			kind,
			major,
			{ .other = file > files,
			  .path = file < files ? xstrdup(self->evidence->files.at[file].path)
					       : NULL },
			.waits.calls = NAN
		};
		*index = (uint32_t)self->sites.len;
	}
	return &self->sites.at[*index - 1];
}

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
				site->squares +=
					fmax(0, samples->squares[major] - samples->count[major]);
			}
		}
	}
}

static bool is_in_fault(const struct stack *stack, const enum frame_role *roles)
{
	return !(stack->flags & STACK_IN_WINDOW) &&
	       place_stack(stack, roles, SHAPE_PLAIN).part == CPU_FAULTS;
}

static bool was_sampled(const struct division *self, uint64_t site, bool major)
{
	uint32_t index = *index_of(self, site & SITE_FILE, fault_kind_of(site, major), major);

	return index && self->sites.at[index - 1].sampled > 0;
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

static double count_at(const struct division *self, uint64_t site, bool major)
{
	uint32_t index = *index_of(self, site & SITE_FILE, fault_kind_of(site, major), major);

	return index ? (double)self->sites.at[index - 1].row.count : 0;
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

/* Until the kernel has read the page table, a fault without a file is taken for the commoner kind.
 */
static uint64_t likely_site(const struct division *self, uint64_t site)
{
	return site & SITE_UNSURE && count_at(self, site | SITE_PRESENT, false) >
					     count_at(self, site, false)
		       ? site | SITE_PRESENT
		       : site;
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

		uint64_t site = likely_site(self, stack->fault_site);
		double share = major_share(self, site, reads);

		for (int major = 0; major < 2; major++) {
			double part = major ? or_zero(share) : 1 - or_zero(share);

			if (part > 0)
				owner_of(self, site, share, major)
					->in_part[stack_part(stack, roles, parts)] +=
					part * stack->weight * unit;
		}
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
	const struct fault_evidence *faults = &evidence->faults;
	AUTO_FREE uint32_t *indices =
		xcalloc((faults->files.len + 2) * FAULT_KIND_COUNT * 2, sizeof(*indices));
	struct division self = { faults, .indices = indices };

	add_sampled(&self);

	struct estimate minor = evidence->windows.present ? estimate_minor(&self, evidence)
							  : (struct estimate){ faults->minor };

	guess_unsampled(&self, &evidence->samples.list, or_zero(minor.value));
	divide_count(&self, false, minor);
	divide_count(&self, true, (struct estimate){ faults->major });

	double samples = divide_samples(&self, &evidence->samples.list, context->target->unit);

	samples -= take_out_switches(&self, context);
	divide_sleeps(&self, &evidence->sleeps, &result->threads.outside);
	share_unsited(&self);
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
	vec_free(&self.sites);
	faults_rank(&result->faults, LISTED_FAULT_ROWS);
}
