/* The readers of /proc, of perf's output and of a JIT compiler's map. */
#include "fixtures.h"

#include <linux/perf_event.h>

#include "model/counters.h"
#include "system/host/cpu_list.h"
#include "system/host/facts.h"
#include "system/perf/records.h"
#include "system/reader/jit.h"
#include "system/symbols/kernel.h"
#include "system/target/cgroup.h"
#include "system/target/proc_stat.h"

static FILE *file_of(const char *text)
{
	return fmemopen((void *)text, strlen(text), "r");
}

static void a_setting_that_is_no_number_gives_the_default(void **state UNUSED)
{
	assert_int_equal(host_parse_number("-1", 2), -1);
	assert_int_equal(host_parse_number("", 2), 2);
	assert_int_equal(host_parse_number("none", 2), 2);
	assert_int_equal(host_parse_number("99999999999999999999", 2), 2);
}

static void status_gives_the_innermost_id_or_none(void **state UNUSED)
{
	AUTO_FCLOSE FILE *status =
		file_of("Tgid:\t42\nNSpid:\t43\t7\nPPid:\t4294967297\nNgid:\t../1\n");

	assert_int_equal(proc_status_find_id(status, "Tgid"), 42);
	assert_int_equal(proc_status_find_id(status, "NSpid"), 7);
	assert_int_equal(proc_status_find_id(status, "PPid"), 0);
	assert_int_equal(proc_status_find_id(status, "Ngid"), 0);
	assert_int_equal(proc_status_find_id(status, "Missing"), 0);
}

static void a_mount_point_is_unescaped(void **state UNUSED)
{
	AUTO_FCLOSE FILE *mounts =
		file_of("cgroup2 /v1 cgroup rw 0 0\nnone /a\\040b cgroup2 rw 0 0\n");
	AUTO_FREE char *root = cgroup_find_root(mounts);

	assert_string_equal(root, "/a b");
}

static void kallsyms_names_functions_and_their_modules(void **state UNUSED)
{
	AUTO_FCLOSE FILE *hidden = file_of("0000 T vfs_read\n");
	AUTO_FCLOSE FILE *file =
		file_of("3000 t ovl_read\t[overlay]\n1000 T vfs_read\n1000 T __pfx_a\n"
			"2000 D jiffies\n4000 t bpf_prog_1\t[bpf]\n");
	struct kernel_symbols *all = kernel_symbols_read(file);

	assert_null(kernel_symbols_read(hidden));
	assert_string_equal(kernel_symbol_name(all, kernel_symbol_at(all, 0x2001)), "vfs_read");
	assert_string_equal(kernel_symbol_module(all, kernel_symbol_at(all, 0x3000)), "overlay");
	assert_true(kernel_symbol_at(all, 0x4000) == NO_SYMBOL);
	kernel_symbols_free(all);
}

static void only_whole_executable_mappings_are_taken(void **state UNUSED)
{
	struct mapping mapping;

	assert_false(mapping_parse("1000-2000 rw-p 0 fe:01 77 /a\n", &mapping));
	assert_false(mapping_parse("1000-2000 r 0 fe:01 77 /a\n", &mapping));
	assert_false(mapping_parse("2000-1000 r-xp 0 fe:01 77 /a\n", &mapping));
	assert_true(mapping_parse("1000-2000 r-xp 30 fe:01 77   /a b\n", &mapping));
	assert_true(mapping.end == 0x2000 && mapping.offset == 0x30 && mapping.inode == 77);
	assert_string_equal(mapping.path, "/a b");
	free(mapping.path);
}

static void a_record_is_read_across_the_end_of_the_ring(void **state UNUSED)
{
	struct {
		uint32_t tid, parent_tid;
		uint64_t time_ns;
		struct perf_event_header header;
		uint32_t pid, parent;
	} data = { 8, 5, 99, { PERF_RECORD_FORK, 0, sizeof(data) }, 8, 5 };
	const struct record_ring full = { (const char *)&data, sizeof(data), 16, 48 };
	struct record_ring ring = full;
	struct record record;

	assert_true(record_next(&ring, &record));
	assert_true(record.kind == RECORD_FORK && record.pid == 8 && record.parent == 5 &&
		    record.time_ns == 99);
	assert_false(record_next(&ring, &record));

	ring = full;
	data.header.type = PERF_RECORD_MMAP2;
	assert_true(record_next(&ring, &record) && record.kind == RECORD_OTHER);

	ring = full;
	data.header.size = 0;
	assert_false(record_next(&ring, &record));
}

static void a_jit_map_gives_bounded_names_for_real_ranges(void **state UNUSED)
{
	CLEANUP(jit_maps_free) struct jit_maps maps = { 0 };
	AUTO_FREE char *text = xasprintf("1000 10 %0*d2000 10 inside\n3000 10 next\r\n"
					 "4000 -1 everything\n5000 10glued\n6000 10 unfinished",
					 JIT_MAX_LINE_BYTES - 8, 0);
	AUTO_FCLOSE FILE *file = file_of(text);

	jit_maps_read(&maps, 1, file);
	assert_int_equal(strlen(jit_function(&maps, 1, 0x100f)), JIT_MAX_LINE_BYTES - 8);
	assert_string_equal(jit_function(&maps, 1, 0x3000), "next");
	assert_null(jit_function(&maps, 1, 0x2000));
	for (uint64_t address = 0x4000; address <= 0x6000; address += 0x1000)
		assert_null(jit_function(&maps, 1, address));
}

static void jit_maps_stop_growing_at_their_limit(void **state UNUSED)
{
	CLEANUP(jit_maps_free) struct jit_maps maps = { .held_bytes = JIT_MAX_HELD_BYTES - 1 };
	AUTO_FCLOSE FILE *file = file_of("1000 10 last\n2000 10 over\n");

	jit_maps_read(&maps, 1, file);
	assert_string_equal(jit_function(&maps, 1, 0x1000), "last");
	assert_null(jit_function(&maps, 1, 0x2000));
}

static void an_impossible_counter_was_not_measured(void **state UNUSED)
{
	char text[] = "-1;;cycles\n1e300;;page-faults\n12 345;;context-switches\n"
		      "9e18;;cpu_core/instructions/\n1e19;;cpu_atom/instructions/\n";
	double counters[COUNTER_COUNT];

	assert_true(counters_parse(text, counters));
	assert_true(isnan(counters[COUNTER_CYCLES]) && isnan(counters[COUNTER_FAULTS]));
	assert_true(isnan(counters[COUNTER_SWITCHES]) && counters[COUNTER_INSTRUCTIONS] == 9e18);
}

static void a_list_of_cpus_sets_only_those_that_exist(void **state UNUSED)
{
	__u64 words[3] = { 0 };

	cpus_add_list(words, 128, "");
	cpus_add_list(words, 128, "(null)");
	assert_int_equal(words[0], 0);
	cpus_add_list(words, 128, "1,4-6,63-64,127-99999999999999999999,9-");
	assert_int_equal(words[0], 1ULL << 63 | 0x272);
	assert_int_equal(words[1], 1ULL << 63 | 1);
	assert_int_equal(words[2], 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_setting_that_is_no_number_gives_the_default),
		cmocka_unit_test(status_gives_the_innermost_id_or_none),
		cmocka_unit_test(a_list_of_cpus_sets_only_those_that_exist),
		cmocka_unit_test(a_mount_point_is_unescaped),
		cmocka_unit_test(kallsyms_names_functions_and_their_modules),
		cmocka_unit_test(only_whole_executable_mappings_are_taken),
		cmocka_unit_test(a_record_is_read_across_the_end_of_the_ring),
		cmocka_unit_test(a_jit_map_gives_bounded_names_for_real_ranges),
		cmocka_unit_test(jit_maps_stop_growing_at_their_limit),
		cmocka_unit_test(an_impossible_counter_was_not_measured),
	};

	return cmocka_run_group_tests_name("parsers", tests, NULL, NULL);
}
