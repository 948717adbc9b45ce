#include "fixtures.h"

#include <errno.h>
#include <limits.h>

#include "model/calls.h"
#include "model/syscalls.h"

static void numbers_and_names_map_both_ways(void **state UNUSED)
{
	static const struct {
		const char *abi;
		int nr;
		const char *name;
	} cases[] = {
		{ "x64", 0, "read" },
		{ "x64", 20, "writev" },
		{ "ia32", 20, "getpid" },
		{ "ia32", 359, "socket" },
		{ "ia32", 395, "shmget" },
		{ "x32", 0, "read" },
		{ "x32", 515, "readv" },
		{ "x32", 19, "syscall_19" },
		{ "x64", 335, "uretprobe" },
		{ "ia32", 335, "rt_tgsigqueueinfo" },
		{ "x64", 462, "mseal" },
		{ "arm64", 63, "read" },
		{ "arm64", 335, "syscall_335" },
		{ "arm64", 457, "statmount" },
		{ "arm32", 64, "getppid" },
		{ "arm32", 0xf0005, "set_tls" },
		{ "x64", -1, "syscall_-1" },
		{ "x64", -101, "syscall_-101" },
		{ "ia32", -101, "syscall_-101" },
		{ "x64", 999, "syscall_999" },
		{ "x64", INT_MIN, "syscall_-2147483648" },
		{ "x32", INT_MAX, "syscall_2147483647" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char name[SYSCALL_NAME_SIZE];

		syscall_name(abi_named(cases[i].abi), cases[i].nr, name);
		assert_string_equal(name, cases[i].name);
		assert_true(syscall_is_known(name));
	}
}

static void other_names_have_no_number(void **state UNUSED)
{
	static const char *const names[] = {
		"",	     "READ",	     "riscv_flush_icache", "syscall_",
		"syscall_0", "syscall_999x", "syscall_+999",	   "syscall_4294968295",
	};

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_false(syscall_is_known(names[i]));
}

static void a_call_that_has_gained_a_name_is_found_by_its_number(void **state UNUSED)
{
	assert_string_equal(syscall_present_name(abi_named("x64"), "syscall_336"), "uprobe");
	assert_string_equal(syscall_present_name(abi_named("ia32"), "syscall_462"), "mseal");
	assert_string_equal(syscall_present_name(abi_named("arm64"), "syscall_336"), "syscall_336");
	assert_string_equal(syscall_present_name(abi_named("x64"), "syscall_462x"), "syscall_462x");
	assert_string_equal(syscall_present_name(abi_named("x64"), "read"), "read");
}

static void only_calls_that_return_bytes_move_them(void **state UNUSED)
{
	assert_true(call_has("pwritev2", MOVES_BYTES));
	assert_true(call_has("recvmsg", MOVES_BYTES));
	assert_true(call_has("getdents64", MOVES_BYTES));
	assert_true(call_has("recvmmsg", MOVES_BYTES));
	assert_int_equal(call_facts("recvmmsg")->flags >> BYTE_SOURCE_SHIFT, BYTES_IN_MESSAGES);
	assert_false(call_has("lseek", MOVES_BYTES));
}

static void each_call_of_the_table_has_one_row(void **state UNUSED)
{
	bool past_families = false;

	for (const struct call_facts *row = call_table; row->names; row++) {
		assert_false(past_families && row->vfs_function);
		past_families |= !row->vfs_function;
		for (const char *const *name = row->names; *name; name++)
			assert_ptr_equal(call_facts(*name), row);
	}
}

static void errnos_are_named(void **state UNUSED)
{
	char name[ERRNO_NAME_SIZE];

	errno_name(EAGAIN, name);
	assert_string_equal(name, "EAGAIN");
	errno_name(4095, name);
	assert_string_equal(name, "errno_4095");
	errno_name(0, name);
	assert_string_equal(name, "errno_0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(numbers_and_names_map_both_ways),
		cmocka_unit_test(other_names_have_no_number),
		cmocka_unit_test(a_call_that_has_gained_a_name_is_found_by_its_number),
		cmocka_unit_test(only_calls_that_return_bytes_move_them),
		cmocka_unit_test(each_call_of_the_table_has_one_row),
		cmocka_unit_test(errnos_are_named),
	};

	return cmocka_run_group_tests_name("syscalls", tests, NULL, NULL);
}
