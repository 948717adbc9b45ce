#include "capture/rows/labels.h"

#include <arpa/inet.h>
#include <string.h>

static const char *const kind_names[CLASS_COUNT] = {
	[CLASS_DISK] = "disk",
	[CLASS_TMPFS] = "tmpfs",
	[CLASS_DIRECTORY] = "directory",
	[CLASS_NETWORK] = "network",
	[CLASS_FUSE] = "fuse",
	[CLASS_PROCFS] = "procfs",
	[CLASS_SYSFS] = "sysfs",
	[CLASS_PIPE] = "pipe",
	[CLASS_TCP] = "tcp",
	[CLASS_UDP] = "udp",
	[CLASS_UNIX] = "unix",
	[CLASS_SOCKET] = "socket",
	[CLASS_TERMINAL] = "terminal",
	[CLASS_DEVICE] = "device",
	[CLASS_EVENTFD] = "eventfd",
	[CLASS_EPOLL] = "epoll",
	[CLASS_TIMERFD] = "timerfd",
	[CLASS_SIGNALFD] = "signalfd",
	[CLASS_IO_URING] = "io_uring",
	[CLASS_ANONYMOUS] = "anonymous",
};

/* As /proc/PID/fd spells it. */
static char *path_of(const struct label *label)
{
	char *path;
	size_t size;

	if (label->inode && label->class == CLASS_ANONYMOUS) /* a namespace */
		return xasprintf("%s:[%llu]", label->text, label->inode);
	if (label->inode)
		return xasprintf("%s:[%llu]", label->class == CLASS_PIPE ? "pipe" : "socket",
				 label->inode);
	if (label->class >= CLASS_EVENTFD)
		return xasprintf("anon_inode:%s", label->text);

	FILE *out = xmemstream(&path, &size);

	fputs(label->cut ? "..." : label->length ? "" : "/", out);
	for (size_t end = label->length; end > 0;) {
		const char *before = memrchr(label->text, '\0', end - 1);
		const char *name = before ? before + 1 : label->text;

		end = (size_t)(name - label->text);
		if (*name != '/') /* the root of a file system that is mounted nowhere */
			fprintf(out, "/%.*s", (int)(label->length - end), name);
	}
	fclose(out);
	return path;
}

/* As ss(8) spells it: each NUL of an abstract name is an `@`. */
static char *unix_peer_of(const struct peer *peer)
{
	char name[UNIX_NAME_BYTES + 1] = "";

	for (size_t i = 0; i < peer->length && i < UNIX_NAME_BYTES; i++)
		name[i] = (char)(peer->address[i] ?: '@');
	return xasprintf("%sunix:%s", peer->serves ? "* to " : "", *name ? name : "(unnamed)");
}

static char *peer_of(const struct label *label)
{
	char host[INET6_ADDRSTRLEN] = "*";
	struct peer peer;

	memcpy(&peer, label->text, sizeof(peer));
	if (peer.family == AF_UNIX)
		return unix_peer_of(&peer);
	if (peer.length)
		inet_ntop(peer.family, peer.address, host, sizeof(host));
	return xasprintf(peer.serves		   ? "%s to :%u"
			 : peer.family == AF_INET6 ? "[%s]:%u"
						   : "%s:%u",
			 host, ntohs(peer.port));
}

void describe_subject(const struct label *label, const struct name *long_name, struct group *group)
{
	group->file_kind = xstrdup_or_null(kind_names[label->class]);
	if (label->form == FORM_PATH)
		group->path = path_of(label);
	else if (label->form == FORM_NAME)
		group->path = xstrdup(label->text);
	else if (label->form == FORM_LONG_NAME && long_name)
		group->path = xstrdup(long_name->text);
	else if (label->form == FORM_PEER)
		group->peer = peer_of(label);
}

void labels_read_names(struct loader *loader)
{
	bpf_map__set_max_entries(loader->skeleton->maps.name_scratch, SCRATCH_COUNT);
}

void labels_prepare(struct loader *loader, struct grouping by, uint32_t rows)
{
	struct trace_bpf *skeleton = loader->skeleton;
	unsigned int keys = grouping_keys(by);

	skeleton->rodata->group_keys = keys;
	/* Names of files and peers are what floods a table, so there is no room for their rests. */
	skeleton->rodata->rest_keys = grouping_rest_keys(by) & ~(PATH_KEYS | KEY(BY_PEER));
	if (keys & ~KEY(BY_KIND))
		bpf_map__set_max_entries(skeleton->maps.labels, rows);
	if (keys & ~KEY(BY_KIND) && keys & CALL_KEYS)
		bpf_map__set_max_entries(skeleton->maps.known_groups, 2 * GROUPED_RECORDS);
	if (keys & KEY(BY_PATH)) {
		bpf_map__set_max_entries(skeleton->maps.long_names, LONG_NAMES);
		labels_read_names(loader);
	}
}

struct labels labels_of(const struct loader *loader)
{
	const struct trace_bpf *skeleton = loader->skeleton;

	return (struct labels){ skeleton->rodata->group_keys,
				skeleton->rodata->rest_keys,
				{ loader, skeleton->maps.labels },
				{ loader, skeleton->maps.long_names } };
}

void labels_free(struct labels *labels)
{
	deferred_map_free(&labels->of_groups);
	deferred_map_free(&labels->long_names);
}

/* What the labels of some groups point to. Those labels point to nothing themselves. */
struct links {
	const key_list *groups;
	key_list labels;
	key_list long_names;
};

static void add_links(void *context, __u64 group, const void *value)
{
	const struct label *label = value;
	struct links *links = context;

	if (!keys_have(links->groups, group))
		return;
	if (label->task)
		*vec_push(&links->labels) = label->task;
	if (label->cgroup)
		*vec_push(&links->labels) = label->cgroup;
	if (label->form == FORM_LONG_NAME)
		*vec_push(&links->long_names) = label->inode;
}

bool labels_sweep(struct labels *labels, key_list *groups)
{
	struct links links = { groups };

	keys_sort(groups);
	deferred_map_walk(&labels->of_groups, add_links, &links);
	vec_each(link, &links.labels)
		*vec_push(groups) = *link;
	keys_sort(groups);
	keys_sort(&links.long_names);

	size_t removed = deferred_map_sweep(&labels->of_groups, groups) +
			 deferred_map_sweep(&labels->long_names, &links.long_names);

	vec_free(&links.labels);
	vec_free(&links.long_names);
	return removed;
}

static bool find_label(const struct labels *labels, __u64 group, struct label *label)
{
	return group && deferred_map_find(&labels->of_groups, group, label);
}

static void describe_task(const struct label *label, unsigned int keys, struct group *group)
{
	group->pid = (int)label->pid;
	group->tid = keys & KEY(BY_THREAD) ? (int)label->tid : 0;
	group->comm = group->comm ?: xstrdup(label->comm);
}

void describe_group(const struct labels *labels, const struct row_key *key, struct group *group)
{
	unsigned int keys = labels->keys;
	struct label label, linked;
	struct name name;

	*group = (struct group){ .other = key->group == GROUP_OTHER || key->call == CALL_OTHER,
				 .by_comm = keys & KEY(BY_COMM) };
	if (key->group == GROUP_NONE || key->group >= GROUP_OTHER)
		return;
	if (keys == KEY(BY_KIND)) {
		group->file_kind = xstrdup(kind_names[key->group]);
		return;
	}
	if (key->group & GROUP_REST) {
		group->other = true;
		keys = labels->rest_keys;
	} else {
		group->tag = row_tag(key->call, key->group);
	}
	if (!find_label(labels, key->group & (GROUP_REST - 1), &label))
		return;

	bool is_long = label.form == FORM_LONG_NAME &&
		       deferred_map_find(&labels->long_names, label.inode, &name);

	describe_subject(&label, is_long ? &name : NULL, group);
	if (keys & KEY(BY_COMM))
		group->comm = xstrdup(label.comm);
	if (find_label(labels, label.cgroup, &linked))
		group->cgroup = path_of(&linked);
	/* Where a call has nothing else to tell it apart, its group is that of its task. */
	if (keys & TASK_KEYS)
		describe_task(find_label(labels, label.task, &linked) ? &linked : &label, keys,
			      group);
}
