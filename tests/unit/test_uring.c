/* The cost of io_uring's requests from made-up evidence, and the kernels that the programs fit. */
#include "fixtures.h"

#include "analysis/advice/advice.h"
#include "analysis/analyse.h"
#include "analysis/fold.h"
#include "model/opcodes.h"
#include "store/load.h"
#include "capture/uring/programs.h"

#define SAMPLE_NS 1e6
#define REQUESTS 100000
#define WORKER "io_wq_submit_work io_wq_worker ret_from_fork"

enum {
	READ_ROW = 2,
	OTHER_READ_ROW,
	RECV_ROW
};

static uint32_t function_index(struct stack_list *list, const char *name)
{
	size_t index = 1;

	while (index < list->functions.len && strcmp(list->functions.at[index], name))
		index++;
	if (index == list->functions.len)
		*vec_push(&list->functions) = xstrdup(name);
	return (uint32_t)index;
}

/* `frames` are the innermost first. */
static void add_samples(struct evidence *evidence, uint64_t count, uint32_t flags, uint32_t request,
			const char *frames)
{
	struct stack stack = { .flags = flags,
			       .frames = xcalloc(MAX_FRAMES, sizeof(uint32_t)),
			       .count = count,
			       .weight = (double)count,
			       .request = request };
	AUTO_FREE char *names = xstrdup(frames);

	for (char *rest = names; rest;)
		stack.frames[stack.depth++] =
			function_index(&evidence->samples.list, strsep(&rest, " "));
	*vec_push(&evidence->samples.list.stacks) = stack;
	evidence->samples.weight_squares += (double)count;
	evidence->on_cpu_ns += (double)count * SAMPLE_NS;
}

static void add_tally(struct evidence *evidence, uint32_t row, const char *opcode, const char *path,
		      struct request_routes counts)
{
	struct tally *tally = vec_push(&evidence->tallies);

	*tally = (struct tally){ row, .is_request = true, .requests = counts, .calls = REQUESTS,
				 .group.path = xstrdup(path) };
	snprintf(tally->syscall, sizeof(tally->syscall), "%s", opcode);
}

/* Reads of two files on workers, and receives that finish in task work. No call is made. */
static struct result mixed_result(void)
{
	CLEANUP(evidence_free)
	struct evidence evidence = { .by = { BY_FILE },
				     .duration_ns = 1000000000,
				     .samples.period_ns = SAMPLE_NS,
				     .uring = URING_COUNTED };
	struct result result;

	*vec_push(&evidence.samples.list.functions) = NULL;
	add_tally(&evidence, READ_ROW, "read", "/a",
		  (struct request_routes){ .offloaded = REQUESTS });
	add_tally(&evidence, OTHER_READ_ROW, "read", "/b",
		  (struct request_routes){ .offloaded = REQUESTS });
	add_tally(&evidence, RECV_ROW, "recv", "/c", (struct request_routes){ .polled = REQUESTS });
	add_samples(&evidence, 300, STACK_IO_THREAD, READ_ROW, "filemap_read io_read " WORKER);
	add_samples(&evidence, 100, STACK_IO_THREAD, OTHER_READ_ROW,
		    "filemap_read io_read " WORKER);
	add_samples(&evidence, 200, STACK_IO_THREAD, 0,
		    "__schedule schedule io_wq_worker ret_from_fork");
	/* The row that the submitter names is out of date here. */
	add_samples(&evidence, 150, 0, READ_ROW,
		    "tcp_recvmsg io_recv io_poll_task_func tctx_task_work task_work_run");
	add_samples(&evidence, 50, 0, 0, "____fput task_work_run");
	analyse(&evidence, &result);
	return result;
}

static void check_costs(const struct result *result)
{
	const struct request_row *rows = result->uring.rows.at;

	assert_int_equal(result->uring.rows.len, 3);
	assert_within(rows[0].cpu_mean_ns, (300 + 100) * SAMPLE_NS / REQUESTS, 1);
	assert_within(rows[1].cpu_mean_ns, (100 + 100) * SAMPLE_NS / REQUESTS, 1);
	assert_within(rows[2].cpu_mean_ns, 150 * SAMPLE_NS / REQUESTS, 1);
	assert_int_equal(rows[0].op_parts.at->part, PART_PAGE_CACHE);
	assert_int_equal(rows[2].op_parts.at->part, PART_TCP);
	assert_within(result->cpu_ns[CPU_IO_WORKERS] / SAMPLE_NS, 600, 0.1);
	assert_within(result_ring_outside_ns(result) / SAMPLE_NS, 750, 0.1);
}

static void each_sample_goes_to_the_requests_that_it_can_be_of(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = mixed_result();

	check_costs(&result);
	assert_int_equal(result.rows.len, 0);
}

static double saved_without_workers_ns(struct result *result)
{
	advise(result);
	vec_each(advice, &result->advice)
		if (!strcmp(advice->kind, "ring-workers"))
			return advice->saves_ns;
	return 0;
}

/* The two rows on workers have a third of the requests each. */
static void each_row_gives_up_only_its_share_of_the_spinning(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = mixed_result();

	assert_within(saved_without_workers_ns(&result) / SAMPLE_NS, 200, 0.1);
	result.uring.sqpoll_ns = result.uring.spinning_ns = 90 * SAMPLE_NS;
	assert_within(saved_without_workers_ns(&result) / SAMPLE_NS, 200 - 2 * 30, 0.1);
}

static void saved_intervals_add_up(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = mixed_result();
	CLEANUP(result_free) struct result sum = { 0 };
	AUTO_FREE char *line = fixture_saved(&result, STORE_ONE_LINE);
	AUTO_FREE char *lines = xasprintf("%s%s", line, line);
	struct error err;

	assert_int_equal(store_parse(line, strlen(line), "one", &sum, &err), 0);
	check_costs(&sum);
	result_free(&sum);
	assert_int_equal(store_parse(lines, strlen(lines), "two", &sum, &err), 0);
	assert_int_equal(result_requests(&sum), 6 * REQUESTS);
	assert_int_equal(sum.uring.rows.at->routes.offloaded, 2 * REQUESTS);
	assert_within(sum.uring.rows.at->cpu_mean_ns, 400 * SAMPLE_NS / REQUESTS, 1);
}

static void folding_keeps_the_totals(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = mixed_result();

	result_keep_largest(&result, 1, SORT_CPU);
	assert_int_equal(result_requests(&result), 3 * REQUESTS);
	vec_each(row, &result.uring.rows)
		assert_true(row->group.other || !strcmp(row->group.path, "/a"));
}

static void opcodes_have_names_and_kin(void **state UNUSED)
{
	char name[SYSCALL_NAME_SIZE];

	opcode_name(22, name);
	assert_string_equal(name, "read");
	opcode_name(255, name);
	assert_string_equal(name, "opcode_255");
	assert_string_equal(work_name("read_fixed", true), work_name("pread64", false));
	assert_string_equal(work_name("accept", true), work_name("accept4", false));
	assert_string_not_equal(work_name("recv", true), work_name("read", false));
	assert_true(opcode_is_issued_by("readv", "__io_read.isra.0"));
	assert_false(opcode_is_issued_by("send", "io_sendmsg"));
}

static void a_kernel_without_the_tracepoints_does_not_fit(void **state UNUSED)
{
	struct btf *btf = btf__new_empty();
	int anything = btf__add_ptr(btf, 0), prototype = btf__add_func_proto(btf, 0);

	/* It has the name, and does not pass a struct io_kiocb. */
	for (int i = 0; i < 7; i++)
		btf__add_func_param(btf, NULL, anything);
	btf__add_typedef(btf, "btf_trace_io_uring_submit_sqe", btf__add_ptr(btf, prototype));
	assert_null(uring_shape_of(btf).submit);
	btf__free(btf);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_sample_goes_to_the_requests_that_it_can_be_of),
		cmocka_unit_test(each_row_gives_up_only_its_share_of_the_spinning),
		cmocka_unit_test(saved_intervals_add_up),
		cmocka_unit_test(folding_keeps_the_totals),
		cmocka_unit_test(opcodes_have_names_and_kin),
		cmocka_unit_test(a_kernel_without_the_tracepoints_does_not_fit),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
