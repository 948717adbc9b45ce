#include "model/call_classes.h"

#include <fnmatch.h>
#include <string.h>

#include "base/memory.h"

/* Calls that take a folder's descriptor and a name. */
#define AT_CALLS                                                                                   \
	"creat execveat faccessat* fanotify_mark fchmodat* fchownat file_[gs]etattr fsconfig "     \
	"fspick fstatat64 futimesat inotify_add_watch linkat mkdirat mknodat mount_setattr "       \
	"move_mount name_to_handle_at newfstatat open open_tree* openat* readlinkat renameat* "    \
	"statx symlinkat unlinkat utimensat* *xattrat "

const struct call_class call_classes[] = {
	{ "%file",
	  AT_CALLS "access acct chdir chmod chown* chroot execve getcwd [gs]etxattr l[gs]etxattr "
		   "lchown* link listxattr llistxattr lremovexattr lstat* mkdir mknod mount "
		   "oldlstat oldstat pivot_root quotactl readlink removexattr rename rmdir stat "
		   "stat64 statfs* swapo* symlink truncate* umount* unlink uselib utime utimes" },
	{ "%desc",
	  AT_CALLS "_llseek _newselect bpf cachestat close copy_file_range dup* epoll_create* "
		   "epoll_ctl epoll_pwait* epoll_wait eventfd* *fadvise64* fallocate fanotify_init "
		   "fchdir fchmod fchown* fchroot fcntl* fdatasync f*xattr finit_module flock "
		   "fsmount fsopen fstat* fsync ftruncate* getdents* inotify_* io_uring_* ioctl "
		   "kexec_file_load landlock_* lseek memfd_* mmap* mq_getsetattr mq_notify mq_open "
		   "mq_timed* oldfstat open_by_handle_at perf_event_open pidfd_* pipe* poll ppoll* "
		   "pread* process_madvise process_mrelease pselect6* pwrite* quotactl_fd read "
		   "readahead readdir readv select sendfile* setns signalfd* splice "
		   "*sync_file_range* syncfs tee timerfd_* userfaultfd vmsplice write*" },
	{ "%network", "accept* bind connect getpeername getsock* listen *pmsg recv* send* "
		      "setsockopt shutdown socket*" },
	{ "%process", "clone* execve* exit* *fork *kill pidfd_send_signal rt_*sigqueueinfo wait*" },
	{ "%memory",
	  "break brk *et_mempolicy* io_destroy io_setup io_uring_register madvise "
	  "map_shadow_stack mbind migrate_pages mincore mlock* mmap* move_pages *mprotect "
	  "mremap mseal msync munlock* munmap remap_file_pages shmat shmdt" },
	{ "%signal", "io_uring_enter *kill pause pidfd_send_signal rt_* s[gs]etmask sig*" },
	{ "%ipc", "ipc msg* sem* shm*" },
	{ "%clock",
	  "adjtimex clock_adjtime* clock_getres* clock_[gs]ettime* [gs]ettimeofday time" },
	{ NULL },
};

const struct call_class *call_class_named(const char *name)
{
	name = strcmp(name, "%net") ? name : "%network";
	for (const struct call_class *class = call_classes; class->name; class ++)
		if (!strcmp(class->name, name))
			return class;
	return NULL;
}

bool call_class_has(const struct call_class *class, const char *syscall)
{
	AUTO_FREE char *patterns = xstrdup(class->calls);

	for (char *rest = patterns; rest;)
		if (!fnmatch(strsep(&rest, " "), syscall, 0))
			return true;
	return false;
}
