/* Names and rules from files that the target controls. */
#include "fixtures.h"

#include <dwarf.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/reader/binary.h"
#include "system/reader/demangle.h"
#include "system/reader/go.h"
#include "system/reader/jit.h"
#include "system/reader/cfi.h"
#include "system/symbols/root.h"
#include "system/symbols/unwind.h"

static const char *readable(const char *symbol)
{
	static char name[MAX_NAME_BYTES];

	return demangle(symbol, name, &FULL_ALLOWANCE) ? name : "(as it is)";
}

static void each_scheme_is_demangled(void **state UNUSED)
{
	assert_string_equal(readable("_ZNK1a1B1fEi"), "a::B::f(int) const");
	assert_string_equal(
		readable("_ZN35_$LT$a..B$LT$T$GT$$u20$as$u20$C$GT$1f17h0123456789abcdefE"),
		"<a::B<T> as C>::f");
	assert_string_equal(readable("_RNvXC1aINtC1a1BhENtC1a1C1f.llvm.12"),
			    "<a::B<u8> as a::C>::f");
	assert_string_equal(readable("_Reset"), "(as it is)");
	assert_string_equal(readable("i"), "(as it is)");
}

/*
 * Each tuple holds the one before it twice, and the binder counts lifetimes that are not printed.
 */
static void a_symbol_cannot_take_endless_room_or_time(void **state UNUSED)
{
	static const char digits[] =
		"0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
	char doubling[1024] = "_RIC1aThhE", name[MAX_NAME_BYTES];
	struct allowance allowance = { .demangling_ns = 300 * NS_PER_MS };

	for (size_t i = 0, last = 3; i < 60; i++) {
		size_t end = strlen(doubling);
		char high = digits[last / 62], low = digits[last % 62];

		snprintf(doubling + end, 16, "TB%c%c_B%c%c_E", high, low, high, low);
		last = end - 3;
		if (!i) {
			AUTO_FREE char *small = xasprintf("%sE", doubling);

			assert_string_equal(readable(small), "a::<(u8, u8), ((u8, u8), (u8, u8))>");
		}
	}
	assert_string_equal(readable(doubling), "(as it is)");
	assert_false(demangle("_RNvMIC1aFGzzzzzzzzzz_EuEh1f", name, &allowance));
	assert_false(demangle("_Z1fv", name, &allowance));
	assert_string_equal(readable("_Z1fv"), "f()");
}

#define GO_TEXT 0x401000
#define GO_TABLE 0x500000

/* Two functions of 0x20 bytes, laid out as by Go 1.18 and later. */
static const struct go_table {
	uint32_t magic;
	uint8_t padding[2], instruction_bytes, pointer_bytes;
	uint64_t count, files, text, names_at, unused[3], index_at;
	char names[16];
	uint32_t index[5], records[2][2];
} go_table = { 0xfffffff1,
	       .instruction_bytes = 1,
	       .pointer_bytes = 8,
	       .count = 2,
	       .names_at = offsetof(struct go_table, names),
	       .index_at = offsetof(struct go_table, index),
	       .names = "main.a\0main.b",
	       .index = { 0, 20, 0x20, 28, 0x40 },
	       .records = { { 0, 0 }, { 0x20, 7 } } };

/* Where main.b is found to start, or 0. */
static uint64_t go_start(const void *table, size_t size, struct go_layout layout)
{
	CLEANUP(functions_free) function_list functions = { 0 };

	if (!go_add_table(&functions, (struct section){ table, size, GO_TABLE }, &layout))
		return functions.len;
	assert_int_equal(functions.len, 2);
	assert_string_equal(functions.at[1].symbol, "main.b");
	assert_int_equal(functions.at[1].end - functions.at[1].start, 0x20);
	return functions.at[1].start;
}

static void gos_code_is_placed_only_by_what_is_certain(void **state UNUSED)
{
	const uint64_t module[23] = { GO_TABLE, [22] = GO_TEXT + 0x100 };
	struct go_layout with_c = { .text_address = GO_TEXT, .text_size = 0x140 };
	struct go_layout alone = { .text_address = GO_TEXT, .text_size = 0x41 };
	struct go_table table = go_table;

	assert_int_equal(go_start(&table, sizeof(table), alone), GO_TEXT + 0x20);
	assert_int_equal(go_start(&table, sizeof(table), with_c), 0);
	with_c.module = (struct section){ (const void *)module, sizeof(module) };
	assert_int_equal(go_start(&table, sizeof(table), with_c), GO_TEXT + 0x120);
	table.text = GO_TEXT + 0x200;
	assert_int_equal(go_start(&table, sizeof(table), alone), GO_TEXT + 0x220);
	table.records[1][1] = sizeof(table);
	assert_int_equal(go_start(&table, sizeof(table), alone), 0);
}

static void gos_older_tables_hold_whole_addresses(void **state UNUSED)
{
	const uint64_t a = 0x612e6e69616d, b = 0x622e6e69616d; /* "main.a" and "main.b" */
	const uint64_t go_1_2[] = {
		0x08010000fffffffb, 2, 0x1000, 56, 0x1020, 72, 0x1040, 0x1000, 88, 0x1020, 96, a, b
	};
	const uint64_t go_1_16[] = { 0x08010000fffffffa,
				     2,
				     0,
				     64,
				     0,
				     0,
				     0,
				     80,
				     a,
				     b,
				     0x1000,
				     40,
				     0x1020,
				     56,
				     0x1040,
				     0x1000,
				     0,
				     0x1020,
				     8 };

	assert_int_equal(go_start(go_1_2, sizeof(go_1_2), (struct go_layout){ 0 }), 0x1020);
	assert_int_equal(go_start(go_1_16, sizeof(go_1_16), (struct go_layout){ 0 }), 0x1020);
}

/* From its 11th byte on, an entry of the PLT has pushed a word. */
static void the_rule_for_the_plt_is_worked_out(void **state UNUSED)
{
	const Dwarf_Op plt[] = { { DW_OP_breg7, 8 }, { DW_OP_breg16 }, { DW_OP_lit15 },
				 { DW_OP_and },	     { DW_OP_lit11 },  { DW_OP_ge },
				 { DW_OP_lit3 },     { DW_OP_shl },    { DW_OP_plus } };
	const Dwarf_Op saved[] = { { DW_OP_breg7, 1 }, { DW_OP_deref } };
	const struct user_stack stack = { .bytes = (const void *)"12345678",
					  .base = 800,
					  .size = 8 };
	struct frame_registers registers = { { 0x1026, 800 } };
	uint64_t base;

	assert_int_equal(unwind_evaluate(cfi_reduce(processor.dwarf, plt, ARRAY_SIZE(plt), 0x1026),
					 &stack, &registers, 0, &base),
			 0);
	assert_int_equal(base, 808);
	assert_int_equal(unwind_evaluate(cfi_reduce(processor.dwarf, plt, ARRAY_SIZE(plt), 0x102b),
					 &stack, &registers, 0, &base),
			 0);
	assert_int_equal(base, 816);
	assert_int_equal(unwind_evaluate(cfi_reduce(processor.dwarf, saved, 2, 0), &stack,
					 &registers, 0, &base),
			 -EFAULT);
	assert_int_equal(unwind_evaluate(cfi_reduce(processor.dwarf, plt + 3, 1, 0), &stack,
					 &registers, 0, &base),
			 -EINVAL);
}

static void a_later_line_of_a_perf_map_takes_only_its_own_range(void **state UNUSED)
{
	CLEANUP(jit_maps_free) struct jit_maps maps = { 0 };
	char text[] = "10 30 a\n40 10 b\n20 8 c\n38 10 d\n";
	AUTO_FCLOSE FILE *file = fmemopen(text, strlen(text), "r");
	char seen[10] = "";

	assert_int_equal(jit_maps_read(&maps, 1, file), GROWTH_OVERWRITTEN);
	assert_int_equal(jit_maps_read(&maps, 1, file), GROWTH_NONE);
	for (size_t i = 0; i < 9; i++)
		seen[i] = *(jit_function(&maps, 1, 0x10 + 8 * i) ?: "-");
	assert_string_equal(seen, "aacaaddb-");
}

static void perf_maps_wait_when_much_has_been_read(void **state UNUSED)
{
	CLEANUP(jit_maps_free) struct jit_maps maps = { .recent_bytes = JIT_MAX_RECENT_BYTES - 1 };
	char text[] = "10 10 a\n20 10 b\n";
	AUTO_FCLOSE FILE *file = fmemopen(text, strlen(text), "r");

	jit_maps_read(&maps, 1, file);
	assert_null(jit_function(&maps, 1, 0x20));
	jit_maps_tick(&maps);
	jit_maps_read(&maps, 1, file);
	assert_string_equal(jit_function(&maps, 1, 0x20), "b");
}

static bool opens(int root, const char *path, enum links links)
{
	AUTO_CLOSE int fd = root_open(root, path, links, 4);

	return fd >= 0;
}

static void only_a_small_stored_file_within_the_root_is_opened(void **state UNUSED)
{
	char folder[] = "/tmp/syscall-split-XXXXXX";
	AUTO_CLOSE int root = open(mkdtemp(folder), O_PATH);
	AUTO_CLOSE int file = openat(root, "file", O_CREAT | O_WRONLY, 0600);
	AUTO_CLOSE int ours = root_of_tool();
	AUTO_FREE char *outside = xasprintf("%s/file", folder);

	assert_false(ftruncate(file, 5) || mkfifoat(root, "fifo", 0600) ||
		     symlinkat("/file", root, "in") || symlinkat(outside, root, "out"));
	assert_false(opens(root, "/file", LINKS_NONE) || opens(root, "/fifo", LINKS_NONE));
	assert_int_equal(ftruncate(file, 4), 0);
	assert_true(opens(root, "/../file", LINKS_NONE) && opens(root, "/in", LINKS_WITHIN_ROOT));
	assert_false(opens(root, "/in", LINKS_NOT_LAST) || opens(root, "/in", LINKS_NONE));
	assert_false(opens(root, "/out", LINKS_WITHIN_ROOT) ||
		     opens(ours, "/dev/zero", LINKS_NONE));
	assert_int_equal(root_open(ours, "/sys/devices/system/cpu/online", LINKS_NONE, 1 << 20),
			 -1);
	for (const char *const *name = NAMES("file", "fifo", "in", "out"); *name; name++)
		unlinkat(root, *name, 0);
	assert_int_equal(rmdir(folder), 0);
}

static int copy_of(const char *path)
{
	AUTO_CLOSE int from = open(path, O_RDONLY);
	int to = memfd_create("copy", 0);
	char piece[4096];

	for (ssize_t length; (length = read(from, piece, sizeof(piece))) > 0;)
		assert_int_equal(write(to, piece, length), length);
	return to;
}

/* tests/fuzz/inputs/elf/ holds this library, in which f() and g() are the only code. */
#define SMALL_LIBRARY "tests/fuzz/inputs/elf/library"

static size_t bytes_named(struct binary *binary, const char *name)
{
	size_t count = 0;

	for (uint64_t offset = 0; offset < 4096; offset++)
		count += !strcmp(binary_function(binary, offset) ?: "", name);
	return count;
}

static void a_file_that_is_truncated_later_keeps_its_names(void **state UNUSED)
{
	struct allowance allowance = FULL_ALLOWANCE;
	AUTO_CLOSE int fd = copy_of(SMALL_LIBRARY);
	struct binary *binary = binary_open(&(int){ dup(fd) }, 1, &allowance);

	assert_int_equal(ftruncate(fd, 0), 0);
	assert_true(bytes_named(binary, "f()") > 0);
	binary_close(binary);
	assert_int_equal(allowance.table_bytes, FULL_ALLOWANCE.table_bytes);
}

static void reading_a_file_over_and_over_has_to_wait(void **state UNUSED)
{
	struct allowance allowance = { FULL_ALLOWANCE.table_bytes, 1 << 20 };
	struct binary *binary;

	for (int i = 0; (binary = binary_open(&(int){ copy_of(SMALL_LIBRARY) }, 1, &allowance));
	     i++) {
		assert_in_range(i, 0, 1000);
		binary_close(binary);
	}
	allowance_renew(&allowance);
	binary = binary_open(&(int){ copy_of(SMALL_LIBRARY) }, 1, &allowance);
	assert_true(bytes_named(binary, "_Z1fv") > 0);
	binary_close(binary);
}

static void a_huge_table_is_not_read(void **state UNUSED)
{
	struct allowance allowance = FULL_ALLOWANCE;
	int fd = copy_of(SMALL_LIBRARY);
	Elf64_Ehdr *header = mmap(NULL, 1 << 16, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	Elf64_Shdr *sections = (void *)((char *)header + header->e_shoff);

	for (int i = 0; i < header->e_shnum; i++)
		if (sections[i].sh_type == SHT_SYMTAB || sections[i].sh_type == SHT_DYNSYM ||
		    sections[i].sh_type == SHT_PROGBITS)
			sections[i].sh_size = sizeof(Elf64_Sym) << 25;
	munmap(header, 1 << 16);
	assert_int_equal(ftruncate(fd, 1 << 30), 0);

	struct binary *binary = binary_open(&fd, 1, &allowance);

	assert_int_equal(bytes_named(binary, "f()"), 0);
	assert_in_range(FULL_ALLOWANCE.table_bytes - allowance.table_bytes, 1, 1 << 20);
	binary_close(binary);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_scheme_is_demangled),
		cmocka_unit_test(a_symbol_cannot_take_endless_room_or_time),
		cmocka_unit_test(gos_code_is_placed_only_by_what_is_certain),
		cmocka_unit_test(gos_older_tables_hold_whole_addresses),
		cmocka_unit_test(the_rule_for_the_plt_is_worked_out),
		cmocka_unit_test(a_later_line_of_a_perf_map_takes_only_its_own_range),
		cmocka_unit_test(perf_maps_wait_when_much_has_been_read),
		cmocka_unit_test(only_a_small_stored_file_within_the_root_is_opened),
		cmocka_unit_test(a_file_that_is_truncated_later_keeps_its_names),
		cmocka_unit_test(reading_a_file_over_and_over_has_to_wait),
		cmocka_unit_test(a_huge_table_is_not_read),
	};

	return cmocka_run_group_tests_name("symbols", tests, NULL, NULL);
}
