#include "model/group.h"

#include <string.h>

#include "base/memory.h"

const char *const group_key_names[GROUP_KEY_COUNT] = {
	[BY_CALL] = "call",	[BY_KIND] = "kind",	      [BY_FILE] = "file",
	[BY_THREAD] = "thread", [BY_PROCESS] = "process",     [BY_PATH] = "path",
	[BY_PEER] = "peer",	[BY_COMM] = "comm",	      [BY_CGROUP] = "cgroup",
	[BY_UNIT] = "unit",	[BY_CONTAINER] = "container", [BY_POD] = "pod",
};

/* A container's name is unique only in its pod. */
#define POD_KEYS (KEY(BY_POD) | KEY(BY_CONTAINER))

#define FIELD(name) #name, offsetof(struct group, name)

const struct group_field group_fields[] = {
	{ FIELD(file_kind), KIND_KEYS },
	{ FIELD(path), PATH_KEYS },
	{ FIELD(peer), KEY(BY_PEER) },
	{ FIELD(cgroup), KEY(BY_CGROUP) },
	{ FIELD(pid), TASK_KEYS, .is_id = true },
	{ FIELD(tid), TASK_KEYS, .is_id = true },
	{ FIELD(comm), TASK_KEYS | KEY(BY_COMM) },
	{ FIELD(unit), KEY(BY_UNIT) },
	{ FIELD(container), KEY(BY_CONTAINER) },
	{ "namespace", offsetof(struct group, pod_namespace), POD_KEYS },
	{ FIELD(pod), POD_KEYS },
	{ NULL },
};

char *group_field_text(const struct group *group, const struct group_field *field)
{
	if (!field->is_id)
		return xstrdup_or_null(FIELD_OF(char *, group, field->offset));
	return FIELD_OF(int, group, field->offset)
		       ? xasprintf("%d", FIELD_OF(int, group, field->offset))
		       : NULL;
}

struct grouping_name grouping_name(struct grouping by)
{
	struct grouping_name name;

	snprintf(name.text, sizeof(name.text), "%s%s%s", group_key_names[by.first],
		 by.second ? "," : "", by.second ? group_key_names[by.second] : "");
	return name;
}

static enum group_key key_named(const char *name)
{
	enum group_key key = 0;

	while (key < GROUP_KEY_COUNT && strcmp(group_key_names[key], name))
		key++;
	return key;
}

bool grouping_parse(const char *name, struct grouping *by)
{
	AUTO_FREE char *copy = xstrdup(name);
	char *rest = copy;
	enum group_key first = key_named(strsep(&rest, ","));
	enum group_key second = rest ? key_named(rest) : BY_CALL;

	if (first == GROUP_KEY_COUNT || second == GROUP_KEY_COUNT || (rest && first == second))
		return false;
	*by = (struct grouping){ first, second };
	return true;
}

bool group_has_fields(const struct group *group)
{
	for_each_group_field(field)
		if (field->is_id ? FIELD_OF(int, group, field->offset) != 0
				 : FIELD_OF(char *, group, field->offset) != NULL)
			return true;
	return false;
}

struct group group_part(const struct group *group, unsigned int keys)
{
	bool is_process_name = !group->tid && !group->by_comm;
	bool named = keys & (KEY(BY_THREAD) | KEY(BY_COMM)) ||
		     (keys & KEY(BY_PROCESS) && is_process_name);

	/* A socket that has a peer has no path, and goes by the peer instead. */
	struct group part = {
		.file_kind = keys & KIND_KEYS ? group->file_kind : NULL,
		.path = keys & PATH_KEYS ? group->path : NULL,
		.peer = keys & (PATH_KEYS | KEY(BY_PEER)) ? group->peer : NULL,
		.pid = keys & TASK_KEYS ? group->pid : 0,
		.tid = keys & KEY(BY_THREAD) ? group->tid : 0,
		.comm = named ? group->comm : NULL,
		.by_comm = keys & KEY(BY_COMM) && group->by_comm,
		.cgroup = keys & KEY(BY_CGROUP) ? group->cgroup : NULL,
		.unit = keys & KEY(BY_UNIT) ? group->unit : NULL,
		.container = keys & KEY(BY_CONTAINER) ? group->container : NULL,
		.pod_namespace = keys & POD_KEYS ? group->pod_namespace : NULL,
		.pod = keys & POD_KEYS ? group->pod : NULL,
	};

	part.other = group->other && keys && !group_has_fields(&part);
	return part;
}

static char *task_label(const struct group *group)
{
	if (group->by_comm && !group->pid)
		return xstrdup_or_null(group->comm);
	if (group->comm)
		return xasprintf("%s[%d]", group->comm, group->tid ?: group->pid);
	return group->pid ? xasprintf("process %d", group->pid) : NULL;
}

char *group_container_label(const struct group *group)
{
	if (!group->pod)
		return xstrdup_or_null(group->container);
	return xasprintf("%s%s%s%s%s", group->pod_namespace ?: "", group->pod_namespace ? "/" : "",
			 group->pod, group->container ? "/" : "", group->container ?: "");
}

char *group_place(const struct group *group)
{
	AUTO_FREE char *label = group_container_label(group);

	if (label)
		return xasprintf("%s %s", group->container ? "container" : "pod", label);
	return group->cgroup && strcmp(group->cgroup, "/") ? xstrdup(group->cgroup) : NULL;
}

char *group_label(const struct group *group)
{
	AUTO_FREE char *task = task_label(group), *container = group_container_label(group);
	const char *words[] = { group->cgroup, group->unit, container, task,
				group->peer ?: group->path ?: group->file_kind,
				group->other ? OTHER_LABEL : NULL };
	char *label = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
		if (!words[i])
			continue;

		AUTO_FREE char *before = label;

		label = before ? xasprintf("%s %s", before, words[i]) : xstrdup(words[i]);
	}
	return label;
}

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ?: "", b ?: "");
}

int group_compare(const struct group *a, const struct group *b)
{
	int order = COMPARE(a->other, b->other) ?: COMPARE(a->pid, b->pid);

	order = order ?: COMPARE(a->tid, b->tid);
	order = order ?: compare_texts(a->by_comm ? a->comm : NULL, b->by_comm ? b->comm : NULL);
	order = order ?: COMPARE(a->retired, b->retired) ?: compare_texts(a->cgroup, b->cgroup);
	order = order ?: compare_texts(a->unit, b->unit);
	order = order ?: compare_texts(a->pod_namespace, b->pod_namespace);
	order = order ?: compare_texts(a->pod, b->pod) ?: compare_texts(a->container, b->container);
	order = order ?: compare_texts(a->file_kind, b->file_kind);
	return order ?: compare_texts(a->path, b->path) ?: compare_texts(a->peer, b->peer);
}

void group_copy(struct group *to, const struct group *from)
{
	*to = *from;
	for_each_group_field(field)
		if (!field->is_id)
			FIELD_OF(char *, to, field->offset) = group_field_text(from, field);
}

void group_free(struct group *group)
{
	for_each_group_field(field)
		if (!field->is_id)
			free(FIELD_OF(char *, group, field->offset));
	*group = (struct group){ 0 };
}

void groups_free(group_list *groups)
{
	vec_each(group, groups)
		group_free(group);
	vec_free(groups);
}
