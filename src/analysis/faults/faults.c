#include "analysis/faults/faults.h"

#include <string.h>

#include "analysis/merge_threads.h"
#include "analysis/place.h"
#include "analysis/stats.h"

/* What the evidence has of one kind of fault on one file. */
struct site {
	struct fault_row row;
	double sampled; /* the count, before it is fitted to the exact total */
	double squares;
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

/* Rounding the running sum keeps the total exact. */
static void divide_count(struct division *self, bool major, double total, bool is_exact)
{
	double sampled = 0, squares = 0, so_far = 0;

	vec_each(file, &self->evidence->files) {
		for_each_fault_kind(kind)
		{
			const struct fault_samples *samples = &file->kinds[kind];

			if (samples->count[major] <= 0)
				continue;

			struct site *site = site_of(self, file->id, kind, major);
			double variance = fmax(0, samples->squares[major] - samples->count[major]);

			site->sampled += samples->count[major];
			site->squares += variance;
			sampled += samples->count[major];
			squares += variance;
		}
	}
	total = is_exact ? total : sampled;
	if (!sampled && total > 0)
		sampled = site_of(self, 0, FAULT_OTHER, major)->sampled = total;
	vec_each(site, &self->sites) {
		if (site->row.major != major)
			continue;

		double share = site->sampled / sampled, before = round(so_far);
		double variance = is_exact
					  ? pow(1 - share, 2) * site->squares +
						    pow(share, 2) * fmax(0, squares - site->squares)
					  : site->squares;

		so_far += share * total;
		site->row.count = (uint64_t)(round(so_far) - before);
		site->row.count_ci95 = Z95 * sqrt(variance) * total / sampled;
	}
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

	if (!(site & SITE_KNOWN) || (site & SITE_UNSURE && !minor && !major && !reads))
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

/* Returns how many samples there were. */
static double divide_samples(struct division *self, const struct stack_list *list, double unit)
{
	AUTO_FREE enum frame_role *roles = frame_roles(list);
	AUTO_FREE enum part *parts = frame_parts(list);
	double all = 0;

	vec_each(stack, &list->stacks) {
		if (stack->flags & STACK_IN_WINDOW ||
		    place_stack(stack, roles, SHAPE_PLAIN).part != CPU_FAULTS)
			continue;

		bool reads = false;

		for (uint32_t i = 0; i < stack->depth; i++)
			reads |= starts_reading(list->functions.at[stack->frames[i]]);

		double share = major_share(self, stack->fault_site, reads);

		for (int major = 0; major < 2; major++) {
			double part = major ? or_zero(share) : 1 - or_zero(share);

			if (part > 0)
				owner_of(self, stack->fault_site, share, major)
					->in_part[stack_part(stack, roles, parts)] +=
					part * stack->weight * unit;
		}
		all += stack->weight * unit;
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

	divide_count(&self, false, fmax(0, faults->all - faults->major),
		     !evidence->windows.present);
	divide_count(&self, true, faults->major, true);

	double samples = divide_samples(&self, &evidence->samples.list, context->target->unit);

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
