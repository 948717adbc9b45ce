#include "fixtures.h"

#include "analysis/place.h"

#define GATE "do_syscall_64 entry_SYSCALL_64_after_hwframe"
#define READ "vfs_read ksys_read " GATE

enum {
	OUTSIDE,
	IN_CALL,
	AUDITED,
	PROBED
};

/* `frames` are names, the innermost first; `?` is an address without one, `+` a landing pad. */
static struct place place(const char *frames, int where, enum call_shape shape)
{
	AUTO_FREE char *copy = xstrdup(frames);
	enum frame_role roles[16];
	uint32_t indices[ARRAY_SIZE(roles)];
	static const uint32_t flags[] = { [IN_CALL] = STACK_IN_CALL,
					  [AUDITED] = STACK_AUDITED,
					  [PROBED] = STACK_IN_CALL | STACK_PROBED };
	bool landing = *copy == '+';
	struct stack stack = { .flags = flags[where] | (landing ? STACK_LANDING : 0),
			       .frames = indices };

	for (char *name = strtok(copy + landing, " "); name; name = strtok(NULL, " ")) {
		indices[stack.depth] = stack.depth;
		roles[stack.depth++] = frame_role(strcmp(name, "?") ? name : NULL);
	}
	return place_stack(&stack, roles, shape);
}

static const char *name_of(struct place place)
{
	return place.part == CPU_SYSCALLS ? column_names[place.column] : cpu_part_names[place.part];
}

#define assert_placed(expected, ...) assert_string_equal(name_of(place(__VA_ARGS__)), expected)

static void a_random_number_is_entry_only_if_the_gate_draws_it(void **state UNUSED)
{
	assert_placed("entry", "chacha_permute get_random_u16 " GATE, IN_CALL, SHAPE_PLAIN);
	assert_placed("entry", "get_random_u16 " GATE, IN_CALL, SHAPE_FILE);
	assert_placed("op", "get_random_u16 __sys_sendto " GATE, IN_CALL, SHAPE_PLAIN);
}

static void a_read_has_four_layers(void **state UNUSED)
{
	assert_placed("entry", GATE, IN_CALL, SHAPE_FILE);
	assert_placed("entry", GATE, OUTSIDE, SHAPE_FILE);
	assert_placed("dispatch", "x64_sys_call " GATE, IN_CALL, SHAPE_FILE);
	assert_placed("dispatch", "mutex_lock fdget_pos ksys_read " GATE, IN_CALL, SHAPE_FILE);
	assert_placed("vfs", READ, IN_CALL, SHAPE_FILE);
	assert_placed("vfs", "aa_file_perm rw_verify_area " READ, IN_CALL, SHAPE_FILE);
	assert_placed("vfs", "__get_task_ioprio " READ, IN_CALL, SHAPE_FILE);
	assert_placed("vfs", "new_sync_read " READ, IN_CALL, SHAPE_FILE);
	assert_placed("vfs", "+read_zero " READ, IN_CALL, SHAPE_FILE);
	assert_placed("op", "read_zero " READ, IN_CALL, SHAPE_FILE);
	assert_placed("op", "+clear_user read_zero " READ, IN_CALL, SHAPE_FILE);
	assert_placed("op", "kfree pipe_read new_sync_read " READ, IN_CALL, SHAPE_FILE);
}

static void other_calls_have_no_vfs(void **state UNUSED)
{
	assert_placed("dispatch", "x64_sys_call " GATE, IN_CALL, SHAPE_PLAIN);
	assert_placed("op", "__x64_sys_getpid x64_sys_call " GATE, IN_CALL, SHAPE_PLAIN);
	assert_placed("op", "vfs_read do_sendfile " GATE, IN_CALL, SHAPE_PLAIN);
}

static void tail_calls_suffixes_and_thunks_change_nothing(void **state UNUSED)
{
	assert_placed("op", "get_random_bytes_user " READ, IN_CALL, SHAPE_FILE);
	assert_placed("op", "do_sys_openat2 " GATE, IN_CALL, SHAPE_PLAIN);
	assert_placed("vfs", "vfs_read.part.0 ksys_read " GATE, IN_CALL, SHAPE_FILE);
	assert_placed("vfs", "srso_alias_return_thunk " READ, IN_CALL, SHAPE_FILE);
	assert_placed("entry", "__x86_indirect_thunk_rax " GATE, IN_CALL, SHAPE_PLAIN);
}

static void what_a_method_causes_is_op(void **state UNUSED)
{
	assert_placed("op", "asm_exc_page_fault read_zero " READ, IN_CALL, SHAPE_FILE);
	assert_placed("op", "net_rx_action do_softirq tcp_sendmsg " GATE, IN_CALL, SHAPE_PLAIN);
	assert_placed("op", "rw_verify_area vfs_read ovl_read_iter " READ, IN_CALL, SHAPE_FILE);
	assert_placed("op", "? sk_filter_trim_cap " GATE, IN_CALL, SHAPE_PLAIN);
}

static void what_cannot_be_told_is_unsplit(void **state UNUSED)
{
	assert_placed("unsplit", "pipe_read do_readv __x64_sys_readv " GATE, IN_CALL, SHAPE_OPAQUE);
	assert_placed("dispatch", "__x64_sys_readv " GATE, IN_CALL, SHAPE_OPAQUE);
	assert_placed("unsplit", "memcpy copy_page_to_iter", IN_CALL, SHAPE_FILE);
	assert_placed("unsplit", "__x86_indirect_thunk_rax", IN_CALL, SHAPE_PLAIN);
	assert_placed("vfs", "__x86_indirect_thunk_rax security_file_permission", IN_CALL,
		      SHAPE_FILE);
	assert_placed("op", "a b c d e f g h i j k l", IN_CALL, SHAPE_PLAIN);
	assert_placed("unsplit", "", IN_CALL, SHAPE_PLAIN);
}

static void tracing_is_set_aside(void **state UNUSED)
{
	assert_placed("tracer", "ktime_get ? bpf_trace_run2 " GATE, IN_CALL, SHAPE_FILE);
	assert_placed("tracer", "syscall_trace_enter.constprop.0 " GATE, OUTSIDE, SHAPE_FILE);
	assert_placed("tracer", "audit_context " GATE, IN_CALL, SHAPE_FILE);
	assert_placed("tracer", "?", IN_CALL, SHAPE_FILE);
	assert_placed("tracer", "? " GATE, OUTSIDE, SHAPE_FILE);
	assert_placed("tracer", "? " READ, PROBED, SHAPE_FILE);
	assert_placed("tracer", "bpf_ktime_get_ns ? " READ, PROBED, SHAPE_FILE);
	assert_placed("tracer", "kprobe_ftrace_handler ? read_zero " READ, PROBED, SHAPE_FILE);
	assert_placed("op", "read_zero ? vfs_read ? ksys_read " GATE, PROBED, SHAPE_FILE);
	assert_placed("vfs", "vfs_read arch_rethook_trampoline " GATE, PROBED, SHAPE_FILE);
	assert_placed("tracer", "__audit_syscall_exit " GATE, OUTSIDE, SHAPE_FILE);
}

static void seccomp_and_audit_are_entry(void **state UNUSED)
{
	assert_placed("entry", "? __seccomp_filter syscall_trace_enter " GATE, OUTSIDE, SHAPE_FILE);
	assert_placed("entry", "__audit_syscall_exit syscall_exit_work " GATE, AUDITED, SHAPE_FILE);
}

static void time_outside_calls_has_its_own_parts(void **state UNUSED)
{
	assert_placed("irq", "rcu_core asm_sysvec_apic_timer_interrupt " READ, IN_CALL, SHAPE_FILE);
	assert_placed("faults", "handle_mm_fault asm_exc_page_fault", OUTSIDE, SHAPE_FILE);
	assert_placed("other", "__fput task_work_run " GATE, OUTSIDE, SHAPE_PLAIN);
	assert_placed("op", "__fput task_work_run " GATE, OUTSIDE, SHAPE_CLOSE);
	assert_placed("other", "schedule exit_to_user_mode_loop " GATE, OUTSIDE, SHAPE_CLOSE);
	assert_placed("other", "asm_exc_page_fault arch_do_signal_or_restart " GATE, OUTSIDE,
		      SHAPE_PLAIN);
	assert_placed("other", "schedule_tail ret_from_fork", OUTSIDE, SHAPE_PLAIN);
}

#define FRED "fred_entry_from_user asm_fred_entrypoint_user"

static void the_frames_of_fred_belong_to_no_layer(void **state UNUSED)
{
	assert_placed("entry", "do_syscall_64 " FRED, IN_CALL, SHAPE_PLAIN);
	assert_placed("dispatch", "x64_sys_call do_syscall_64 " FRED, IN_CALL, SHAPE_PLAIN);
	assert_placed("vfs", "vfs_read ksys_read do_syscall_64 " FRED, IN_CALL, SHAPE_FILE);
	assert_placed("faults", "handle_mm_fault exc_page_fault " FRED, OUTSIDE, SHAPE_PLAIN);
	assert_placed("irq", "rcu_core fred_extint " FRED, OUTSIDE, SHAPE_PLAIN);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_random_number_is_entry_only_if_the_gate_draws_it),
		cmocka_unit_test(a_read_has_four_layers),
		cmocka_unit_test(the_frames_of_fred_belong_to_no_layer),
		cmocka_unit_test(other_calls_have_no_vfs),
		cmocka_unit_test(tail_calls_suffixes_and_thunks_change_nothing),
		cmocka_unit_test(what_a_method_causes_is_op),
		cmocka_unit_test(what_cannot_be_told_is_unsplit),
		cmocka_unit_test(tracing_is_set_aside),
		cmocka_unit_test(seccomp_and_audit_are_entry),
		cmocka_unit_test(time_outside_calls_has_its_own_parts),
	};

	return cmocka_run_group_tests_name("place", tests, NULL, NULL);
}
