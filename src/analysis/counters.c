#include "analysis/counters.h"

#include <string.h>

#include "analysis/fold.h"
#include "analysis/merge.h"
#include "analysis/merge_threads.h"

#define COSTLY_SHARE 0.01 /* of a CPU */
#define OWN_SHARE 0.1	  /* of an owner's CPU time */

struct owner_time {
	struct group owner;
	double ns;
};

typedef VEC(struct owner_time) owner_times;

static int compare_groups(const void *left, const void *right)
{
	return group_compare(left, right);
}

static bool has_row(struct table sorted, const void *row)
{
	return sorted.rows->len && bsearch(row, sorted.rows->at, sorted.rows->len,
					   sorted.type->size, sorted.type->compare_keys);
}

static unsigned int owner_keys(const struct result *result)
{
	return grouping_keys(result->by) & OWNER_KEYS;
}

static bool is_rest_of_owner(const struct result *result, struct table table, char *row)
{
	return has_name(result, table_group(table, row)) && !strcmp(row, OTHER_LABEL);
}

static size_t count_rests(const struct result *result, struct table table)
{
	size_t count = 0;

	for_each_table_row(row, table)
		count += is_rest_of_owner(result, table, row);
	return count;
}

/* For each row, whether it has much of its owner's time. The caller frees it. */
static bool *find_leading_rows(const struct result *result, struct table table)
{
	bool *leads = xcalloc(table.rows->len + 1, sizeof(*leads));
	owner_times times = { 0 };
	size_t kept = 0, index = 0;

	if (!owner_keys(result))
		return leads;
	for_each_table_row(row, table)
		*vec_push(&times) =
			(struct owner_time){ group_part(table_group(table, row),
							owner_keys(result)),
					     or_zero(table.type->value(row, SORT_CPU)) };
	vec_sort(&times, compare_groups);
	vec_each(time, &times) {
		if (kept && !compare_groups(time, &times.at[kept - 1]))
			times.at[kept - 1].ns += time->ns;
		else
			times.at[kept++] = *time;
	}
	for_each_table_row(row, table) {
		struct group owner = group_part(table_group(table, row), owner_keys(result));
		const struct owner_time *time =
			kept ? bsearch(&owner, times.at, kept, sizeof(*time), compare_groups)
			     : NULL;

		leads[index++] = time && table.type->value(row, SORT_CPU) > OWN_SHARE * time->ns;
	}
	vec_free(&times);
	return leads;
}

/* Returns false if the row has no owner. */
static bool keep_only_owner(const struct result *result, struct table table, char *row)
{
	struct group *group = table_group(table, row);
	struct group owner = group_part(group, owner_keys(result)), copy;

	if (!has_name(result, &owner))
		return false;
	group_copy(&copy, &owner);
	group_free(group);
	*group = copy;
	snprintf(row, SYSCALL_NAME_SIZE, OTHER_LABEL);
	return true;
}

/* Two rows of one key, as when a pid is reused, would be one series until either was renamed. */
static void admit_names(struct result *whole, struct result *part, int which, size_t most)
{
	struct table known = result_table(whole, which), added = result_table(part, which);
	double costly_ns = COSTLY_SHARE * (double)part->duration_ns;
	size_t rests = count_rests(whole, known), names = count_names(whole, known) - rests;

	table_sort_by_keys(known);
	added.type->sort(added.rows, SORT_CPU);

	AUTO_FREE bool *leads = find_leading_rows(part, added);
	size_t index = 0;

	for_each_table_row(row, added) {
		bool is_costly = leads[index++] || added.type->value(row, SORT_CPU) >= costly_ns;

		if (!has_name(part, table_group(added, row)) || has_row(known, row))
			continue;
		if (names < (is_costly ? most : most / 2))
			names++;
		else if (!keep_only_owner(part, added, row))
			drop_name(part, table_group(added, row));
	}
	join_equal_rows(added);
	for_each_table_row(row, added)
		if (is_rest_of_owner(part, added, row) && !has_row(known, row) && ++rests > most)
			drop_name(part, table_group(added, row));
	join_equal_rows(added);
}

void result_merge_counters(struct result *whole, struct result *part, size_t most)
{
	for (int which = 0; which < RESULT_TABLES; which++)
		admit_names(whole, part, which, most);
	prepare_for_counters(whole, part);
	/* Counters run from the start, but a note tells of the present. */
	notes_blend(&whole->notes, &part->notes, 1);
	result_merge(whole, part);
}

bool result_has_cgroups(const struct result *result)
{
	vec_each(rival, &result->threads.rivals)
		if (rival->place.cgroup)
			return true;
	return grouping_keys(result->by) & CGROUP_KEYS;
}

bool result_is_crowded(struct result *result, size_t most)
{
	return count_rests(result, result_table(result, TABLE_OF_CALLS)) > most / 2;
}

/* The parts that these keys stand for, sorted. They point into `groups`. */
static group_list parts_of(const group_list *groups, unsigned int keys)
{
	group_list parts = { 0 };

	vec_each(group, groups)
		*vec_push(&parts) = group_part(group, keys);
	vec_sort(&parts, compare_groups);
	return parts;
}

static bool has_gone(const struct group *group, const group_list *sorted, unsigned int keys)
{
	struct group part = group_part(group, keys);

	/* A path that was too long has lost its start, and matches none. */
	return !part.other && (!part.cgroup || *part.cgroup == '/') && group_has_fields(&part) &&
	       sorted->len &&
	       !bsearch(&part, sorted->at, sorted->len, sizeof(part), compare_groups);
}

static void retire_rivals(rival_list *rivals, const group_list *present)
{
	group_list cgroups = parts_of(present, KEY(BY_CGROUP));
	size_t kept = 0;

	vec_each(rival, rivals) {
		if (has_gone(&rival->place, &cgroups, KEY(BY_CGROUP)))
			group_free(&rival->place);
		else
			rivals->at[kept++] = *rival;
	}
	rivals->len = kept;
	vec_free(&cgroups);
}

void result_retire(struct result *whole, const group_list *present)
{
	unsigned int keys = grouping_keys(whole->by) & CGROUP_KEYS;
	group_list parts = parts_of(present, keys);

	for (int which = 0; keys && which < RESULT_TABLES; which++) {
		struct table table = result_table(whole, which);

		for_each_table_row(row, table) {
			struct group *group = table_group(table, row);

			if (has_gone(group, &parts, keys)) {
				group_free(group);
				group->retired = true;
			}
		}
		join_equal_rows(table);
	}
	vec_free(&parts);
	retire_rivals(&whole->threads.rivals, present);
}
