#include "system/symbols/unwind.h"

#include <errno.h>
#include <string.h>

#include "base/processor.h"

/* Places in struct frame_registers. The rest hold registers that a function must preserve. */
#define INSTRUCTION_POINTER 0
#define STACK_POINTER 1

int unwind_evaluate(struct unwind_term term, const struct user_stack *stack,
		    const struct frame_registers *registers, uint64_t frame_base, uint64_t *value)
{
	if (term.base >= BASE_COUNT)
		return -EINVAL;

	uint64_t sum = term.offset + (term.base == BASE_FRAME  ? frame_base
				      : term.base == BASE_ZERO ? 0
							       : registers->at[term.base]);
	uint64_t at = sum - stack->base;

	if (term.loads && (at > stack->size || stack->size - at < sizeof(sum)))
		return -EFAULT;
	if (term.loads)
		memcpy(&sum, stack->bytes + at, sizeof(sum));
	*value = sum + term.addend;
	return 0;
}

enum unwind_step unwind_frame(const struct unwind_rule *rule, const struct user_stack *stack,
			      struct frame_registers *registers)
{
	const struct frame_registers callee = *registers;
	uint64_t base = 0, *return_address = &registers->at[INSTRUCTION_POINTER];

	if (rule->kind != RULE_CALL && rule->kind != RULE_SIGNAL)
		return UNWIND_END;

	int code = unwind_evaluate(rule->frame, stack, &callee, 0, &base)
			   ?: unwind_evaluate(rule->registers[INSTRUCTION_POINTER], stack, &callee,
					      base, return_address);

	*return_address &= UINT64_MAX >> (64 - processor.code_address_bits);
	if (code || !*return_address)
		return code == -EFAULT ? UNWIND_OUT_OF_COPY : UNWIND_END;
	registers->at[STACK_POINTER] = base;
	for (int place = STACK_POINTER + 1; place < UNWIND_REGISTERS; place++)
		unwind_evaluate(rule->registers[place], stack, &callee, base,
				&registers->at[place]);
	if (rule->kind == RULE_SIGNAL)
		return UNWIND_INTERRUPTED;
	/* The caller's own call has overwritten it. */
	if (processor.link_register)
		registers->at[processor.link_register] = 0;
	return UNWIND_CALLER;
}
