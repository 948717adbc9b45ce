#include "system/target/target.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "system/target/cgroup.h"
#include "system/target/proc_stat.h"

static int watch(struct target *target, pid_t process, struct error *err)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLONESHOT };
	int pidfd = pidfd_open(process, 0);

	if (pidfd < 0)
		return fail_errno(err, -errno, "cannot watch process %d", process);
	*vec_push(&target->pidfds) = pidfd;

	/* A zombie leader whose other threads run is a live process, and its pidfd says so. */
	if (poll(&(struct pollfd){ pidfd, POLLIN, 0 }, 1, 0) > 0)
		return fail(err, -ESRCH, "process %d has exited, and is a zombie", process);
	if (epoll_ctl(target->exits_fd, EPOLL_CTL_ADD, pidfd, &event))
		return fail_errno(err, -errno, "cannot watch process %d", process);
	target->running++;
	return 0;
}

static int add_task(struct target *target, pid_t id, bool thread_only, struct error *err)
{
	const char *noun = thread_only ? "thread" : "process";
	pid_t process = proc_status_read_id(id, "Tgid");
	struct proc_stat task = { 0 };
	int code = proc_stat_read(id, true, &task);

	if (code && code != -ESRCH)
		return fail_errno(err, code, "cannot look at %s %d", noun, id);
	if (code || !process)
		return fail(err, -ESRCH, "no such %s: %d", noun, id);
	if (task.kernel_thread)
		return fail(err, -EINVAL, "%d is a kernel thread, which makes no system calls", id);
	if (process == getpid())
		return fail(err, -EINVAL, "%d is this program, which never traces itself", id);
	if (thread_only && task.zombie)
		return fail(err, -ESRCH, "thread %d has exited, and is a zombie", id);
	if (!thread_only && process != id) {
		target->thread = id;
		target->owner = process;
	}
	*vec_push(&target->ids) = thread_only ? id : process;
	return watch(target, process, err);
}

int target_open(struct target *target, const struct target_spec *spec, struct error *err)
{
	int code;

	*target = (struct target){ .exits_fd = epoll_create1(EPOLL_CLOEXEC),
				   .cgroup_fd = -1,
				   .command.status = -1 };
	if (target->exits_fd < 0)
		return fail_errno(err, -errno, "cannot watch the target");
	if (spec->named_by)
		return named_find(&target->named, spec, &target->hierarchy, err);
	if (spec->kind == TARGET_CGROUP) {
		target->cgroup_fd = cgroup_open(spec->cgroup, &target->cgroup_id, err);
		return target->cgroup_fd < 0 ? target->cgroup_fd : 0;
	}
	if (spec->kind == TARGET_COMMAND) {
		code = command_fork(&target->command, spec->command, err);
		if (code)
			return code;
		*vec_push(&target->ids) = target->command.pid;
		return watch(target, target->command.pid, err);
	}
	if (spec->ids.len && proc_is_foreign())
		return fail(err, -ENOENT,
			    "/proc does not show this pid namespace: mount -t proc proc /proc");
	vec_each(id, &spec->ids) {
		code = add_task(target, *id, spec->kind == TARGET_THREAD, err);
		if (code)
			return code;
	}
	return 0;
}

bool target_gone(struct target *target)
{
	struct epoll_event event;

	if (target->cgroup_fd >= 0)
		return cgroup_removed(target->cgroup_fd);
	while (epoll_wait(target->exits_fd, &event, 1, 0) > 0)
		target->running--;
	return target->pidfds.len && !target->running;
}

void target_close(struct target *target)
{
	command_close(&target->command);
	vec_each(pidfd, &target->pidfds)
		release_fd(pidfd);
	release_fd(&target->exits_fd);
	release_fd(&target->cgroup_fd);
	vec_free(&target->pidfds);
	vec_free(&target->ids);
	named_free(&target->named);
	hierarchy_free(&target->hierarchy);
}
