/* From the programs' labels to the names of groups. */
#include "system/loader/sums.h"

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

void describe_group(const struct loader *loader, const struct row_key *key, struct group *group)
{
	enum grouping by = loader->skeleton->rodata->grouping;
	struct label label;

	*group = (struct group){ .other = key->group == GROUP_OTHER || key->call == CALL_OTHER };
	if (key->group == GROUP_NONE || key->group >= GROUP_OTHER)
		return;
	if (by == BY_KIND) {
		group->file_kind = xstrdup(kind_names[key->group]);
		return;
	}
	if (bpf_map_lookup_elem(bpf_map__fd(loader->skeleton->maps.labels), &key->group, &label))
		return;
	if (by == BY_FILE) {
		group->file_kind = xstrdup(kind_names[label.class]);
		group->path = path_of(&label);
		return;
	}
	group->pid = (int)label.pid;
	group->tid = by == BY_THREAD ? (int)label.tid : 0;
	group->comm = xstrdup(label.text);
}
