#include "system/symbols/unwind.h"

#include <dwarf.h>
#include <string.h>

/* The order in which the BPF programs send the registers. */
enum {
	IP,
	SP,
	BP,
	BX
};

/* DWARF's numbers for the registers that a frame's address can depend on. */
enum {
	DWARF_BX = 3,
	DWARF_BP = 6,
	DWARF_SP = 7,
	DWARF_RETURN = 16
};

/* Leaves `value` alone unless the frame saved that register within our copy of the stack. */
static bool restore(Dwarf_Frame *frame, int number, uint64_t base, const struct user_stack *stack,
		    uint64_t *value)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, number, room, &ops, &count) || !count || count > 2 ||
	    ops[0].atom != DW_OP_call_frame_cfa || (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return false;

	uint64_t at = base + (count == 2 ? ops[1].number : 0) - stack->base;

	if (at > stack->size || stack->size - at < sizeof(*value))
		return false;
	memcpy(value, stack->bytes + at, sizeof(*value));
	return true;
}

bool unwind_frame(Dwarf_Frame *frame, const struct user_stack *stack,
		  struct frame_registers *registers)
{
	uint64_t base;
	size_t count;
	Dwarf_Op *op;

	if (dwarf_frame_cfa(frame, &op, &count) || count != 1 || op->atom != DW_OP_bregx)
		return false;
	if (op->number == DWARF_SP)
		base = registers->at[SP];
	else if (op->number == DWARF_BP || op->number == DWARF_BX)
		base = op->number == DWARF_BP ? registers->at[BP] : registers->at[BX];
	else
		return false;
	base += op->number2;
	registers->at[SP] = base;
	restore(frame, DWARF_BP, base, stack, &registers->at[BP]);
	restore(frame, DWARF_BX, base, stack, &registers->at[BX]);
	return restore(frame, DWARF_RETURN, base, stack, &registers->at[IP]) && registers->at[IP];
}
