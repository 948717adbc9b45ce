#include "system/target/containers.h"

#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <json-c/json.h>
#include <string.h>
#include <sys/inotify.h>
#include <sys/stat.h>
#include <unistd.h>

#include "model/cgroup_path.h"

#define MOST_KEPT 16384 /* then those that have left the disk are forgotten */
#define LARGEST_FILE_BYTES (16 << 20)
#define CHANGES (IN_CREATE | IN_MOVED_TO | IN_CLOSE_WRITE)
#define SANDBOX "(sandbox)" /* the container that only holds a pod's namespaces */

static size_t place_of(const struct containers *self, const char *id)
{
	size_t low = 0, high = self->all.len;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (strcmp(self->all.at[middle].id, id) < 0)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct container *containers_find(const struct containers *containers, const char *id)
{
	size_t at = place_of(containers, id);

	return at < containers->all.len && !strcmp(containers->all.at[at].id, id)
		       ? &containers->all.at[at]
		       : NULL;
}

/* Returns whether it is known, and then notes that it is still on disk. */
static bool renew(struct containers *self, const char *id)
{
	struct container *known = (struct container *)containers_find(self, id);

	if (known)
		known->reading = self->reading;
	return known;
}

void containers_add(struct containers *containers, const char *id, struct group names)
{
	if (renew(containers, id))
		return;

	size_t at = place_of(containers, id);
	const struct container *last = vec_push(&containers->all);
	struct container *place = &containers->all.at[at];

	memmove(place + 1, place, (size_t)(last - place) * sizeof(*place));
	*place = (struct container){ xstrdup(id), .reading = containers->reading };
	group_copy(&place->names, &names);
}

static void watch(const struct containers *self, const char *folder)
{
	if (self->watches)
		inotify_add_watch(self->inotify_fd, folder, CHANGES | IN_ONLYDIR);
}

/* NULL unless it is a whole document. The caller releases it. */
static json_object *read_json(const char *folder, const char *name)
{
	AUTO_FREE char *path = name ? xasprintf("%s/%s", folder, name) : xstrdup(folder);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	struct stat file;

	if (fd < 0 || fstat(fd, &file) || !S_ISREG(file.st_mode) ||
	    file.st_size > LARGEST_FILE_BYTES)
		return NULL;
	return json_object_from_fd(fd);
}

static char *text_of(json_object *value)
{
	return json_object_is_type(value, json_type_string) && json_object_get_string_len(value)
		       ? (char *)json_object_get_string(value)
		       : NULL;
}

static char *text_at(json_object *object, const char *key)
{
	return text_of(json_object_object_get(object, key));
}

/* The names of Kubernetes have no underscores, so it joins them with those. */
static bool split(char *text, char **fields, int count)
{
	for (int i = 0; i < count; i++) {
		fields[i] = strsep(&text, "_");
		if (!fields[i] || !*fields[i])
			return false;
	}
	return true;
}

/* Under Kubernetes, Docker and CRI-O call a container k8s_CONTAINER_POD_NAMESPACE_UID_ATTEMPT. */
static void add_named(struct containers *self, const char *id, const char *name)
{
	AUTO_FREE char *copy = xstrdup(name);
	char *fields[6];

	if (!split(copy, fields, ARRAY_SIZE(fields)) || strcmp(fields[0], "k8s")) {
		containers_add(self, id, (struct group){ .container = (char *)name });
		return;
	}

	struct group names = { .pod = fields[2], .pod_namespace = fields[3] };

	containers_add(self, fields[4], names);
	names.container = strcmp(fields[1], "POD") ? fields[1] : SANDBOX;
	containers_add(self, id, names);
}

/* NAMESPACE_POD_UID, which the kubelet makes before the pod's first container. */
static void read_pod_logs(struct containers *self, char *path)
{
	char *fields[3];

	if (split(basename(path), fields, ARRAY_SIZE(fields)))
		containers_add(self, fields[2],
			       (struct group){ .pod_namespace = fields[0], .pod = fields[1] });
}

/* POD_NAMESPACE_CONTAINER-ID.log, which it makes once the container has started. */
static void read_log_link(struct containers *self, char *path)
{
	char *fields[3];
	char *dash =
		split(basename(path), fields, ARRAY_SIZE(fields)) ? strrchr(fields[2], '-') : NULL;

	if (!dash)
		return;
	*dash = dash[strcspn(dash + 1, ".") + 1] = '\0';
	if (is_container_id(dash + 1))
		containers_add(self, dash + 1,
			       (struct group){ .pod = fields[0],
					       .pod_namespace = fields[1],
					       .container = fields[2] });
}

static void read_docker(struct containers *self, char *folder)
{
	if (renew(self, basename(folder)))
		return;
	watch(self, folder);

	json_object *config = read_json(folder, "config.v2.json");
	const char *name = text_at(config, "Name");

	if (name)
		add_named(self, basename(folder), name + (*name == '/'));
	json_object_put(config);
}

/* Podman and CRI-O list all their containers in one file. */
static void read_storage(struct containers *self, char *path)
{
	json_object *list = read_json(path, NULL);
	size_t count =
		json_object_is_type(list, json_type_array) ? json_object_array_length(list) : 0;

	for (size_t i = 0; i < count; i++) {
		json_object *entry = json_object_array_get_idx(list, i);
		json_object *names = json_object_object_get(entry, "names");
		const char *name = json_object_is_type(names, json_type_array)
					   ? text_of(json_object_array_get_idx(names, 0))
					   : NULL;

		if (name && text_at(entry, "id"))
			add_named(self, text_at(entry, "id"), name);
	}
	json_object_put(list);
}

/* A task's bundle, in NAMESPACE/ID. */
static void read_containerd(struct containers *self, char *folder)
{
	char *leaf = basename(folder);
	const char *parent = (char *)memrchr(folder, '/', (size_t)(leaf - 1 - folder)) + 1;

	if (!is_container_id(leaf))
		containers_add(self, parent, (struct group){ .container = leaf });
	if (!is_container_id(leaf) || renew(self, leaf))
		return;
	watch(self, folder);

	json_object *config = read_json(folder, "config.json");
	json_object *notes = json_object_object_get(config, "annotations");
	struct group names = {
		.pod = text_at(notes, "io.kubernetes.cri.sandbox-name"),
		.pod_namespace = text_at(notes, "io.kubernetes.cri.sandbox-namespace"),
	};

	if (names.pod && text_at(notes, "io.kubernetes.cri.sandbox-uid"))
		containers_add(self, text_at(notes, "io.kubernetes.cri.sandbox-uid"), names);
	names.container = names.pod ? text_at(notes, "io.kubernetes.cri.container-name") ?: SANDBOX
				    : text_at(notes, "nerdctl/name");
	if (names.container)
		containers_add(self, leaf, names);
	json_object_put(config);
}

/* An earlier row has the first say on an id's names. */
static const struct {
	const char *folders;
	const char *entries;
	void (*read)(struct containers *self, char *path);
} records[] = {
	{ "/var/log/pods", "*", read_pod_logs },
	{ "/var/log/containers", "*.log", read_log_link },
	{ "/var/lib/docker/containers", "*", read_docker },
	{ "/var/lib/containers/storage/*-containers", "{,volatile-}containers.json", read_storage },
	{ "/run/{,k3s/}containerd/io.containerd.runtime.v2.task/*", "*", read_containerd },
};

static void read_records(struct containers *self, const char *root, size_t which)
{
	AUTO_FREE char *pattern = xasprintf("%s%s", root, records[which].folders);
	AUTO_FREE char *all = xasprintf("%s/%s", pattern, records[which].entries);
	glob_t found = { 0 };

	if (self->watches && !glob(pattern, GLOB_BRACE | GLOB_NOSORT, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			watch(self, found.gl_pathv[i]);
	globfree(&found);
	if (!glob(all, GLOB_BRACE | GLOB_NOSORT, NULL, &found))
		for (size_t i = 0; i < found.gl_pathc; i++)
			records[which].read(self, found.gl_pathv[i]);
	globfree(&found);
}

static void forget_before(struct containers *self, uint64_t reading)
{
	size_t kept = 0;

	vec_each(container, &self->all) {
		if (container->reading >= reading) {
			self->all.at[kept++] = *container;
			continue;
		}
		free(container->id);
		group_free(&container->names);
	}
	self->all.len = kept;
}

void containers_read(struct containers *containers)
{
	char events[4096];
	uint64_t oldest = containers->reading++;

	while (containers->watches && read(containers->inotify_fd, events, sizeof(events)) > 0)
		;
	for (const char *const *root = containers->roots ?: NAMES("", "/host"); *root; root++)
		for (size_t which = 0; which < ARRAY_SIZE(records); which++)
			read_records(containers, *root, which);
	if (containers->all.len <= MOST_KEPT)
		return;
	vec_each(container, &containers->all)
		oldest = container->reading < oldest ? container->reading : oldest;
	forget_before(containers, (oldest + containers->reading + 1) / 2);
}

int containers_watch(struct containers *containers)
{
	containers->inotify_fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
	containers->watches = containers->inotify_fd >= 0;
	return containers->watches ? 0 : -errno;
}

void containers_free(struct containers *containers)
{
	forget_before(containers, UINT64_MAX);
	vec_free(&containers->all);
	if (containers->watches)
		release_fd(&containers->inotify_fd);
	containers->watches = false;
}
