#include "system/symbols/unwind.h"

#include <dwarf.h>
#include <errno.h>
#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/processor.h"

/* Places in struct frame_registers. The rest hold registers that a function must preserve. */
#define INSTRUCTION_POINTER 0
#define STACK_POINTER 1

#define MAX_OPS 32

struct evaluation {
	const struct user_stack *stack;
	const struct frame_registers *registers;
	uint64_t values[MAX_OPS]; /* no operation adds more than one */
	size_t depth;
};

static int read_word(const struct user_stack *stack, uint64_t address, uint64_t *word)
{
	uint64_t at = address - stack->base;

	if (at > stack->size || stack->size - at < sizeof(*word))
		return -EFAULT;
	memcpy(word, stack->bytes + at, sizeof(*word));
	return 0;
}

static int push(struct evaluation *state, uint64_t value)
{
	state->values[state->depth++] = value;
	return 0;
}

static int push_register(struct evaluation *state, uint64_t number, uint64_t offset)
{
	for (int place = 0; place < UNWIND_REGISTERS; place++)
		if (processor.dwarf_registers[place] == number)
			return push(state, state->registers->at[place] + offset);
	return -EINVAL;
}

static int combine(struct evaluation *state, uint8_t atom)
{
	if (state->depth < 2)
		return -EINVAL;

	uint64_t right = state->values[--state->depth], left = state->values[--state->depth];

	switch (atom) {
	case DW_OP_plus:
		return push(state, left + right);
	case DW_OP_minus:
		return push(state, left - right);
	case DW_OP_mul:
		return push(state, left * right);
	case DW_OP_and:
		return push(state, left & right);
	case DW_OP_shl:
		return push(state, right < 64 ? left << right : 0);
	case DW_OP_ge:
		return push(state, (int64_t)left >= (int64_t)right);
	default:
		return -EINVAL;
	}
}

/* These are the operations in the rules for signals, for the PLT and for realigned stacks. */
static int apply(struct evaluation *state, const Dwarf_Op *op, uint64_t frame_base)
{
	uint64_t *top = state->depth ? &state->values[state->depth - 1] : NULL;

	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(state, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(state, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(state, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(state, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		return push(state, frame_base);
	case DW_OP_deref:
		return top ? read_word(state->stack, *top, top) : -EINVAL;
	case DW_OP_plus_uconst:
		if (top)
			*top += op->number;
		return top ? 0 : -EINVAL;
	default:
		return combine(state, op->atom);
	}
}

int unwind_evaluate(const Dwarf_Op *ops, size_t count, const struct user_stack *stack,
		    const struct frame_registers *registers, uint64_t frame_base, uint64_t *result)
{
	struct evaluation state;
	int code = count && count <= MAX_OPS ? 0 : -EINVAL;

	state.stack = stack;
	state.registers = registers;
	state.depth = 0;
	for (size_t i = 0; !code && i < count; i++)
		code = apply(&state, &ops[i], frame_base);
	if (!code)
		*result = state.values[state.depth - 1];
	return code;
}

/* Leaves `value` alone if it fails, as it does for a register that the frame has not saved. */
static int restore(Dwarf_Frame *frame, unsigned int number, const struct user_stack *stack,
		   const struct frame_registers *registers, uint64_t frame_base, uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	uint64_t address;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, room, &ops, &count))
		return -EINVAL;
	if (!count)
		return -ENODATA;
	if (ops[count - 1].atom == DW_OP_stack_value)
		return unwind_evaluate(ops, count - 1, stack, registers, frame_base, value);
	return unwind_evaluate(ops, count, stack, registers, frame_base, &address)
		       ?: read_word(stack, address, value);
}

/* A function that has not saved the link register still has its return address there. */
static int restore_return_address(Dwarf_Frame *frame, const struct user_stack *stack,
				  const struct frame_registers *callee, uint64_t frame_base,
				  uint64_t *address)
{
	int code =
		restore(frame, processor.dwarf_return_address, stack, callee, frame_base, address);

	if (code == -ENODATA && processor.link_register) {
		*address = callee->at[processor.link_register];
		code = 0;
	}
	*address &= UINT64_MAX >> (64 - processor.code_address_bits);
	return code;
}

enum unwind_step unwind_frame(Dwarf_CFI *table, uint64_t address, const struct user_stack *stack,
			      struct frame_registers *registers)
{
	const struct frame_registers callee = *registers;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	bool is_signal = false;
	uint64_t base = 0;
	Dwarf_Op *ops;
	size_t count;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return UNWIND_NO_RULE;
	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) < 0 ||
	    dwarf_frame_cfa(frame, &ops, &count))
		return UNWIND_END;

	int code = unwind_evaluate(ops, count, stack, &callee, 0, &base)
			   ?: restore_return_address(frame, stack, &callee, base,
						     &registers->at[INSTRUCTION_POINTER]);

	if (code || !registers->at[INSTRUCTION_POINTER])
		return code == -EFAULT ? UNWIND_OUT_OF_COPY : UNWIND_END;
	registers->at[STACK_POINTER] = base;
	for (int place = STACK_POINTER + 1; place < UNWIND_REGISTERS; place++)
		restore(frame, processor.dwarf_registers[place], stack, &callee, base,
			&registers->at[place]);
	/* The caller's own call has overwritten it. */
	if (processor.link_register && !is_signal)
		registers->at[processor.link_register] = 0;
	return is_signal ? UNWIND_INTERRUPTED : UNWIND_CALLER;
}
