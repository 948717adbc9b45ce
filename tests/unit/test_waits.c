/* From the frames of a sleeper to a reason, and from sampled sleeps to a row's parts. */
#include "fixtures.h"

#include <math.h>

#include "analysis/waits.h"
#include "bpf/terms.h"

#define EVIDENCE CLEANUP(evidence_free) struct evidence
#define RESULT CLEANUP(result_free) struct result
#define TRIALS 400

static const char *reason_of(const char *const *frames, uint32_t flags)
{
	struct sleep_signs signs = NO_SLEEP_SIGNS;

	for (; *frames; frames++)
		sleep_signs_add(&signs, sleep_signs_of(*frames));
	return reason_names[sleep_reason(signs, flags)];
}

static void the_frame_that_says_most_gives_the_reason(void **state UNUSED)
{
	const char *const *const stacks[] = {
		NAMES("input", "anon_pipe_read", "vfs_read"),
		NAMES("full", "wait_woken", "sk_stream_wait_memory", "tcp_sendmsg_locked"),
		NAMES("lock", "__mutex_lock.constprop.0", "pipe_read"),
		NAMES("lock", "__lock_sock", "sk_wait_data"),
		NAMES("lock", "rwsem_down_write_slowpath", "vfs_fsync_range"),
		NAMES("disk", "io_schedule", "folio_wait_bit_common", "filemap_read"),
		NAMES("memory", "io_schedule_timeout", "balance_dirty_pages"),
		NAMES("poll", "schedule_hrtimeout", "io_cqring_wait"),
		NAMES("poll", "do_epoll_pwait.part.0", "__x64_sys_epoll_pwait"),
		NAMES("timer", "do_nanosleep", "__x64_sys_clock_nanosleep"),
		NAMES("stopped", "ptrace_stop", "kernel_clone"),
		NAMES("other", "some_driver_ioctl", "__x64_sys_ioctl"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		assert_string_equal(reason_of(stacks[i] + 1, 0), stacks[i][0]);
}

static void what_a_thread_did_before_tells_some_reasons(void **state UNUSED)
{
	const char *const *events = NAMES("read_events", "do_io_getevents");
	const char *const *ring = NAMES("io_cqring_wait");
	const char *const *selecting = NAMES("do_select");

	assert_string_equal(reason_of(events, 0), "poll");
	assert_string_equal(reason_of(events, STACK_BEGAN_WRITE), "disk");
	assert_string_equal(reason_of(ring, STACK_BEGAN_READ), "disk");
	assert_string_equal(reason_of(ring, STACK_BEGAN_WRITE), "poll");
	assert_string_equal(reason_of(NAMES("ep_poll"), STACK_BEGAN_READ), "poll");
	assert_string_equal(reason_of(selecting, STACK_AFTER_REFUSAL), "poll");
	assert_string_equal(reason_of(selecting, STACK_AFTER_REFUSAL | STACK_NO_DESCRIPTORS),
			    "backoff");
	assert_string_equal(reason_of(NAMES("do_nanosleep"), STACK_AFTER_TCP_TIMER), "timer");
	assert_string_equal(kernel_lock_name(sleep_signs_of("vm_mmap_pgoff")), "mmap_lock");
}

static void flags_tell_what_frames_cannot(void **state UNUSED)
{
	const char *const *futex = NAMES("futex_wait_queue", "do_futex");
	const char *const *commit = NAMES("btrfs_wait_for_commit");

	assert_string_equal(reason_of(futex, 0), "futex");
	assert_string_equal(reason_of(futex, STACK_FUTEX_LOCK), "mutex");
	assert_string_equal(reason_of(commit, STACK_UNINTERRUPTIBLE), "disk");
	assert_string_equal(reason_of(commit, 0), "other");
	assert_string_equal(reason_of(NAMES("get_signal"), STACK_STOPPED), "stopped");
}

static void an_uninterruptible_sleep_is_a_stall_and_disk_is_storage(void **state UNUSED)
{
	const char *const *const stacks[] = {
		NAMES("kernel", "some_driver_ioctl", "vfs_ioctl"),
		NAMES("kernel", "msleep", "do_select"),
		NAMES("kernel", "wait_for_completion", "cgroup_procs_write",
		      "kernfs_fop_write_iter", "vfs_write"),
		NAMES("kernel", "synchronize_rcu", "ext4_ioctl"),
		NAMES("kernel", "__wait_rcu_gp", "expand_files", "alloc_fd"),
		NAMES("scanner", "fanotify_handle_event", "fsnotify", "vfs_open"),
		NAMES("disk", "wait_for_completion", "nvme_submit_user_cmd", "vfs_ioctl"),
		NAMES("child", "wait_for_completion_state", "kernel_clone"),
	};

	for (size_t i = 0; i < ARRAY_SIZE(stacks); i++)
		assert_string_equal(reason_of(stacks[i] + 1, STACK_UNINTERRUPTIBLE), stacks[i][0]);
}

static void eleven_reasons_are_stalls(void **state UNUSED)
{
	char stalls[100] = "", *end = stalls;

	for_each_reason(reason) {
		assert_int_equal(reason_named(reason_names[reason]), reason);
		if (reason_is_stall(reason))
			end = stpcpy(stpcpy(end, " "), reason_names[reason]);
	}
	assert_string_equal(
		stalls,
		" cpu throttled memory scanner lock kernel network backoff disk mutex full");
}

static struct tally *add_tally(struct evidence *evidence, const char *syscall, double wait_ns)
{
	struct tally *tally = vec_push(&evidence->tallies);

	*tally =
		(struct tally){ (uint32_t)evidence->tallies.len, .calls = 100, .wait_ns = wait_ns };
	snprintf(tally->syscall, sizeof(tally->syscall), "%s", syscall);
	evidence->sleeps.present = true;
	return tally;
}

/* To the row that was added last. */
static struct sleep_sum *add_sleeps(struct evidence *evidence, enum reason reason,
				    double certain_ns, double drawn_ns)
{
	struct sleep_sum *sum = vec_push(&evidence->sleeps.sums);

	*sum = (struct sleep_sum){ (uint32_t)evidence->tallies.len, reason,
				   .certain_ns = certain_ns, .drawn_ns = drawn_ns,
				   .drawn_variance = drawn_ns };
	return sum;
}

static void wake(struct sleep_sum *sum, int pid)
{
	sum->has_waker = true;
	sum->waker = (struct waker){ WOKEN_BY_TASK, "worker", pid, "kill", true };
}

/* Of the row that was added last. */
static const struct waits *split(const struct evidence *evidence, struct result *result)
{
	CLEANUP(sleep_index_free) struct sleep_index index = sleep_index_make(evidence);
	struct row *row = result_add_row(result);

	split_wait(&index, &evidence->tallies.at[evidence->tallies.len - 1], row);
	return &row->waits;
}

static long ns_of(const struct waits *waits, enum reason reason)
{
	return lround(waits_find(waits, reason).sum_ns);
}

static void long_sleeps_are_exact_and_drawn_ones_share_the_rest(void **state UNUSED)
{
	EVIDENCE evidence = { 0 };
	RESULT result = { 0 };
	struct tally *tally = add_tally(&evidence, "futex", 10000);

	tally->runq_ns = 1000;
	tally->throttled_ns = 400;
	tally->waits = 54;
	tally->extra_waits = 4;
	add_sleeps(&evidence, REASON_LOCK, 5000, 0);
	add_sleeps(&evidence, REASON_MUTEX, 0, 500);
	add_sleeps(&evidence, REASON_FUTEX, 0, 1500);

	const struct waits *waits = split(&evidence, &result);

	assert_int_equal(waits->calls, 50);
	assert_int_equal(ns_of(waits, REASON_CPU), 600);
	assert_int_equal(ns_of(waits, REASON_THROTTLED), 400);
	assert_int_equal(ns_of(waits, REASON_LOCK), 5000);
	assert_int_equal(ns_of(waits, REASON_MUTEX), 1000);
	assert_int_equal(ns_of(waits, REASON_FUTEX), 3000);
	assert_int_equal(waits->parts.at[0].reason, REASON_LOCK);
	assert_int_equal(waits_stall_ns(waits), 7000);
	assert_true(waits_find(waits, REASON_CPU).ci95_ns == 0);
	assert_true(waits_find(waits, REASON_MUTEX).ci95_ns > 0);
}

static void a_row_without_samples_borrows_from_its_call_and_says_so(void **state UNUSED)
{
	EVIDENCE evidence = { 0 };
	RESULT result = { 0 };

	add_tally(&evidence, "read", 9000);
	add_sleeps(&evidence, REASON_INPUT, 0, 9000);
	add_tally(&evidence, "read", 100);

	const struct waits *waits = split(&evidence, &result);

	assert_int_equal(ns_of(waits, REASON_INPUT), 100);
	assert_int_equal(waits->parts.at[0].ci95_ns, 100);
	add_tally(&evidence, "write", 100);
	assert_int_equal(ns_of(split(&evidence, &result), REASON_OTHER), 100);
}

static void without_symbols_there_are_no_reasons(void **state UNUSED)
{
	EVIDENCE evidence = { 0 };
	RESULT result = { 0 };

	add_tally(&evidence, "read", 9000)->waits = 3;
	evidence.sleeps.present = false;

	const struct waits *waits = split(&evidence, &result);

	assert_false(waits->has_parts);
	assert_true(isnan(waits_find(waits, REASON_CPU).sum_ns));
	assert_int_equal(waits->calls, 3);
}

static void ten_wakers_are_named_and_a_reason_joins_workers(void **state UNUSED)
{
	EVIDENCE evidence = { 0 };
	RESULT result = { 0 };

	add_tally(&evidence, "epoll_wait", 7800);
	for (int pid = 1; pid <= 12; pid++)
		wake(add_sleeps(&evidence, REASON_POLL, 100 * pid, 0), pid);

	const struct waits *waits = split(&evidence, &result);
	const struct waker *rest = &waits->wakers.at[9];

	assert_int_equal(waits->wakers.len, 11);
	assert_int_equal(waits->wakers.at[0].pid, 12);
	assert_int_equal(rest->by, WOKEN_BY_OTHER);
	assert_int_equal(lround(rest->sum_ns), 300);
	assert_int_equal(waits->parts.at[0].wakers.len, 1);
	assert_int_equal(lround(wait_part_ended_within_ns(waits->parts.at)), 7800);
}

/*
 * Draws from `count` sleeps of up to twice `mean_ns`, as the kernel side does. Returns their sum.
 */
static double draw(struct sleep_sum *sum, int count, double mean_ns, double period_ns,
		   uint64_t *seed)
{
	double all_ns = 0;

	while (count--) {
		double ns = (double)(fixture_random(seed) % (uint64_t)(2 * mean_ns));

		all_ns += ns;
		if (ns >= period_ns) {
			sum->certain_ns += ns;
		} else if (ns > (double)(fixture_random(seed) % (uint64_t)period_ns)) {
			sum->drawn_ns += period_ns;
			sum->drawn_variance += period_ns * (period_ns - ns);
		}
	}
	return all_ns;
}

static void an_interval_holds_the_true_sum_19_times_in_20(void **state UNUSED)
{
	uint64_t seed = 16;
	int held = 0;

	for (int trial = 0; trial < TRIALS; trial++) {
		EVIDENCE evidence = { 0 };
		RESULT result = { 0 };
		struct tally *tally = add_tally(&evidence, "futex", 0);
		double mutex_ns =
			draw(add_sleeps(&evidence, REASON_MUTEX, 0, 0), 500, 3e3, 5e4, &seed);

		tally->wait_ns = mutex_ns + draw(add_sleeps(&evidence, REASON_FUTEX, 0, 0), 1000,
						 4e4, 2e5, &seed);

		struct wait_part part = waits_find(split(&evidence, &result), REASON_MUTEX);

		held += fabs(part.sum_ns - mutex_ns) <= part.ci95_ns;
	}
	assert_in_range(held, 0.92 * TRIALS, 0.98 * TRIALS);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_frame_that_says_most_gives_the_reason),
		cmocka_unit_test(flags_tell_what_frames_cannot),
		cmocka_unit_test(what_a_thread_did_before_tells_some_reasons),
		cmocka_unit_test(an_uninterruptible_sleep_is_a_stall_and_disk_is_storage),
		cmocka_unit_test(eleven_reasons_are_stalls),
		cmocka_unit_test(long_sleeps_are_exact_and_drawn_ones_share_the_rest),
		cmocka_unit_test(a_row_without_samples_borrows_from_its_call_and_says_so),
		cmocka_unit_test(without_symbols_there_are_no_reasons),
		cmocka_unit_test(ten_wakers_are_named_and_a_reason_joins_workers),
		cmocka_unit_test(an_interval_holds_the_true_sum_19_times_in_20),
	};

	return cmocka_run_group_tests_name("waits", tests, NULL, NULL);
}
