/* `op` by subsystem, from the names on a stack to the formats. */
#include "fixtures.h"

#include <math.h>

#include "analysis/analyse.h"
#include "analysis/diff.h"
#include "analysis/merge.h"
#include "capture/core/stack_set.h"
#include "store/load.h"

#define GATE " x64_sys_call do_syscall_64 entry_SYSCALL_64_after_hwframe"
#define SEND " tcp_sendmsg __sys_sendto __x64_sys_sendto" GATE
#define READ " vfs_read ksys_read __x64_sys_read" GATE
#define FUNCTION_BYTES 0x100

#define assert_near(value, expected) assert_true(fabs((value) - (expected)) < 1e-6 * (expected))

/* `frames` are names, the innermost first; `?` is an address without one. */
static struct stack *add_stack(struct stack_list *list, const char *frames, uint64_t count)
{
	AUTO_FREE char *copy = xstrdup(frames);
	struct stack *stack = vec_push(&list->stacks);

	*stack = (struct stack){ 1, STACK_IN_CALL, .frames = xcalloc(MAX_FRAMES, sizeof(uint32_t)),
				 .count = count, .weight = (double)count };
	for (char *name = strtok(copy, " "); name; name = strtok(NULL, " ")) {
		stack->frames[stack->depth++] = (uint32_t)list->functions.len;
		*vec_push(&list->functions) = strcmp(name, "?") ? xstrdup(name) : NULL;
	}
	return stack;
}

static const char *first_part(const struct stack_list *list)
{
	AUTO_FREE enum frame_role *roles = frame_roles(list);
	AUTO_FREE enum part *parts = frame_parts(list);

	return part_names[stack_part(list->stacks.at, roles, parts)];
}

static const char *part_of(const char *frames, uint32_t flags)
{
	CLEANUP(stack_list_free) struct stack_list list = { 0 };

	add_stack(&list, frames, 1)->flags |= flags;
	return first_part(&list);
}

static void the_innermost_frame_that_names_a_subsystem_wins(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "copy", "rep_movs_alternative _copy_from_iter tcp_sendmsg_locked" SEND },
		{ "netfilter", "nft_do_chain nf_hook_slow ip_local_out __tcp_transmit_skb" SEND },
		{ "ip", "memset ip_finish_output2 __tcp_transmit_skb" SEND },
		{ "tcp", "tcp_ack.cold tcp_v4_rcv ip_rcv net_rx_action __dev_queue_xmit" SEND },
		{ "netdev",
		  "handle_softirqs do_softirq __local_bh_enable_ip __dev_queue_xmit" SEND },
		{ "poll", "_raw_spin_unlock_irqrestore ep_poll_callback sock_def_readable" SEND },
		{ "memory", "clear_page_erms get_page_from_freelist skb_page_frag_refill" SEND },
		{ "bpf", "? __cgroup_bpf_run_filter_skb ip_finish_output" SEND },
		{ "socket", "__x64_sys_sendto" GATE },
		{ "pipe", "mutex_lock pipe_read" READ },
		{ "pipe", "_raw_spin_lock pipe_read" READ },
		{ "pipe", "__raw_callee_save___pv_queued_spin_unlock pipe_read" READ },
		{ "scheduler",
		  "_raw_spin_unlock_irqrestore sock_def_readable tcp_data_ready" SEND },
		{ "locks", "native_queued_spin_lock_slowpath _raw_spin_lock pipe_read" READ },
		{ "locks", "__mutex_lock.constprop.0 pipe_read" READ },
		{ "scheduler", "finish_task_switch.isra.0 __schedule schedule pipe_read" READ },
		{ "page-cache", "xas_load filemap_get_read_batch ext4_file_read_iter" READ },
		{ "path", "pick_link step_into link_path_walk do_sys_openat2" GATE },
		{ "security", "apparmor_file_open do_dentry_open path_openat" GATE },
		{ "other", "memcpy nobody_knows" READ },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(part_of(cases[i][1], 0), cases[i][0]);
	assert_string_equal(part_of("nobody_knows ?" READ, STACK_PROBED), "other");
}

static void a_name_that_looks_like_another_parts_is_not_taken_for_it(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "tcp", "bpf_skops_write_hdr_opt.isra.0 __tcp_transmit_skb" SEND },
		{ "bpf", "htab_map_hash bpf_map_lookup_elem ? sk_filter_trim_cap" SEND },
		{ "bpf", "___bpf_prog_run sk_filter_trim_cap" SEND },
		{ "security", "bpf_lsm_socket_sendmsg" SEND },
		{ "tcp", "nf_reset_ct tcp_v4_rcv" SEND },
		{ "netfilter", "tcp_mt ipt_do_table" SEND },
		{ "netfilter", "tcp_in_window nf_conntrack_tcp_packet" SEND },
		{ "netfilter", "skb_copy_bits nft_payload_eval" SEND },
		{ "ip", "ipv4_mtu" SEND },
		{ "filesystem",
		  "crc32_body chksum_update crypto_shash_update ext4_inode_csum" GATE },
		{ "crypto", "sha256_transform crypto_shash_update ima_calc_file_hash" GATE },
		{ "filesystem", "ext4_readahead read_pages" READ },
		{ "filesystem", "__find_get_block ext4_getblk" READ },
		{ "filesystem", "lookup_ioctx __x64_sys_io_submit" GATE },
		{ "process", "find_get_pid kernel_wait4" GATE },
		{ "memory", "dst_setup mas_store_prealloc mmap_region" GATE },
		{ "memory", "mapping_rmap_tree_insert vma_link" GATE },
		{ "memory", "copy_mc_user_highpage do_wp_page rep_movs_alternative" READ },
		{ "page-cache", "__remove_mapping" GATE },
		{ "path", "__fput" GATE },
		{ "poll", "fput do_sys_poll" GATE },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(part_of(cases[i][1], 0), cases[i][0]);
}

static const char *const linked[] = {
	"do_syscall_64",
	"tcp_first",
	"amid_tcp",
	"tcp_last",
	"at_a_border",
	"udp_first",
	"memset",
	"amid_helpers",
	"memcpy",
	"in_xfs\t[xfs]",
	"in_nat\t[nf_nat]",
	"in_card\t[e1000]",
	"tcp_in_card\t[e1000]",
	"pipe_read",
};

static uint64_t address_of(const char *function)
{
	size_t i = 0;

	while (strncmp(linked[i], function, strlen(function)) != 0)
		i++;
	return (i + 1) * FUNCTION_BYTES + 50;
}

/* The part of a sample in `function`, which pipe_read() has called. */
static const char *part_by_place(const char *function, size_t limit)
{
	AUTO_FCLOSE FILE *kallsyms = tmpfile();

	for (size_t i = 0; i < ARRAY_SIZE(linked); i++)
		fprintf(kallsyms, "%zx t %s\n", (i + 1) * FUNCTION_BYTES, linked[i]);
	rewind(kallsyms);

	struct kernel_symbols *symbols = kernel_symbols_read(kallsyms);
	CLEANUP(stack_list_free) struct stack_list list = { 0 };
	struct stack_set set = { symbols, limit };
	struct sample_event event = { 1, STACK_IN_CALL, 3,
				      .frames = { address_of(function), address_of("pipe_read"),
						  address_of("do_syscall_64") } };
	struct loose_stack loose;

	stack_set_name(&set, &event, &loose);
	stack_set_count(&set, &loose, &event);
	stack_set_take(&set, &list);
	stack_set_free(&set);
	kernel_symbols_free(symbols);
	return first_part(&list);
}

static void an_unknown_function_goes_by_its_place_even_in_a_full_set(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "tcp", "amid_tcp" },	    { "pipe", "at_a_border" }, { "pipe", "amid_helpers" },
		{ "filesystem", "in_xfs" }, { "netfilter", "in_nat" }, { "driver", "in_card" },
		{ "tcp", "tcp_in_card" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		for (size_t limit = 0; limit < 2; limit++)
			assert_string_equal(part_by_place(cases[i][1], limit), cases[i][0]);
}

/* A thousand sends, and a sample for each microsecond of them. */
static struct result sends(uint64_t tenth)
{
	CLEANUP(evidence_free)
	struct evidence evidence = {
		.duration_ns = 1000000000,
		.on_cpu_ns = 10000.0 * (double)tenth,
		.samples = { .period_ns = 1000, .weight_squares = 10.0 * (double)tenth },
	};
	struct stack_list *list = &evidence.samples.list;
	struct result result;

	*vec_push(&evidence.tallies) = (struct tally){ 1, "sendto", .calls = 1000 };
	add_stack(list, "tcp_write_xmit" SEND, 2 * tenth);
	add_stack(list, "_raw_spin_unlock_irqrestore ep_poll_callback" SEND, 7 * tenth);
	add_stack(list, "nobody_knows" GATE, tenth);
	analyse(&evidence, &result);
	return result;
}

static void parts_add_up_to_op_and_come_largest_first(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = sends(100);
	const struct row *row = result.rows.at;
	const struct part_time *parts = row->op_parts.at;

	assert_int_equal(row->op_parts.len, 3);
	assert_near(row->mean_ns[COL_OP], 1000);
	assert_int_equal(parts[0].part, PART_POLL);
	assert_near(parts[0].mean_ns, 700);
	assert_int_equal(parts[1].part, PART_TCP);
	assert_near(parts[1].sum_ns, 200000);
	assert_int_equal(parts[2].part, PART_OTHER);
	assert_near(parts[2].mean_ns, 100);
	/* Of 1,000 draws with a chance of 0.7, the binomial interval is 28. */
	assert_in_range(llround(parts[0].ci95_ns), 28, 32);
	assert_string_equal(row->op_top.at[0].function, "ep_poll_callback");
}

static void too_few_samples_give_null(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = sends(1);
	AUTO_FREE char *json = fixture_saved(&result, STORE_ONE_LINE);
	AUTO_FREE char *csv = fixture_report(&result, "csv", (struct report_style){ 0 });
	AUTO_FREE char *table = fixture_report(&result, "table", (struct report_style){ 0 });

	assert_contains(json, "\"op_parts\":null");
	assert_contains(csv, ",,,,,,0,,,");
	assert_null(strstr(table, "subsystem"));
}

static void an_interval_without_parts_adds_to_other(void **state UNUSED)
{
	CLEANUP(result_free) struct result whole = sends(100);
	struct result part = { .duration_ns = 1 };

	fixture_row(&part, "sendto", 1000, (double[]){ 1, 1, NAN, 50, 0, 0 });
	result_merge(&whole, &part);

	const struct row *row = whole.rows.at;

	assert_near(parts_find(&row->op_parts, PART_POLL).sum_ns, 700000);
	assert_near(parts_find(&row->op_parts, PART_POLL).mean_ns, 350);
	assert_near(parts_find(&row->op_parts, PART_OTHER).sum_ns, 150000);
	assert_near(row->sum_ns[COL_OP], 1050000);
}

static void every_format_has_them(void **state UNUSED)
{
	static const char *const expected[][2] = {
		{ "table", "  all calls   poll 70%, tcp 20%, other 10%\n"
			   "  sendto      poll 70%, tcp 20%, other 10%\n" },
		{ "csv", ",mean_op_poll_ns,ci95_op_poll_ns,sum_op_poll_ns," },
		{ "csv", ",700000,0.00,0.00,0," },
		{ "html", "\"tcp\",200000" },
		{ "prometheus",
		  "op_seconds_total{syscall=\"sendto\",abi=\"x64\",part=\"tcp\"} 0.000200000\n" },
		{ "json", "\"part\": \"tcp\"" },
	};
	CLEANUP(result_free) struct result traced = sends(100);
	CLEANUP(result_free) struct result loaded = { 0 };
	AUTO_FREE char *saved = fixture_saved(&traced, STORE_ONE_LINE);
	struct error err;

	assert_int_equal(store_parse(saved, strlen(saved), "saved", &loaded, &err), 0);
	for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
		AUTO_FREE char *text =
			fixture_report(&loaded, expected[i][0], (struct report_style){ 0 });

		assert_contains(text, expected[i][1]);
	}
}

static void diff_marks_the_part_that_changed(void **state UNUSED)
{
	struct result both[] = { sends(100), sends(100) };
	CLEANUP(sheet_free) struct sheet sheet;
	AUTO_FREE char *csv = NULL;
	FILE *out = xmemstream(&csv, NULL);

	*parts_entry(&both[1].rows.at->op_parts, PART_NETFILTER) =
		(struct part_time){ PART_NETFILTER, 500000, 500, 30 };
	diff_results(&(struct sides){ both, 2, 1 }, &(struct diff_request){ 0 }, &sheet);
	report_sheet_csv(out, &sheet, NULL);
	fclose(out);
	assert_contains(csv, "\"op: netfilter\",0.00,500.00,,\"up\",");
	assert_contains(csv, "\"op: tcp\",200.00,200.00,0.00,,");
	assert_null(strstr(csv, "op: udp"));
	result_free(&both[0]);
	result_free(&both[1]);
}

static void a_flame_graph_colours_each_frame_by_its_own_part(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { .has_stacks = true };

	*vec_push(&result.stacks) = (struct flame_stack){
		xstrdup("sendto\n[op]\ndo_syscall_64\ntcp_sendmsg\nspin\namid_ip\n"), 1, PART_IP
	};

	AUTO_FREE char *svg = fixture_report(&result, "svg", (struct report_style){ 0 });

	assert_contains(svg, "<title>do_syscall_64 (");
	assert_contains(svg, "<title>spin: tcp (");
	assert_contains(
		svg,
		"class=\"op-ip\" data-x=\"0.0000000\" data-w=\"1.0000000\" data-name=\"amid_ip\"");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_innermost_frame_that_names_a_subsystem_wins),
		cmocka_unit_test(a_name_that_looks_like_another_parts_is_not_taken_for_it),
		cmocka_unit_test(an_unknown_function_goes_by_its_place_even_in_a_full_set),
		cmocka_unit_test(parts_add_up_to_op_and_come_largest_first),
		cmocka_unit_test(too_few_samples_give_null),
		cmocka_unit_test(an_interval_without_parts_adds_to_other),
		cmocka_unit_test(every_format_has_them),
		cmocka_unit_test(diff_marks_the_part_that_changed),
		cmocka_unit_test(a_flame_graph_colours_each_frame_by_its_own_part),
	};

	return cmocka_run_group_tests_name("parts", tests, NULL, NULL);
}
