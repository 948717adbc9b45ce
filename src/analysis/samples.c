#include "analysis/samples.h"

#include "analysis/place.h"

static const char *innermost_function(const struct stack_list *list, const enum frame_role *roles,
				      const struct stack *stack)
{
	for (const uint32_t *frame = stack->frames; frame < stack->frames + stack->depth; frame++)
		if (roles[*frame] != ROLE_UNNAMED && roles[*frame] != ROLE_THUNK &&
		    roles[*frame] != ROLE_UNMASK)
			return list->functions.at[*frame];
	return "[unknown]";
}

static void count_function(struct row_samples *samples, const char *function, double count)
{
	vec_each(known, &samples->op_functions) {
		if (known->function == function) {
			known->samples += count;
			return;
		}
	}
	*vec_push(&samples->op_functions) = (struct function_samples){ function, count };
}

/* The caller frees them. */
static enum guard *frame_guards(const struct stack_list *list)
{
	enum guard *guards = xcalloc(list->functions.len, sizeof(*guards));

	for (size_t i = 0; i < list->functions.len; i++)
		guards[i] = guard_of_function(list->functions.at[i]);
	return guards;
}

/* The outermost guard has the sample: audit, say, asks a security module for labels. */
static void count_guard(struct row_samples *samples, const struct stack *stack,
			const enum guard *guards, double count)
{
	for (size_t i = stack->depth; i-- > 0;) {
		if (guards[stack->frames[i]] != GUARD_NONE) {
			samples->in_guard[guards[stack->frames[i]]] += count;
			return;
		}
	}
}

static bool passes_part(const struct stack *stack, const enum part *parts, enum part part)
{
	for (size_t i = 0; i < stack->depth; i++)
		if (parts[stack->frames[i]] == part)
			return true;
	return false;
}

/* Our program on faults runs with interrupts off, so the samples that it delays seem theirs. */
static void move_ours_from_faults(double ours_ns, struct target_samples *target)
{
	double pool_ns = fmax(1, target->on_cpu_ns - target->run_ns);
	double ours =
		fmin(target->in[CPU_FAULTS], target_samples_total(target) * ours_ns / pool_ns);

	target->in[CPU_FAULTS] -= ours;
	target->in[CPU_TRACER] += ours;
	target->on_faults += ours;
}

/*
 * A sample on the way out of a fault lands in user code. Where the processor marks none of those,
 * that way is taken to cost what it does for a call, which is half of the calibrated `entry`.
 */
static void move_fault_exits_from_user(const struct evidence *evidence,
				       struct target_samples *target)
{
	double pool_ns = fmax(1, target->on_cpu_ns - target->run_ns);
	double ns = (evidence->faults.minor + evidence->faults.major) *
		    evidence->calibration.entry_ns.value / 2;

	vec_each(stack, &evidence->samples.list.stacks)
		if (stack->flags & STACK_AFTER_FAULT)
			return;
	target->fault_exits =
		fmin(target->in[CPU_USER], target_samples_total(target) * ns / pool_ns);
	target->in[CPU_USER] -= target->fault_exits;
	target->in[CPU_FAULTS] += target->fault_exits;
}

void count_samples(const struct evidence *evidence, struct sample_counts *counts)
{
	const struct stack_list *list = &evidence->samples.list;
	AUTO_FREE enum frame_role *roles = frame_roles(list);
	AUTO_FREE enum part *parts = frame_parts(list);
	AUTO_FREE enum guard *guards = frame_guards(list);

	counts->target.on_cpu_ns = evidence->on_cpu_ns;
	counts->target.run_ns = evidence->samples.run_ns;
	counts->target.period_ns = evidence->samples.period_ns ?: NAN;
	vec_each(stack, &list->stacks) {
		if (stack->flags & STACK_IN_WINDOW)
			continue;
		counts->target.taken += (double)stack->count;
		counts->target.unit += stack->weight / evidence->samples.weight_squares;
	}
	vec_each(tally, &evidence->tallies)
		(void)vec_push(&counts->rows);
	vec_each(stack, &list->stacks) {
		const struct tally *tally = evidence_tally(evidence, stack->row);
		struct place place = place_stack(stack, roles, call_shape(evidence, tally));
		bool in_window = stack->flags & STACK_IN_WINDOW;
		double count =
			in_window ? (double)stack->count : stack->weight * counts->target.unit;

		if (place.part == CPU_TRACER && evidence->uncorrected)
			place = (struct place){ .part = CPU_SYSCALLS, .column = COL_ENTRY };
		(in_window ? &counts->in_windows : &counts->target)->in[place.part] += count;
		counts->target.on_faults += place.counts_fault && !in_window ? count : 0;
		if (place.part == CPU_TRACER && passes_part(stack, parts, PART_IO_URING)) {
			counts->target.on_requests += count;
			if (tally && stack->flags & STACK_IN_CALL)
				counts->rows.at[tally - evidence->tallies.at].on_requests += count;
		}
		if (place.part != CPU_SYSCALLS || in_window)
			continue;
		if (!tally) {
			counts->target.rowless += place.column == COL_ENTRY ? count : 0;
			continue;
		}

		struct row_samples *row = &counts->rows.at[tally - evidence->tallies.at];

		count_guard(row, stack, guards, count);
		if (place.column == COL_OP)
			row->in_part[stack_part(stack, roles, parts)] += count;
		if (place.late) {
			row->late += count;
			continue;
		}
		row->in[place.column] += count;
		if (place.column == COL_OP)
			count_function(row, innermost_function(list, roles, stack), count);
	}
	move_fault_exits_from_user(evidence, &counts->target);
	if (!evidence->uncorrected)
		move_ours_from_faults(evidence->faults.ours_ns, &counts->target);
}

void sample_counts_free(struct sample_counts *counts)
{
	vec_each(row, &counts->rows)
		vec_free(&row->op_functions);
	vec_free(&counts->rows);
}

double row_samples_inside(const struct row_samples *samples)
{
	double count = 0;

	for (int column = COL_DISPATCH; column <= COL_UNSPLIT; column++)
		count += samples->in[column];
	return count;
}

double row_samples_in_parts(const struct row_samples *samples)
{
	double count = 0;

	for_each_part(part)
		count += samples->in_part[part];
	return count;
}

double target_samples_total(const struct target_samples *samples)
{
	double count = 0;

	for (int part = 0; part < CPU_PART_COUNT; part++)
		count += samples->in[part];
	return count;
}
