#include "system/reader/cfi.h"

#include <dwarf.h>

#include "base/memory.h"
#include "base/processor.h"

#define MAX_OPS 32
#define SMALLEST_PAGE_BYTES 4096

static const struct unwind_term unknown = { BASE_COUNT };

static struct unwind_term constant(uint64_t value)
{
	return (struct unwind_term){ BASE_ZERO, .offset = value };
}

static bool is_constant(struct unwind_term term)
{
	return term.base == BASE_ZERO && !term.loads;
}

static struct unwind_term plus(struct unwind_term term, uint64_t amount)
{
	*(term.loads ? &term.addend : &term.offset) += amount;
	return term;
}

static struct unwind_term loaded(struct unwind_term term)
{
	return term.loads++ ? unknown : term;
}

static struct unwind_term register_plus(const struct dwarf_numbers *numbers, uint64_t number,
					uint64_t offset)
{
	for (uint32_t place = 0; place < UNWIND_REGISTERS; place++)
		if (numbers->registers[place] == number)
			return (struct unwind_term){ place, .offset = offset };
	return unknown;
}

static struct unwind_term combine(uint8_t atom, struct unwind_term left, struct unwind_term right,
				  uint64_t address)
{
	if (atom == DW_OP_plus && is_constant(left))
		return plus(right, left.offset);
	if (!is_constant(right))
		return unknown;
	if (atom == DW_OP_plus || atom == DW_OP_minus)
		return plus(left, atom == DW_OP_plus ? right.offset : -right.offset);
	/* Wherever a file is loaded, an instruction keeps its place in its page. */
	if (atom == DW_OP_and && left.base == INSTRUCTION_POINTER && !left.loads &&
	    right.offset < SMALLEST_PAGE_BYTES)
		left = constant(address + left.offset);
	if (!is_constant(left))
		return unknown;
	switch (atom) {
	case DW_OP_mul:
		return constant(left.offset * right.offset);
	case DW_OP_and:
		return constant(left.offset & right.offset);
	case DW_OP_shl:
		return constant(right.offset < 64 ? left.offset << right.offset : 0);
	case DW_OP_ge:
		return constant((int64_t)left.offset >= (int64_t)right.offset);
	default:
		return unknown;
	}
}

struct evaluation {
	const struct dwarf_numbers *numbers;
	struct unwind_term terms[MAX_OPS]; /* no operation adds more than one */
	size_t depth;
};

static struct unwind_term pop(struct evaluation *state)
{
	return state->depth ? state->terms[--state->depth] : unknown;
}

/* These are the operations in the rules for signals, for the PLT and for realigned stacks. */
static struct unwind_term apply(struct evaluation *state, const Dwarf_Op *op, uint64_t address)
{
	switch (op->atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return constant(op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return constant(op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return register_plus(state->numbers, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return register_plus(state->numbers, op->number, op->number2);
	case DW_OP_call_frame_cfa:
		return (struct unwind_term){ BASE_FRAME };
	case DW_OP_deref:
		return loaded(pop(state));
	case DW_OP_plus_uconst:
		return plus(pop(state), op->number);
	default:
		break;
	}

	struct unwind_term right = pop(state);

	return combine(op->atom, pop(state), right, address);
}

struct unwind_term cfi_reduce(const struct dwarf_numbers *numbers, const Dwarf_Op *ops,
			      size_t count, uint64_t address)
{
	struct evaluation state = { numbers };

	for (size_t i = 0; count <= MAX_OPS && i < count; i++) {
		struct unwind_term term = apply(&state, &ops[i], address);

		if (term.base >= BASE_COUNT)
			return unknown;
		state.terms[state.depth++] = term;
	}
	return pop(&state);
}

/* The caller's value of a register. It is `unsaved` if the frame has not saved that. */
static struct unwind_term saved_value(const struct dwarf_numbers *numbers, Dwarf_Frame *frame,
				      unsigned int number, uint64_t address,
				      struct unwind_term unsaved)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)number, room, &ops, &count))
		return unknown;
	if (!count)
		return unsaved;
	if (count == 1 && ops->atom == DW_OP_regx)
		return register_plus(numbers, ops->number, 0);
	if (ops[count - 1].atom == DW_OP_stack_value)
		return cfi_reduce(numbers, ops, count - 1, address);
	return loaded(cfi_reduce(numbers, ops, count, address));
}

/* libdw gives no operations for an undefined register, and also no pointer for an unchanged one. */
static bool has_no_caller(const struct dwarf_numbers *numbers, Dwarf_Frame *frame)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	return !dwarf_frame_register(frame, (int)numbers->return_address, room, &ops, &count) &&
	       !count && ops;
}

struct unwind_rule cfi_rule_at(const struct dwarf_numbers *numbers, Dwarf_CFI *table,
			       uint64_t address)
{
	AUTO_FREE Dwarf_Frame *frame = NULL;
	bool is_signal = false;
	Dwarf_Op *ops;
	size_t count;

	if (!table || dwarf_cfi_addrframe(table, address, &frame))
		return (struct unwind_rule){ RULE_NONE };
	if (dwarf_frame_info(frame, NULL, NULL, &is_signal) < 0 ||
	    dwarf_frame_cfa(frame, &ops, &count))
		return (struct unwind_rule){ RULE_END };
	if (has_no_caller(numbers, frame))
		return (struct unwind_rule){ RULE_ROOT };

	struct unwind_rule rule = { is_signal ? RULE_SIGNAL : RULE_CALL,
				    .frame = cfi_reduce(numbers, ops, count, address) };

	/* A function that has not saved the link register still has its return address there. */
	rule.registers[INSTRUCTION_POINTER] = saved_value(
		numbers, frame, numbers->return_address, address,
		processor.link_register ? (struct unwind_term){ processor.link_register }
					: unknown);
	for (int place = INSTRUCTION_POINTER + 1; place < UNWIND_REGISTERS; place++)
		rule.registers[place] =
			saved_value(numbers, frame, numbers->registers[place], address, unknown);
	return rule;
}
