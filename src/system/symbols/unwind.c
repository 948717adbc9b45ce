#include "system/symbols/unwind.h"

#include <errno.h>
#include <string.h>

#include "base/processor.h"

static bool load_from(const unsigned char *bytes, size_t size, uint64_t at, size_t width,
		      uint64_t *word)
{
	if (at > size || size - at < width)
		return false;
	*word = 0;
	memcpy(word, bytes + at, width);
	return true;
}

static bool load(const struct user_stack *stack, uint64_t address, size_t width, uint64_t *word)
{
	size_t first = stack->second_at ?: stack->size;

	return load_from(stack->bytes, first, address - stack->base, width, word) ||
	       (first < stack->size && load_from(stack->bytes + first, stack->size - first,
						 address - stack->second_base, width, word));
}

int unwind_evaluate(struct unwind_term term, const struct user_stack *stack,
		    const struct frame_registers *registers, uint64_t frame_base, uint64_t *value)
{
	if (term.base >= BASE_COUNT)
		return -EINVAL;

	uint64_t sum = term.offset + (term.base == BASE_FRAME  ? frame_base
				      : term.base == BASE_ZERO ? 0
							       : registers->at[term.base]);
	size_t width = registers->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
	uint64_t mask = registers->is_32_bit ? UINT32_MAX : UINT64_MAX;

	if (term.loads && !load(stack, sum & mask, width, &sum))
		return -EFAULT;
	*value = (sum + term.addend) & mask;
	return 0;
}

enum unwind_step unwind_frame(const struct unwind_rule *rule, const struct user_stack *stack,
			      struct frame_registers *registers)
{
	registers->is_32_bit = rule->is_32_bit;

	const struct frame_registers callee = *registers;
	uint64_t base = 0, *return_address = &registers->at[INSTRUCTION_POINTER];

	if (rule->kind != RULE_CALL && rule->kind != RULE_SIGNAL)
		return rule->kind == RULE_ROOT ? UNWIND_ROOT : UNWIND_STUCK;

	int code = unwind_evaluate(rule->frame, stack, &callee, 0, &base)
			   ?: unwind_evaluate(rule->registers[INSTRUCTION_POINTER], stack, &callee,
					      base, return_address);

	*return_address &= UINT64_MAX >> (64 - processor.code_address_bits);
	if (code || !*return_address)
		return code == -EFAULT ? UNWIND_OUT_OF_COPY : code ? UNWIND_STUCK : UNWIND_ROOT;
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

struct unwind_rule unwind_by_frame_pointer(const struct frame_registers *registers)
{
	uint64_t word = registers->is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
	uint64_t pointer = registers->at[FRAME_POINTER_PLACE];
	struct unwind_rule rule =
		rule_for_linked_frame(FRAME_POINTER_PLACE, 2 * word, registers->is_32_bit);

	if (pointer < registers->at[STACK_POINTER] || pointer % word)
		rule.kind = RULE_END;
	return rule;
}
