#include "model/cgroup_path.h"

#include <string.h>

#define HEX "0123456789abcdef"
#define PODS "kubepods"
#define SLICE ".slice"

/* What runtimes put before an id. Under systemd, `.scope` follows it. */
static const char *const *const container_prefixes =
	NAMES("", "docker-", "libpod-", "cri-containerd-", "crio-", "nerdctl-");

static const char *const *const unit_patterns =
	NAMES("?*.service", "?*.scope", "?*.socket", "?*.mount", "?*.swap");

static bool is_slice(const char *name)
{
	return names_match(NAMES("?*" SLICE), name);
}

/* systemd puts an underscore before a name that could be taken for a controller's file. */
char *cgroup_path_unit(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	char *rest;
	const char *name = strtok_r(copy, "/", &rest);

	while (name && is_slice(name))
		name = strtok_r(NULL, "/", &rest);
	return name && names_match(unit_patterns, name) ? xstrdup(name + (*name == '_')) : NULL;
}

char *unit_whole_name(const char *name)
{
	return xasprintf("%s%s", name,
			 is_slice(name) || names_match(unit_patterns, name) ? "" : ".service");
}

static void replace_all(char *text, char old, char new)
{
	while ((text = strchr(text, old)))
		*text = new;
}

/* `pod` and the uid end a name, but for `.slice`, in which underscores stand for its dashes. */
char *cgroup_path_pod_uid(const char *path)
{
	const char *pods = strstr(path, PODS);

	for (const char *at = pods; at && (at = strstr(at + 1, "pod"));) {
		const char *uid = at + strlen("pod");
		size_t length = strcspn(uid, "./:");

		if (!strchr("-/", at[-1]) || length < 2 || strspn(uid, HEX "-_") != length)
			continue;

		char *found = xasprintf("%.*s", (int)length, uid);

		replace_all(found, '_', '-');
		return found;
	}
	return NULL;
}

bool is_container_id(const char *text)
{
	return strspn(text, HEX) == CONTAINER_ID_DIGITS && !text[CONTAINER_ID_DIGITS];
}

/* A runtime that is told of a slice, and does not use systemd, makes `SLICE:RUNTIME:ID`. */
static char *container_id_in(const char *name)
{
	name = strrchr(name, ':') ? strrchr(name, ':') + 1 : name;
	for (const char *const *prefix = container_prefixes; *prefix; prefix++) {
		if (strncmp(name, *prefix, strlen(*prefix)))
			continue;

		const char *id = name + strlen(*prefix);

		if (strspn(id, HEX) == CONTAINER_ID_DIGITS &&
		    names_have(NAMES("", ".scope"), id + CONTAINER_ID_DIGITS))
			return xasprintf("%.*s", CONTAINER_ID_DIGITS, id);
	}
	return NULL;
}

text_list cgroup_path_container_ids(const char *path)
{
	AUTO_FREE char *copy = xstrdup(path);
	const char *first = NULL, *second = NULL;
	text_list ids = { 0 };
	char *rest;

	for (const char *name = strtok_r(copy, "/", &rest); name;
	     name = strtok_r(NULL, "/", &rest)) {
		char *id = container_id_in(name);

		if (id)
			*vec_push(&ids) = id;
		second = second ?: first ? name : NULL;
		first = first ?: name;
	}
	if (!ids.len && second && !strchr(first, '.') && strcmp(first, PODS))
		*vec_push(&ids) = xasprintf("%s/%s", first, second);
	return ids;
}

void add_container_cgroup_names(text_list *names, const char *id)
{
	if (!is_container_id(id)) {
		*vec_push(names) = xstrdup(basename(id));
		return;
	}
	for (const char *const *prefix = container_prefixes; *prefix; prefix++) {
		*vec_push(names) = xasprintf("%s%s", *prefix, id);
		*vec_push(names) = xasprintf("%s%s.scope", *prefix, id);
	}
}

/* A slice's name repeats those above it, which differ by distribution and by the pod's class. */
void add_pod_cgroup_names(text_list *names, const char *uid, const char *like)
{
	const char *name = basename(like), *pods = strstr(name, PODS);
	AUTO_FREE char *escaped = xstrdup(uid);

	replace_all(escaped, '-', '_');
	*vec_push(names) = xasprintf("pod%s", uid);
	for (const char *const *class = NAMES("", "-burstable", "-besteffort"); *class; class ++)
		*vec_push(names) = xasprintf("%.*s" PODS "%s-pod%s" SLICE,
					     pods ? (int)(pods - name) : 0, name, *class, escaped);
}
