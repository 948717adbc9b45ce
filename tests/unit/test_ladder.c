#include "fixtures.h"

#include <errno.h>
#include <sys/ioctl.h>

#include "system/timing/ladder.h"

static void every_readable_gives_the_same_read_again(void **state UNUSED)
{
	static const size_t sizes[] = { 0, 1, 4096, 100000 };
	struct error err;

	for (enum readable_kind kind = 0; kind < READABLE_PROCFS; kind++) {
		for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
			CLEANUP(readable_close) struct readable readable;
			size_t size =
				kind == READABLE_PTY && sizes[i] > 1 ? MOST_PTY_BYTES : sizes[i];

			assert_int_equal(readable_open(&readable, kind, size, &err), 0);
			for (int turn = 0; turn < 3; turn++) {
				struct raw_call call = readable_call(&readable);

				assert_int_equal(readable_prepare(&readable), 0);

				long result = raw_call_make(&call);

				assert_int_equal(result, kind == READABLE_NULL ? 0 : size);
				assert_int_equal(readable_finish(&readable, result), 0);
			}
		}
	}
}

static void a_named_file_gives_what_it_has_again(void **state UNUSED)
{
	CLEANUP(readable_close) struct readable readable;
	struct rungs rungs = rungs_untimed();
	struct error err;

	assert_int_equal(readable_open_path(&readable, "/proc/sys/kernel/ostype", 4096, &err), 0);
	assert_int_equal(readable.bytes, strlen("Linux\n"));
	assert_int_equal(ladder_time(&readable, 3, &rungs, &err), 0);
}

static void a_read_that_does_not_do_its_job_is_an_error(void **state UNUSED)
{
	CLEANUP(readable_close) struct readable readable;
	struct rungs rungs = rungs_untimed();
	struct error err;

	assert_int_equal(readable_open(&readable, READABLE_ZERO, 8, &err), 0);
	assert_int_equal(readable_finish(&readable, 7), -EIO);
	release_fd(&readable.fd);
	assert_int_equal(ladder_time(&readable, 5, &rungs, &err), -EBADF);
	assert_true(isnan(rungs.at[RUNG_USER].median_ns));
}

static void the_ladder_times_its_own_rungs_and_drains_the_pipe(void **state UNUSED)
{
	CLEANUP(readable_close) struct readable readable;
	struct rungs rungs = rungs_untimed();
	struct error err;
	int unread = -1;

	assert_int_equal(readable_open(&readable, READABLE_PIPE, 65536, &err), 0);
	assert_int_equal(ladder_time(&readable, 51, &rungs, &err), 0);
	for (int rung = 0; rung <= RUNG_USER; rung++)
		assert_true(rungs.at[rung].best_ns > 0 &&
			    rungs.at[rung].best_ns <= rungs.at[rung].median_ns);
	assert_true(rungs.at[RUNG_USER].median_ns > rungs.at[RUNG_DEV_NULL].median_ns);
	assert_true(isnan(rungs.at[RUNG_DISPATCHER].median_ns));
	assert_int_equal(ioctl(readable.fd, FIONREAD, &unread), 0);
	assert_int_equal(unread, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(every_readable_gives_the_same_read_again),
		cmocka_unit_test(a_named_file_gives_what_it_has_again),
		cmocka_unit_test(a_read_that_does_not_do_its_job_is_an_error),
		cmocka_unit_test(the_ladder_times_its_own_rungs_and_drains_the_pipe),
	};

	return cmocka_run_group_tests_name("ladder", tests, NULL, NULL);
}
