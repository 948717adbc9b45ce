#include "system/symbols/mapped_files.h"

#include <elf.h>
#include <errno.h>
#include <linux/magic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "system/host/facts.h"
#include "system/symbols/debug_file.h"
#include "system/symbols/root.h"
#include "system/target/live_thread.h"

#define MAX_ANCESTORS 16

/*
 * A file's times can lag by a tick of the kernel's clock, and some file systems keep only seconds.
 */
#define TICK_NS (10 * (int64_t)NS_PER_MS)
#define COARSE_TICK_NS (2 * (int64_t)NS_PER_S)
#define MAX_AGE_S 1000000000

struct mapped_file {
	uint64_t device;
	uint64_t inode;
	char *path;
	int fd; /* while it is open, no other file can get the inode's number */

	/* The file was as `facts` says from `changed_ns` to `checked_ns`. */
	struct stat facts;
	int64_t changed_ns;
	uint64_t checked_ns;
	bool was_read;
	bool is_unreadable; /* it is not ELF, or the reader did not survive it */
	bool is_identified;
	struct identity identity;
	struct read_file contents; /* it has a serial once reading has begun */
};

/* These give stat() another device than the one that the kernel tells of a mapping. */
static bool renumbers_devices(int fd)
{
	struct statfs system;

	return !fstatfs(fd, &system) &&
	       (system.f_type == OVERLAYFS_SUPER_MAGIC || system.f_type == BTRFS_SUPER_MAGIC);
}

/* Takes over `fd`. Under another's root, a file of another file system may have the same inode. */
static int if_mapped(int fd, const struct mapping *mapping, bool own_root)
{
	struct stat file;

	if (fstat(fd, &file) || file.st_ino != mapping->inode ||
	    (!own_root && file.st_dev != mapping->device && !renumbers_devices(fd)))
		release_fd(&fd);
	return fd;
}

/* Takes over `root`. */
static int open_under(int root, const struct mapping *mapping, bool own_root, bool *refused)
{
	int fd = root_open(root, mapping->path, LINKS_WITHIN_ROOT, MAX_ELF_FILE_BYTES);

	*refused |= fd < 0 && errno == EACCES;
	release_fd(&root);
	return if_mapped(fd, mapping, own_root);
}

static bool is_still_mapped(struct mapped_files *self, pid_t pid, const struct mapping *mapping)
{
	const struct mapping *now = mapping_at(self->mappings, pid, mapping->start, monotonic_ns());

	return now && now->inode == mapping->inode && now->device == mapping->device;
}

/* A process that has ended has no root, so its ancestors' are tried, which are usually the same. */
static int open_mapped(struct mapped_files *self, pid_t pid, const struct mapping *mapping)
{
	int fd = root_open_mapped(pid, mapping->start, mapping->end, MAX_ELF_FILE_BYTES);
	bool refused = false;

	/* On Linux 6.1, a file that an overlay has copied up has another inode in stat(). */
	if (!renumbers_devices(fd) || !is_still_mapped(self, pid, mapping))
		fd = if_mapped(fd, mapping, true);
	for (int i = 0; fd < 0 && pid && i < MAX_ANCESTORS;
	     i++, pid = mappings_parent(self->mappings, pid))
		fd = open_under(root_of(pid), mapping, !i, &refused);
	if (fd < 0)
		fd = open_under(root_of_tool(), mapping, false, &refused);
	self->was_refused |= fd < 0 && refused;
	return fd;
}

int mapped_files_inherited_root(struct mapped_files *files, pid_t pid)
{
	int root = -1;

	for (int i = 0;
	     root < 0 && i < MAX_ANCESTORS && (pid = mappings_parent(files->mappings, pid)); i++)
		root = root_of(pid);
	return root < 0 ? root_of_tool() : root;
}

static void file_free(struct mapped_file *file)
{
	release_fd(&file->fd);
	free(file->path);
}

/* When all places are taken, the file that has gone unused for longest gives up its own. */
static struct mapped_file *free_place(struct mapped_files *self)
{
	struct mapped_file *oldest = self->files.at;

	if (self->files.len < MAX_MAPPED_FILES)
		return vec_push(&self->files);
	vec_each(file, &self->files)
		if (file->checked_ns < oldest->checked_ns)
			oldest = file;
	file_free(oldest);
	return oldest;
}

static bool is_vdso(const struct mapping *mapping)
{
	return !mapping->inode && !strcmp(mapping->path, "[vdso]");
}

/* All processes of one word size have the same vDSO, and only a 32-bit one has it this low. */
static uint64_t device_of(const struct mapping *mapping)
{
	return is_vdso(mapping) ? mapping->start <= UINT32_MAX : mapping->device;
}

/* Ours serves for 64 bits. The other kind is read from the first process that lives long enough. */
static struct mapped_file *copy_vdso(struct mapped_files *self, pid_t pid,
				     const struct mapping *mapping)
{
	char theirs[MAX_MEMORY_BYTES];
	size_t size = MIN(mapping->end - mapping->start, sizeof(theirs));
	const char *image = device_of(mapping) ? theirs : host_vdso(&size);
	AUTO_CLOSE int fd = memfd_create("vdso", MFD_CLOEXEC);

	if (image == theirs && (answers_read_memory(self->answers, live_thread_of(pid),
						    mapping->start, theirs, size) != size ||
				memcmp(theirs, ELFMAG, SELFMAG) != 0))
		return NULL;
	if (!image || write(fd, image, size) != (ssize_t)size)
		return NULL;

	struct mapped_file *file = free_place(self);

	*file = (struct mapped_file){ device_of(mapping), 0, xstrdup(mapping->path), take_fd(&fd),
				      .changed_ns = INT64_MIN };
	fstat(file->fd, &file->facts);
	return file;
}

static struct mapped_file *file_of(struct mapped_files *self, pid_t pid,
				   const struct mapping *mapping)
{
	vec_each(file, &self->files)
		if (file->inode == mapping->inode && file->device == device_of(mapping) &&
		    !strcmp(file->path, mapping->path))
			return file;
	if (is_vdso(mapping))
		return copy_vdso(self, pid, mapping);
	vec_each(missing, &self->missing)
		if (missing->pid == pid && missing->start == mapping->start)
			return NULL;

	int fd = open_mapped(self, pid, mapping);

	if (fd < 0) {
		*vec_push(&self->missing) = (struct missing_file){ pid, mapping->start };
		return NULL;
	}

	struct mapped_file *file = free_place(self);

	*file = (struct mapped_file){ mapping->device, mapping->inode, xstrdup(mapping->path), fd };
	return file;
}

static bool same_time(struct timespec a, struct timespec b)
{
	return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

/* It proves little by itself, since `cp -p` sets the time that a file was modified. */
static bool looks_unwritten(const struct stat *before, const struct stat *now)
{
	return before->st_size == now->st_size && same_time(before->st_mtim, now->st_mtim);
}

/* Any change moves ctime, and so does the deletion of a program that goes on running. */
static bool is_unchanged(const struct stat *before, const struct stat *now)
{
	return looks_unwritten(before, now) &&
	       (same_time(before->st_ctim, now->st_ctim) || (before->st_nlink && !now->st_nlink));
}

/* On the clock of stacks. A file server's clock may be ahead of ours, which gives `otherwise`. */
static int64_t change_time_ns(const struct stat *facts, int64_t otherwise)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	if (facts->st_ctim.tv_sec < now.tv_sec - MAX_AGE_S)
		return INT64_MIN;
	if (facts->st_ctim.tv_sec > now.tv_sec)
		return otherwise;
	return (int64_t)monotonic_ns() - (now.tv_sec - facts->st_ctim.tv_sec) * (int64_t)NS_PER_S -
	       (now.tv_nsec - facts->st_ctim.tv_nsec);
}

/* Whether a stack that came after the last check is still of what was read before this change. */
static bool precedes_change(struct mapped_files *self, const struct mapped_file *file,
			    const struct stat *now, pid_t pid, const struct mapping *mapping,
			    uint64_t time_ns)
{
	bool earlier = (int64_t)time_ns < change_time_ns(now, INT64_MIN);

	if (mapping->time_ns > file->checked_ns)
		return earlier && looks_unwritten(&file->facts, now);
	return earlier || mappings_program_end_ns(self->mappings, pid, time_ns) != UINT64_MAX;
}

/* A program cannot be written while it runs, so a change before it ended came before it began. */
static bool follows_change(struct mapped_files *self, const struct mapped_file *file, pid_t pid,
			   uint64_t time_ns)
{
	int64_t latest_ns =
		file->changed_ns + (file->facts.st_ctim.tv_nsec ? TICK_NS : COARSE_TICK_NS);

	if ((int64_t)time_ns < file->changed_ns)
		return false;
	return (int64_t)time_ns >= latest_ns ||
	       mappings_program_end_ns(self->mappings, pid, time_ns) >= (uint64_t)latest_ns;
}

static void forget_contents(struct mapped_file *file)
{
	file->contents = (struct read_file){ 0 };
	file->was_read = file->is_unreadable = file->is_identified = false;
}

static const struct read_file *contents_of(const struct mapped_file *file)
{
	return file->was_read && !file->is_unreadable ? &file->contents : NULL;
}

static enum reply identify(struct mapped_files *self, struct mapped_file *file)
{
	enum reply reply = file->is_identified
				   ? REPLY_KNOWN
				   : answers_ask(self->answers, &file->contents, file->path,
						 (struct question){ ASK_IDENTITY }, &file->fd, 1);

	if (!file->is_identified && reply == REPLY_KNOWN)
		file->identity = self->answers->reader.answer.identity;
	file->is_identified = reply == REPLY_KNOWN;
	return reply;
}

static enum reply send_to_reader(struct mapped_files *self, struct mapped_file *file, pid_t pid)
{
	AUTO_CLOSE int own_root = root_of(pid);
	AUTO_CLOSE int inherited = own_root < 0 ? mapped_files_inherited_root(self, pid) : -1;
	struct origin origin = { file->fd, file->path, own_root < 0 ? inherited : own_root,
				 own_root >= 0 };
	int fds[1 + MAX_DEBUG_FILES] = { file->fd };
	size_t count = 1 + debug_files_open(&file->identity, &origin, fds + 1);
	enum reply reply = answers_ask(self->answers, &file->contents, file->path,
				       (struct question){ ASK_PROGRAM }, fds, count);

	while (count > 1)
		release_fd(&fds[--count]);
	return reply;
}

/* If the reader is late, the next call goes on from there. */
static void read_contents(struct mapped_files *self, struct mapped_file *file, pid_t pid)
{
	struct stat after;

	if (!file->contents.serial)
		file->contents = answers_new_file(self->answers, (uint32_t)(file - self->files.at));

	enum reply reply = identify(self, file);

	if (reply == REPLY_KNOWN)
		reply = send_to_reader(self, file, pid);
	if (reply == REPLY_LATE)
		return;
	file->was_read = true;
	file->is_unreadable = reply != REPLY_KNOWN;
	file->contents.life = self->answers->reader.life + 1;
	if (fstat(file->fd, &after) || !is_unchanged(&file->facts, &after)) {
		forget_contents(file);
		file->checked_ns = 0;
	}
}

/* In an overlay, the descriptor now leads to one container's own copy, which others do not run. */
static void open_again(struct mapped_files *self, struct mapped_file *file, pid_t pid,
		       const struct mapping *mapping, struct stat *facts)
{
	int fd = open_mapped(self, pid, mapping);

	if (fd < 0)
		return;
	release_fd(&file->fd);
	file->fd = fd;
	fstat(fd, facts);
}

const struct read_file *mapped_binary(struct mapped_files *files, pid_t pid,
				      const struct mapping *mapping, uint64_t time_ns)
{
	struct mapped_file *file =
		mapping->inode || is_vdso(mapping) ? file_of(files, pid, mapping) : NULL;

	if (!file)
		return NULL;
	if (time_ns > file->checked_ns) {
		uint64_t now_ns = monotonic_ns();
		struct stat now;

		if (fstat(file->fd, &now))
			return NULL;
		if (!is_unchanged(&file->facts, &now)) {
			if (file->was_read &&
			    precedes_change(files, file, &now, pid, mapping, time_ns))
				return contents_of(file);
			if (file->checked_ns)
				open_again(files, file, pid, mapping, &now);
			file->changed_ns =
				change_time_ns(&now, file->was_read ? (int64_t)now_ns : INT64_MIN);
			forget_contents(file);
		}
		file->facts = now;
		file->checked_ns = now_ns;
	}
	if (!follows_change(files, file, pid, time_ns))
		return NULL;
	if (!file->is_unreadable && !answers_hold(files->answers, &file->contents))
		read_contents(files, file, pid);
	return contents_of(file);
}

int mapped_descriptor(struct mapped_files *files, pid_t pid, const struct mapping *mapping)
{
	const struct mapped_file *file = file_of(files, pid, mapping);

	return file ? file->fd : -1;
}

void mapped_files_free(struct mapped_files *files)
{
	vec_each(file, &files->files)
		file_free(file);
	vec_free(&files->files);
	vec_free(&files->missing);
}
