// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "read.h"

#include <linux/file.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/sort.h>
#include <linux/uaccess.h>

#include "calls.h"

#ifndef fd_file /* before 6.12 */
#define fd_file(descriptor) ((descriptor).file)
#endif

#define SUBTICKS 256 /* the parts of a tick, in which the answer is given */

struct job {
	struct kmod_read *request;
	struct read_call call;
	loff_t start; /* where to rewind to; negative for a file that is not rewound */
	u64 *ticks;   /* `count` for each rung */
};

static u64 *ticks_of(const struct job *job, int rung)
{
	return job->ticks + rung * job->request->count;
}

/* The method's rungs bypass vfs_read(), so its first checks are repeated here. */
static long check_call(const struct read_call *call)
{
	if (!call->file || !(call->file->f_mode & FMODE_READ))
		return -EBADF;
	if (!(call->file->f_mode & FMODE_CAN_READ))
		return -EINVAL;
	return access_ok(call->buffer, call->size) ? 0 : -EFAULT;
}

static long find_start(struct job *job)
{
	umode_t mode = file_inode(job->call.file)->i_mode;

	job->start = -ESPIPE;
	if (S_ISREG(mode) || S_ISBLK(mode))
		job->start = call_lseek(job->call.fd, 0, SEEK_CUR);
	return job->start < 0 && job->start != -ESPIPE ? job->start : 0;
}

static long refill(const struct job *job)
{
	long written;

	if (job->request->refill_fd == -1 || !job->call.size)
		return 0;
	written = call_write(job->request->refill_fd, job->call.buffer, job->call.size);
	if (written < 0)
		return written;
	if (written == job->call.size)
		return 0;
	return signal_pending(current) ? -EINTR : -EIO;
}

static long read_once(struct job *job, int rung, u64 *ticks)
{
	struct kmod_read *request = job->request;
	long result = refill(job) ?: rung_read(rung, &job->call, ticks);

	if (result < 0)
		return result;
	request->fewest_bytes = min_t(u64, request->fewest_bytes, result);
	request->most_bytes = max_t(u64, request->most_bytes, result);
	if (job->start >= 0)
		result = call_lseek(job->call.fd, job->start, SEEK_SET);
	return min(result, 0L);
}

/* The rungs take turns, so that a change in the machine's speed affects them all alike. */
static long repeat(struct job *job)
{
	for (u64 turn = 0; turn < job->request->count; turn++) {
		for (int rung = 0; rung < ALL_RUNGS; rung++) {
			u64 *ticks = ticks_of(job, rung) + turn;
			long code = 0;

			if (signal_pending(current))
				return -EINTR;
			if (rung >= KMOD_RUNG_COUNT)
				rung_read(rung, &job->call, ticks);
			else if (!rung_is_missing(rung))
				code = read_once(job, rung, ticks);
			if (code)
				return code;
			cond_resched();
		}
	}
	return 0;
}

static int compare_ticks(const void *left, const void *right)
{
	u64 a = *(const u64 *)left, b = *(const u64 *)right;

	return (a > b) - (a < b);
}

static u64 less(u64 ticks, u64 harness_ticks)
{
	return ticks > harness_ticks ? ticks - harness_ticks : 0;
}

/*
 * An arm64 counter can tick as seldom as every 40 ns. A call then takes one count or the next, and
 * how often it takes each tells the fraction. Returns SUBTICKS.
 */
static u64 fine_median(const u64 *sorted, u64 count)
{
	u64 middle = sorted[count / 2], sum = 0, near = 0;

	for (u64 i = 0; i < count; i++) {
		if (sorted[i] + 1 >= middle && sorted[i] <= middle + 1) {
			sum += sorted[i];
			near++;
		}
	}
	return SUBTICKS * sum / near;
}

static void summarise(struct job *job)
{
	u64 count = job->request->count;

	for (int rung = 0; rung < ALL_RUNGS; rung++)
		sort(ticks_of(job, rung), count, sizeof(u64), compare_ticks, NULL);
	for (int rung = 0; rung < KMOD_RUNG_COUNT; rung++) {
		const u64 *ticks = ticks_of(job, rung);
		const u64 *harness = ticks_of(job, rung_harness(rung));
		u64 harness_ticks = fine_median(harness, count);
		u64 median_ticks = less(fine_median(ticks, count), harness_ticks);

		job->request->rungs[rung] = (struct kmod_timing){
			.best_ticks = min(SUBTICKS * less(ticks[0], harness[0]), median_ticks),
			.median_ticks = median_ticks,
			.harness_ticks = harness_ticks,
			.missing = rung_is_missing(rung),
		};
	}
	job->request->tsc_khz = SUBTICKS * ticks_per_s() / MSEC_PER_SEC;
}

static long time_file(struct kmod_read *request, struct file *file)
{
	struct job job = {
		.request = request,
		.call = { request->fd, file, u64_to_user_ptr(request->buffer), request->size },
	};
	long code = check_call(&job.call) ?: find_start(&job);

	if (code)
		return code;
	job.ticks = kvcalloc(ALL_RUNGS * request->count, sizeof(u64), GFP_KERNEL_ACCOUNT);
	if (!job.ticks)
		return -ENOMEM;
	request->fewest_bytes = U64_MAX;
	request->most_bytes = 0;
	code = repeat(&job);
	if (!code)
		summarise(&job);
	kvfree(job.ticks);
	return code;
}

long read_request(struct kmod_read __user *user_request)
{
	struct kmod_read request;
	struct fd descriptor;
	long code;

	if (copy_from_user(&request, user_request, sizeof(request)))
		return -EFAULT;
	if (!request.count || request.count > KMOD_MAX_COUNT || request.size > KMOD_MAX_SIZE)
		return -EINVAL;
	if (request.refill_fd < -1)
		return -EBADF;

	/*
	 * Not fget(): with a second reference to the file, read() locks its position (fdget_pos()),
	 * and the outer rungs would time a path that the caller's own reads do not take.
	 */
	descriptor = fdget(request.fd);
	code = time_file(&request, fd_file(descriptor));
	fdput(descriptor);
	if (code)
		return code;
	return copy_to_user(user_request, &request, sizeof(request)) ? -EFAULT : 0;
}
