#include "fixtures.h"

#include "capture/core/stack_set.h"

#define FUNCTION_BYTES 0x100
#define PLAIN_FUNCTIONS 200

static const char *const with_roles[] = {
	"do_syscall_64",  "x64_sys_call",	"vfs_read",	     "rw_verify_area",
	"bpf_trace_run2", "asm_exc_page_fault", "srso_return_thunk", "task_work_run",
};

static struct kernel_symbols *made_up_symbols(void)
{
	AUTO_FCLOSE FILE *kallsyms = tmpfile();

	for (size_t i = 0; i < ARRAY_SIZE(with_roles) + PLAIN_FUNCTIONS; i++) {
		fprintf(kallsyms, "%zx T ", (i + 1) * FUNCTION_BYTES);
		if (i < ARRAY_SIZE(with_roles))
			fprintf(kallsyms, "%s\n", with_roles[i]);
		else
			fprintf(kallsyms, "plain%zu\n", i);
	}
	rewind(kallsyms);
	return kernel_symbols_read(kallsyms);
}

/* Up to two frames have a role, and most stacks end in the entry code. */
static void draw_event(uint64_t *seed, struct sample_event *event)
{
	*event = (struct sample_event){ 1, fixture_random(seed) % 2 ? STACK_IN_CALL : 0 };
	event->depth = 1 + fixture_random(seed) % 14;
	for (size_t i = 0; i < event->depth; i++)
		event->frames[i] = ARRAY_SIZE(with_roles) + fixture_random(seed) % PLAIN_FUNCTIONS;
	for (uint64_t roles = fixture_random(seed) % 3; roles; roles--)
		event->frames[fixture_random(seed) % event->depth] =
			fixture_random(seed) % ARRAY_SIZE(with_roles);
	if (fixture_random(seed) % 16)
		event->frames[event->depth - 1] = 0;
	for (size_t i = 0; i < event->depth; i++)
		event->frames[i] = (event->frames[i] + 1) * FUNCTION_BYTES +
				   (fixture_random(seed) % 2 ? 1 : 50);
}

#define EVENTS 20000
#define PLACES (CPU_PART_COUNT * COL_COUNT)

/* Returns how many distinct stacks a set with this limit kept. */
static size_t count_places(size_t limit, uint64_t counts[PLACES])
{
	struct kernel_symbols *symbols = made_up_symbols();
	CLEANUP(stack_list_free) struct stack_list list = { 0 };
	struct stack_set set = { symbols, limit };
	uint64_t seed = 1;

	for (int i = 0; i < EVENTS; i++) {
		struct sample_event event;
		struct loose_stack loose;

		draw_event(&seed, &event);
		stack_set_name(&set, &event, &loose);
		stack_set_find(&set, &loose)->count++;
	}
	stack_set_take(&set, &list);
	stack_set_free(&set);
	kernel_symbols_free(symbols);

	AUTO_FREE enum frame_role *roles = frame_roles(&list);

	vec_each(stack, &list.stacks) {
		struct place place = place_stack(stack, roles, SHAPE_FILE);

		counts[place.part * COL_COUNT + place.column] += stack->count;
	}
	return list.stacks.len;
}

static void a_full_set_keeps_fewer_stacks_in_the_same_places(void **state UNUSED)
{
	uint64_t whole[PLACES] = { 0 }, abridged[PLACES] = { 0 };
	size_t whole_stacks = count_places(EVENTS, whole);

	assert_in_range(count_places(100, abridged), 1, whole_stacks / 5);
	assert_memory_equal(abridged, whole, sizeof(whole));
}

#define INSIDE(function) (((function) + 1) * FUNCTION_BYTES + 50)
#define VFS_READ 2
#define KSYS_READ 20
#define READ_ZERO 21

static enum column column_of_leaf(uint32_t flags, uint64_t top_of_stack)
{
	struct kernel_symbols *symbols = made_up_symbols();
	CLEANUP(stack_list_free) struct stack_list list = { 0 };
	struct stack_set set = { symbols, 1 };
	struct loose_stack loose;
	struct sample_event event = { 1, STACK_IN_CALL | flags, 3, .hidden_caller = top_of_stack,
				      .frames = { INSIDE(READ_ZERO), INSIDE(KSYS_READ),
						  INSIDE(0) } };

	stack_set_name(&set, &event, &loose);
	stack_set_count(&set, &loose, &event);
	stack_set_take(&set, &list);
	stack_set_free(&set);
	kernel_symbols_free(symbols);

	AUTO_FREE enum frame_role *roles = frame_roles(&list);

	return place_stack(list.stacks.at, roles, SHAPE_FILE).column;
}

static void a_caller_that_frame_pointers_skip_is_put_back(void **state UNUSED)
{
	assert_int_equal(column_of_leaf(STACK_BY_FRAME_POINTERS, INSIDE(VFS_READ)), COL_OP);
	assert_int_equal(column_of_leaf(STACK_BY_FRAME_POINTERS, 7), COL_DISPATCH);
	assert_int_equal(column_of_leaf(0, INSIDE(VFS_READ)), COL_DISPATCH);
}

static void long_names_fill_a_set_too(void **state UNUSED)
{
	struct kernel_symbols *symbols = made_up_symbols();
	struct stack_set set = { symbols, 100, .program_bytes = MAX_PROGRAM_BYTES - 1 };
	struct loose_stack loose = { .stack = { .program = "first", .frames = loose.frames } };

	assert_string_equal(stack_set_find(&set, &loose)->program, "first");
	loose.stack.program = "second";
	assert_null(stack_set_find(&set, &loose)->program);
	stack_set_free(&set);
	kernel_symbols_free(symbols);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_caller_that_frame_pointers_skip_is_put_back),
		cmocka_unit_test(long_names_fill_a_set_too),
		cmocka_unit_test(a_full_set_keeps_fewer_stacks_in_the_same_places),
	};

	return cmocka_run_group_tests_name("stack_set", tests, NULL, NULL);
}
