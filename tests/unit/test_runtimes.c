#include "fixtures.h"

#include <string.h>

#include "model/callers.h"
#include "report/slow_words.h"
#include "system/reader/runtimes/python/lines.h"
#include "system/reader/runtimes/runtime.h"
#include "system/symbols/weave.h"

static __u32 line_in(__u32 minor, const char *table, size_t size, __u32 position)
{
	static struct python_code code;

	code = (struct python_code){ .minor = minor, .first_line = 10, .lines_size = size };
	memcpy(code.lines, table, size);
	return python_line(&code, position);
}

#define LINE_IN(minor, table, position) line_in(minor, table, sizeof(table) - 1, position)

static void lines_can_go_back_and_can_be_missing(void **state UNUSED)
{
	assert_int_equal(LINE_IN(9, "\0\1\6\377", 4), 11);
	assert_int_equal(LINE_IN(9, "\0\1\6\377", 6), 10);
	assert_int_equal(LINE_IN(10, "\4\1\2\200\2\376", 1), 11);
	assert_int_equal(LINE_IN(10, "\4\1\2\200\2\376", 2), 0);
	assert_int_equal(LINE_IN(10, "\4\1\2\200\2\376", 3), 9);

	/* Two lines on; no location; 40 lines on, in two bytes; one line back; and past the end. */
	static const __u32 lines[] = { 12, 0, 52, 51, 0 };

	for (__u32 i = 0; i < ARRAY_SIZE(lines); i++)
		assert_int_equal(LINE_IN(12, "\340\1\2\370\350\120\1\350\3", 2 * i), lines[i]);
}

static void text_of_each_width_becomes_utf8(void **state UNUSED)
{
	AUTO_FREE char *latin = runtime_text("gr\366\337e", 5, 1);
	AUTO_FREE char *wide = runtime_text((uint16_t[]){ 0x2116, 0xdc80, 'a' }, 6, 2);
	AUTO_FREE char *none = runtime_text("abc", 3, 3);

	assert_string_equal(latin, "größe");
	assert_string_equal(wide, "№\uFFFDa");
	assert_string_equal(none, "");
}

/* Five native frames of 100 bytes each, of which the second and the fourth are loops. */
static void assert_hosts(const struct interpreted_frame *interpreted, uint32_t cut,
			 const char *wanted)
{
	static struct frames frames = { 5 };
	struct user_stack stack = { .interpreted = interpreted,
				    .interpreted_depth = strlen(wanted) };
	size_t hosts[MAX_INTERPRETED_FRAMES];

	frames.cut = cut;
	for (size_t i = 0; i < frames.depth; i++)
		frames.at[i] = (struct frame){ .sp = 100 * i, .end = 100 * i + 100 };
	weave(&stack, &frames, (bool[]){ false, true, false, true, false }, hosts);
	for (size_t i = 0; wanted[i]; i++)
		assert_int_equal(hosts[i], wanted[i] - '0');
}

static void interpreted_frames_find_their_native_ones(void **state UNUSED)
{
	const struct interpreted_frame anchored[] = {
		{ 0 }, { 0, 150, 1 }, { 0, 420, 1 }, { 0, 900, 1 }
	};
	const struct interpreted_frame bare[] = { { 0, 0, 1 }, { 0, 0, 1 }, { 0, 0, 1 } };

	assert_hosts(anchored, STACK_CUT_COPY, "1145");
	assert_hosts(anchored, 0, "1144");
	assert_hosts(bare, 0, "13");
	assert_hosts(bare, STACK_CUT_COPY, "135");
	/* A loop has no name, so nothing tells which native frames lie between which. */
	assert_hosts(bare, 0, "111");
}

static void add_stack(struct result *result, const char *frames, double ns, uint32_t caller)
{
	*vec_push(&result->stacks) = (struct flame_stack){ xstrdup(frames), ns, .caller = caller };
}

static void the_caller_of_a_stall_is_found_among_the_stalls(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };

	add_stack(&result, "a\nparse\nread\n[op]\n", 30, 1);
	add_stack(&result, "b\n[op]\nparse\nread\n[entry]\n", 30, 2);
	add_stack(&result, "a\nload\nread\n[op]\n", 20, 1);
	add_stack(&result, "a\n[in app]\nread\n[op]\n", 20, 0);
	add_stack(&result, "a\nread\n[op]\nsave\nwrite\n[op]\n", 900, 3);
	add_stack(&result, "a\nlisten\nread\n[wait]\n[pipe]\n", 9000, 1);
	add_stack(&result, "a\nload\nread\n[wait]\n[disk]\n", 50, 1);

	struct caller busy = leading_caller(&result, "read", false);
	struct caller stalled = leading_caller(&result, "read", true);

	assert_string_equal(busy.name, "parse");
	assert_within(100 * busy.share, 60, 0);
	assert_string_equal(stalled.name, "load");
	assert_null(leading_caller(&result, "close", false).name);
	free(busy.name);
	free(stalled.name);
}

static void a_single_call_shows_its_caller_however_far_out(void **state UNUSED)
{
	struct slow_call call = { .frames = "main\nsell\nflush\nwrite0\nwrite\n", .caller = 2 };
	AUTO_FREE char *text = slow_stack(&call, 2);

	assert_string_equal(text, "write < write0 < ... < sell < ...");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(lines_can_go_back_and_can_be_missing),
		cmocka_unit_test(text_of_each_width_becomes_utf8),
		cmocka_unit_test(interpreted_frames_find_their_native_ones),
		cmocka_unit_test(the_caller_of_a_stall_is_found_among_the_stalls),
		cmocka_unit_test(a_single_call_shows_its_caller_however_far_out),
	};

	return cmocka_run_group_tests_name("runtimes", tests, NULL, NULL);
}
