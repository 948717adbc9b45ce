#include "system/module/module.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/clock.h"

_Static_assert(RUNG_DISPATCHER + KMOD_RUNG_COUNT == RUNG_COUNT, "the rungs must be the same");

static int explain(int code, struct error *err)
{
	switch (code) {
	case -ENOENT:
		return fail(
			err, code,
			"the module is not loaded: `modprobe syscall_split`, or `make kmod` and insmod it");
	case -EACCES:
	case -EPERM:
		return fail(err, code,
			    "the module serves only root, with CAP_SYS_ADMIN and without seccomp");
	case -ENOTTY:
		return fail(err, code,
			    "the module is of another version: `make kmod`, and load it again");
	default:
		return fail_errno(err, code, "cannot use " KMOD_DEVICE);
	}
}

int module_open(struct error *err)
{
	int fd = open(KMOD_DEVICE, O_RDONLY | O_CLOEXEC);

	if (fd < 0)
		return explain(-errno, err);

	/* The count of 0 gives EINVAL only if the module knows the request and accepts us. */
	if (!ioctl(fd, KMOD_TIME_READ, &(struct kmod_read){ 0 }) || errno == EINVAL)
		return fd;

	int code = -errno;

	close(fd);
	return explain(code, err);
}

static struct rung_time in_ns(const struct kmod_timing *timing, double ns_per_tick)
{
	if (timing->missing)
		return (struct rung_time){ NAN, NAN, NAN };
	return (struct rung_time){
		.best_ns = (double)timing->best_ticks * ns_per_tick,
		.median_ns = (double)timing->median_ticks * ns_per_tick,
		.harness_ns = (double)timing->harness_ticks * ns_per_tick,
	};
}

int module_time_read(int module_fd, const struct readable *readable, unsigned int count,
		     struct rungs *rungs, struct error *err)
{
	const char *name = readable_name(readable->kind);
	struct kmod_read request = {
		.buffer = (uintptr_t)readable->buffer,
		.size = readable->size,
		.count = count,
		.fd = readable->fd,
		.refill_fd = readable->refill_fd,
	};

	/* Even Ctrl-Z makes the request fail with EINTR, so it is tried again. */
	if (TEMP_FAILURE_RETRY(ioctl(module_fd, KMOD_TIME_READ, &request)))
		return fail_errno(err, -errno, "the module cannot read a %s file", name);
	if (request.fewest_bytes != readable->bytes || request.most_bytes != readable->bytes)
		return fail(err, -EIO, "the module read %llu to %llu bytes of a %s file, not %zu",
			    request.fewest_bytes, request.most_bytes, name, readable->bytes);
	for (int rung = 0; rung < KMOD_RUNG_COUNT; rung++)
		rungs->at[RUNG_DISPATCHER + rung] =
			in_ns(&request.rungs[rung], (double)NS_PER_MS / (double)request.tsc_khz);
	return 0;
}

int module_time_clock(int module_fd, unsigned int count, double *ticks, long *seconds)
{
	struct kmod_clock request = { .count = count };

	if (ioctl(module_fd, KMOD_TIME_CLOCK, &request))
		return -errno;
	*ticks = (double)request.ticks;
	*seconds = (long)request.seconds;
	return 0;
}

int module_run_chain(int module_fd, struct kmod_chain *chain)
{
	return ioctl(module_fd, KMOD_RUN_CHAIN, chain) ? -errno : 0;
}

const volatile int *module_map_pid(int module_fd)
{
	const struct kmod_page *page =
		mmap(NULL, sizeof(*page), PROT_READ, MAP_SHARED, module_fd, 0);

	return page == MAP_FAILED ? NULL : &page->pid;
}
