#include "report/outline.h"

#include <string.h>

#include "analysis/merge.h"

/* The rows that share a value of the first key, in the result's order. */
struct section {
	const struct row *const *rows;
	size_t count;
	const struct row *total;
};

struct layout {
	struct grouping by;
	enum sort_key sort;
};

static int compare_titles(const struct row *a, const struct row *b, enum group_key key)
{
	if (key == BY_CALL)
		return strcmp(a->syscall, b->syscall) ?: COMPARE(a->abi, b->abi);

	struct group left = group_part(&a->group, KEY(key)),
		     right = group_part(&b->group, KEY(key));

	/* A name that was opened and the file that was then read belong together. */
	if (left.path)
		left.file_kind = NULL;
	if (right.path)
		right.file_kind = NULL;
	return group_compare(&left, &right);
}

static int compare_rows(const void *left, const void *right, void *context)
{
	const struct row *a = *(const struct row *const *)left;
	const struct row *b = *(const struct row *const *)right;

	return compare_titles(a, b, ((struct layout *)context)->by.first) ?: COMPARE(a, b);
}

static int compare_sections(const void *left, const void *right, void *context)
{
	const struct section *a = left, *b = right;
	enum sort_key sort = ((struct layout *)context)->sort;

	return COMPARE(row_sort_value(b->total, sort), row_sort_value(a->total, sort))
		       ?: COMPARE(*a->rows, *b->rows);
}

static const struct row *add_total(struct outline *outline, const struct section *section)
{
	struct row blank = row_blank();
	struct row *total = *vec_push(&outline->totals) = xmemdup(&blank, sizeof(blank));
	double blocked_ns = 0;

	for (size_t i = 0; i < section->count; i++) {
		row_merge(total, section->rows[i]);
		blocked_ns +=
			section->rows[i]->calls ? 0 : or_zero(section->rows[i]->sum_ns[COL_WAIT]);
	}
	/* The wait of a row without calls is no part of the mean of the others' calls. */
	if (total->calls) {
		double share_ns = fmin(total->mean_ns[COL_WAIT], blocked_ns / (double)total->calls);

		total->mean_ns[COL_WAIT] -= share_ns;
		total->mean_ns[COL_TOTAL] -= share_ns;
	}
	return total;
}

static char *part_label(const struct group *part, enum group_key key)
{
	static const char *const lacking[GROUP_KEY_COUNT] = {
		[BY_KIND] = "(no file)", [BY_FILE] = "(no file)", [BY_PATH] = "(no file)",
		[BY_PEER] = "(no peer)", [BY_UNIT] = "(no unit)", [BY_CONTAINER] = "(no container)",
		[BY_POD] = "(no pod)",
	};

	return group_label(part) ?: xstrdup(lacking[key] ?: "(none)");
}

char *outline_key_label(const struct group *group, struct grouping by, enum group_key key)
{
	struct group part = group_part(group, KEY(key));

	return group->other && key != by.first ? xstrdup(OTHER_LABEL) : part_label(&part, key);
}

static char *title_of(const struct section *section, enum group_key key)
{
	struct group part = group_part(&section->rows[0]->group, KEY(key));

	if (key == BY_CALL)
		return row_call_label(section->rows[0]);
	/* A process is named after its first thread. */
	for (size_t i = 0; key == BY_PROCESS && i < section->count; i++)
		if (part.pid && section->rows[i]->group.tid == part.pid)
			part.comm = section->rows[i]->group.comm;
	return part_label(&part, key);
}

static struct outline_line line_under_title(const struct row *row, struct grouping by)
{
	struct group rest = group_part(&row->group, grouping_keys(by) & KEY(by.second));
	struct group title = group_part(&row->group, KEY(by.first));

	if (title.pod)
		rest.pod = NULL;

	AUTO_FREE char *said = group_label(&title);
	char *group = row->group.other ? xstrdup(OTHER_LABEL) : group_label(&rest);

	if (group && said && (!strcmp(group, said) || (title.peer && rest.peer))) {
		free(group);
		group = NULL;
	}
	return (struct outline_line){ row, .call = by.first || !group ? row_call_label(row) : NULL,
				      .group = group };
}

static void add_section(struct outline *outline, const struct section *section, struct grouping by,
			const struct row *first_hidden)
{
	*vec_push(&outline->lines) =
		(struct outline_line){ section->count > 1 ? section->total : NULL, true,
				       .group = title_of(section, by.first) };
	for (size_t i = 0; i < section->count && section->rows[i] < first_hidden; i++)
		*vec_push(&outline->lines) = line_under_title(section->rows[i], by);
}

static void add_sections(struct outline *outline, const struct result *result, size_t shown,
			 struct layout *layout)
{
	size_t count = result->rows.len;
	AUTO_FREE const struct row **rows = xcalloc(count, sizeof(const struct row *));
	VEC(struct section) sections = { 0 };

	for (size_t i = 0; i < count; i++)
		rows[i] = &result->rows.at[i];
	qsort_r(rows, count, sizeof(const struct row *), compare_rows, layout);
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && !compare_titles(rows[first], rows[end], layout->by.first))
			end++;

		struct section section = { rows + first, end - first, rows[first] };

		if (rows[first] >= result->rows.at + shown)
			continue;
		if (section.count > 1)
			section.total = add_total(outline, &section);
		*vec_push(&sections) = section;
	}
	if (sections.len)
		qsort_r(sections.at, sections.len, sizeof(struct section), compare_sections,
			layout);
	vec_each(section, &sections)
		add_section(outline, section, layout->by, result->rows.at + shown);
	vec_free(&sections);
}

struct outline outline_of(const struct result *result, size_t shown, enum sort_key sort)
{
	struct outline outline = { .has_titles = grouping_keys(result->by) && shown };

	if (outline.has_titles)
		add_sections(&outline, result, shown, &(struct layout){ result->by, sort });
	for (size_t i = 0; !outline.has_titles && i < shown; i++) {
		const struct row *row = &result->rows.at[i];

		*vec_push(&outline.lines) = (struct outline_line){ row, .call = row_call_label(row),
								   .group = row_group_label(row) };
	}
	return outline;
}

void outline_free(struct outline *outline)
{
	vec_each(line, &outline->lines) {
		free(line->call);
		free(line->group);
	}
	vec_each(total, &outline->totals) {
		row_free(*total);
		free(*total);
	}
	vec_free(&outline->lines);
	vec_free(&outline->totals);
}
