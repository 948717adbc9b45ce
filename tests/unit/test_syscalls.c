#include "fixtures.h"

#include <errno.h>
#include <limits.h>

#include "model/syscalls.h"

static void numbers_and_names_map_both_ways(void **state UNUSED)
{
	static const struct {
		enum abi abi;
		int nr;
		const char *name;
	} cases[] = {
		{ ABI_X64, 0, "read" },
		{ ABI_X64, 20, "writev" },
		{ ABI_IA32, 20, "getpid" },
		{ ABI_IA32, 359, "socket" },
		{ ABI_IA32, 395, "shmget" },
		{ ABI_X32, 0, "read" },
		{ ABI_X32, 515, "readv" },
		{ ABI_X32, 19, "syscall_19" },
		{ ABI_X64, -1, "syscall_-1" },
		{ ABI_X64, -101, "syscall_-101" },
		{ ABI_IA32, -101, "syscall_-101" },
		{ ABI_X64, 999, "syscall_999" },
		{ ABI_X64, INT_MIN, "syscall_-2147483648" },
		{ ABI_X32, INT_MAX, "syscall_2147483647" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		char name[SYSCALL_NAME_SIZE];
		int nr;

		syscall_name(cases[i].abi, cases[i].nr, name);
		assert_string_equal(name, cases[i].name);
		assert_true(syscall_number(cases[i].abi, name, &nr));
		assert_int_equal(nr, cases[i].nr);
	}
}

static void other_names_have_no_number(void **state UNUSED)
{
	static const char *const names[] = {
		"",	     "READ",	     "socketcall",   "syscall_",
		"syscall_0", "syscall_999x", "syscall_+999", "syscall_4294968295",
	};
	int nr;

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		assert_false(syscall_number(ABI_X64, names[i], &nr));
}

static void only_calls_that_return_bytes_move_them(void **state UNUSED)
{
	assert_true(syscall_moves_bytes("pwritev2"));
	assert_true(syscall_moves_bytes("recvmsg"));
	assert_true(syscall_moves_bytes("getdents64"));
	assert_false(syscall_moves_bytes("recvmmsg"));
	assert_false(syscall_moves_bytes("lseek"));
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
		cmocka_unit_test(only_calls_that_return_bytes_move_them),
		cmocka_unit_test(errnos_are_named),
	};

	return cmocka_run_group_tests_name("syscalls", tests, NULL, NULL);
}
