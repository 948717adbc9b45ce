#include "capture/faults/files.h"

#include <search.h>

#include "capture/rows/labels.h"

struct held_file {
	struct fault_file file;
	double events; /* each stands for about as much of the count, the CPU time or the wait */
};

typedef VEC(struct held_file) entry_list;

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(((const struct held_file *)left)->file.id,
		       ((const struct held_file *)right)->file.id);
}

static int compare_events(const void *left, const void *right)
{
	return COMPARE(((const struct held_file *)right)->events,
		       ((const struct held_file *)left)->events);
}

static struct held_file *find_or_add(struct fault_files *files, uint64_t id)
{
	struct held_file key = { { id } };
	struct held_file **found = tsearch(&key, &files->tree, compare_ids);

	if (*found == &key) {
		*found = xmemdup(&key, sizeof(key));
		files->count++;
	}
	return *found;
}

static void move_entry(const void *node, VISIT order, void *list)
{
	if (order == postorder || order == leaf)
		*vec_push((entry_list *)list) = **(struct held_file *const *)node;
}

/* They ascend by id. */
static entry_list take_entries(struct fault_files *files)
{
	entry_list entries = { 0 };

	twalk_r(files->tree, move_entry, &entries);
	tdestroy(files->tree, free);
	*files = (struct fault_files){ 0 };
	return entries;
}

static void fold_into(struct fault_file *others, struct fault_file *file)
{
	for_each_fault_kind(kind) {
		others->kinds[kind].slowed += file->kinds[kind].slowed;
		for (int major = 0; major < 2; major++) {
			others->kinds[kind].count[major] += file->kinds[kind].count[major];
			others->kinds[kind].squares[major] += file->kinds[kind].squares[major];
		}
	}
	free(file->path);
}

static void make_room(struct fault_files *files)
{
	entry_list entries = take_entries(files);

	vec_sort(&entries, compare_events);
	vec_each(entry, &entries) {
		if (!entry->file.id ||
		    (entry->file.id != OTHER_FILES && files->count < MOST_FAULT_FILES / 2))
			*find_or_add(files, entry->file.id) = *entry;
		else
			fold_into(&find_or_add(files, OTHER_FILES)->file, &entry->file);
	}
	vec_free(&entries);
}

static void count(struct fault_file *file, uint64_t site, bool major, double weight, double window)
{
	struct fault_samples *samples = &file->kinds[fault_kind_of(site, major)];

	samples->count[major] += weight;
	samples->squares[major] += weight * fmax(fabs(weight), window);
}

void fault_files_add(struct fault_files *files, const struct fault_event *event, double scale,
		     double window)
{
	uint64_t site = event->site;

	if (files->count >= MOST_FAULT_FILES)
		make_room(files);

	struct held_file *entry = find_or_add(files, site & SITE_FILE);

	if (entry->file.id && !entry->file.path) {
		struct group named = { 0 };

		describe_subject(&event->file.label, NULL, &named);
		entry->file.path = xstrdup_or_null(named.path);
		group_free(&named);
	}
	entry->events++;
	if (!event->minor && !event->major)
		return;
	if (event->may_store && instruction_stores(event->instruction, event->is_at_destination))
		site |= SITE_STORE;
	count(&entry->file, site, false, scale * event->minor, window);
	if (!event->is_by_timer && event->minor > 0)
		entry->file.kinds[fault_kind_of(site, false)].slowed += event->minor;
	count(&entry->file, site, true, event->major, 0);
}

void fault_files_take(struct fault_files *files, struct fault_evidence *evidence)
{
	entry_list entries = take_entries(files);

	vec_each(entry, &entries)
		*vec_push(&evidence->files) = entry->file;
	vec_free(&entries);
}
