/* Whom the programs count, and from when to when. */
#include "capture/core/loader.h"

#include <errno.h>
#include <sys/pidfd.h>
#include <unistd.h>

#include "base/clock.h"

/* A child born while its parent was being marked is found by the next pass. */
#define MAX_MARKING_PASSES 8

int loader_read_tasks(struct bpf_link *link, size_t size, ring_buffer_sample_fn deliver,
		      void *context)
{
	AUTO_CLOSE int fd = bpf_iter_create(bpf_link__fd(link));
	AUTO_FREE void *record = xcalloc(1, size);

	if (fd < 0)
		return fd;
	/*
	 * A larger read could overflow the kernel's buffer, and bpf_seq_read() would then visit a
	 * task twice. It gives EAGAIN after a million tasks without a record.
	 */
	for (ssize_t got; (got = read(fd, record, size));) {
		if (got < 0 && errno != EAGAIN)
			return -errno;
		if (got > 0 && deliver)
			deliver(context, record, size);
	}
	return 0;
}

void loader_set_counting(struct loader *loader, bool counting)
{
	loader->control->counting = counting;
	__atomic_add_fetch(&loader->control->generation, 1, __ATOMIC_SEQ_CST);
}

int loader_count_self(struct loader *loader, bool count, struct error *err)
{
	struct thread self = { .call = { .state = STATE_FRESH, .group = GROUP_CALIBRATION } };
	int threads = bpf_map__fd(loader->skeleton->maps.threads);
	AUTO_CLOSE int pidfd = pidfd_open(getpid(), 0);
	int code = count ? bpf_map_update_elem(threads, &pidfd, &self, BPF_ANY)
			 : bpf_map_delete_elem(threads, &pidfd);

	if (code)
		return fail_errno(err, code, "cannot calibrate");
	loader_set_counting(loader, count);
	return 0;
}

static int mark_existing(struct loader *loader)
{
	for (int pass = 0; pass < MAX_MARKING_PASSES; pass++) {
		uint32_t before = loader->status->marked_threads;
		int code = loader_read_tasks(loader->skeleton->links.mark_existing, 1, NULL, NULL);

		if (code || loader->status->marked_threads == before)
			return code;
		loader_set_counting(loader, true); /* for those that were running when marked */
	}
	return 0;
}

static enum scope scope_of(const struct target_spec *spec)
{
	switch (spec->kind) {
	case TARGET_THREAD:
		return SCOPE_THREAD;
	case TARGET_CGROUP:
		return SCOPE_CGROUP;
	case TARGET_MACHINE:
		return SCOPE_MACHINE;
	default:
		return spec->no_children ? SCOPE_PROCESSES : SCOPE_TREES;
	}
}

int loader_start(struct loader *loader, const struct target_spec *spec, const struct target *target,
		 struct error *err)
{
	if (target->ids.len > MAX_ROOTS)
		return fail(err, -E2BIG, "more than %d processes were named", MAX_ROOTS);
	for (size_t i = 0; i < target->ids.len; i++) {
		int code = bpf_map_update_elem(bpf_map__fd(loader->skeleton->maps.roots),
					       &target->ids.at[i], &(uint8_t){ 1 }, BPF_ANY);

		if (code)
			return fail_errno(err, code, "cannot name the target to the kernel");
	}
	loader->control->held = spec->kind == TARGET_COMMAND;
	loader->status->saw_seccomp = false;
	loader->control->start_ns = monotonic_ns();
	loader->control->scope = scope_of(spec);
	loader_set_counting(loader, true);

	int code = mark_existing(loader);

	if (code)
		return fail_errno(err, code, "cannot find the target's threads");
	if (target->ids.len && !loader->status->marked_threads)
		return fail(err, -ESRCH, "the target exited before tracing began");
	return 0;
}
