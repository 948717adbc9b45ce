#include "system/target/hierarchy.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "model/cgroup_path.h"
#include "system/target/cgroup.h"

#define MOST_REMOVED 4096 /* then the older half of them are forgotten */
#define SHORT_ID_DIGITS 12

static int compare_ids(const void *left, const void *right)
{
	return COMPARE(((const struct known_cgroup *)left)->id,
		       ((const struct known_cgroup *)right)->id);
}

const struct known_cgroup *hierarchy_find(const struct hierarchy *hierarchy, uint64_t id)
{
	return hierarchy->cgroups.len
		       ? bsearch(&(struct known_cgroup){ id }, hierarchy->cgroups.at,
				 hierarchy->cgroups.len, sizeof(struct known_cgroup), compare_ids)
		       : NULL;
}

/* The kernel counts ids up, so a new one mostly belongs at the end. */
static void keep(struct hierarchy *self, uint64_t id, const char *path, uint64_t removed_ns)
{
	struct known_cgroup *at = (struct known_cgroup *)hierarchy_find(self, id);

	if (!at) {
		for (at = vec_push(&self->cgroups); at > self->cgroups.at && at[-1].id > id; at--)
			*at = at[-1];
		*at = (struct known_cgroup){ id, xstrdup(path) };
	}
	at->removed_ns = removed_ns;
}

static void forget_oldest(struct hierarchy *self)
{
	size_t removed = 0, kept = 0;
	double mean_ns = 0;

	vec_each(cgroup, &self->cgroups)
		if (cgroup->removed_ns)
			mean_ns += ((double)cgroup->removed_ns - mean_ns) / (double)++removed;
	if (removed <= MOST_REMOVED)
		return;
	vec_each(cgroup, &self->cgroups) {
		if (cgroup->removed_ns && (double)cgroup->removed_ns <= mean_ns)
			free(cgroup->path);
		else
			self->cgroups.at[kept++] = *cgroup;
	}
	self->cgroups.len = kept;
}

/* A folder's inode is its cgroup's id. */
static void list_children(struct hierarchy *self, const char *path, text_list *unlisted)
{
	AUTO_FREE char *name = xasprintf("%s%s", self->root, path);
	DIR *folder = opendir(name);

	if (!folder)
		return;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_type != DT_DIR || names_have(NAMES(".", ".."), entry->d_name))
			continue;

		char *child = *vec_push(unlisted) = xasprintf("%s/%s", path, entry->d_name);

		keep(self, entry->d_ino, child, 0);
	}
	closedir(folder);
}

void hierarchy_walk(struct hierarchy *hierarchy)
{
	CLEANUP(text_list_free) text_list paths = { 0 };
	uint64_t now_ns = monotonic_ns();
	struct stat root;

	hierarchy->root = hierarchy->root ?: cgroup_root();
	if (!hierarchy->root || stat(hierarchy->root, &root))
		return;
	vec_each(cgroup, &hierarchy->cgroups)
		cgroup->removed_ns = cgroup->removed_ns ?: now_ns;
	hierarchy->is_whole = root.st_ino == CGROUP_ROOT_ID;
	keep(hierarchy, root.st_ino, "/", 0);
	*vec_push(&paths) = xstrdup("");
	for (size_t i = 0; i < paths.len; i++)
		list_children(hierarchy, paths.at[i], &paths);
}

void hierarchy_add(struct hierarchy *hierarchy, uint64_t id, const char *path, bool removed)
{
	struct group group = hierarchy_describe(hierarchy, path);

	group_free(&group);
	keep(hierarchy, id, path, removed ? monotonic_ns() : 0);
	if (removed)
		forget_oldest(hierarchy);
}

static const struct group *names_of(struct hierarchy *self, const char *id)
{
	if (!containers_find(&self->containers, id) && !self->has_fresh_names) {
		containers_read(&self->containers);
		self->has_fresh_names = true;
	}

	const struct container *found = containers_find(&self->containers, id);

	return found ? &found->names : NULL;
}

/* Of containers within containers, the innermost that has a name here stands for the rest. */
static void describe_container(struct hierarchy *self, const char *path, struct group *group)
{
	CLEANUP(text_list_free) text_list ids = cgroup_path_container_ids(path);

	for (size_t i = ids.len; i--;) {
		const struct group *names = names_of(self, ids.at[i]);

		if (names) {
			group_copy(group, names);
			return;
		}
	}
	if (ids.len && is_container_id(*ids.at))
		group->container = xasprintf("%.*s", SHORT_ID_DIGITS, *ids.at);
}

struct group hierarchy_describe(struct hierarchy *hierarchy, const char *path)
{
	AUTO_FREE char *uid = cgroup_path_pod_uid(path);
	struct group group = { 0 };

	describe_container(hierarchy, path, &group);
	if (uid && group.pod) {
		containers_add(&hierarchy->containers, uid, group_part(&group, KEY(BY_POD)));
	} else if (uid) {
		const struct group *pod = names_of(hierarchy, uid);

		group.pod = xstrdup(pod ? pod->pod ?: uid : uid);
		group.pod_namespace = pod ? xstrdup_or_null(pod->pod_namespace) : NULL;
	}
	group.cgroup = xstrdup(path);
	group.unit = cgroup_path_unit(path);
	return group;
}

group_list hierarchy_present(struct hierarchy *hierarchy, uint64_t since_ns)
{
	group_list groups = { 0 };

	vec_each(cgroup, &hierarchy->cgroups)
		if (!cgroup->removed_ns || cgroup->removed_ns >= since_ns)
			*vec_push(&groups) = hierarchy_describe(hierarchy, cgroup->path);
	return groups;
}

void hierarchy_free(struct hierarchy *hierarchy)
{
	vec_each(cgroup, &hierarchy->cgroups)
		free(cgroup->path);
	vec_free(&hierarchy->cgroups);
	free(hierarchy->root);
	containers_free(&hierarchy->containers);
	*hierarchy = (struct hierarchy){ 0 };
}
