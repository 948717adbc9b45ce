/* The expression in a rule for unwinding. Three bytes make an operation, and all make the stack. */
#include "support.h"

#include <errno.h>

#include "system/reader/cfi.h"
#include "system/symbols/unwind.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const struct user_stack stack = { .bytes = data, .base = 16, .size = size };
	const struct frame_registers registers = { { 1, stack.base, stack.base + size,
						     UINT64_MAX } };
	size_t count = size / 3;
	AUTO_FREE Dwarf_Op *ops = xcalloc(count + 1, sizeof(*ops));
	uint64_t result = 0;

	for (size_t i = 0; i < count; i++, data += 3)
		ops[i] = (Dwarf_Op){ data[0], (Dwarf_Word)(int8_t)data[1],
				     (Dwarf_Word)(int8_t)data[2] };

	int code = unwind_evaluate(cfi_reduce(processor.dwarf, ops, count, size), &stack,
				   &registers, stack.base + 8, &result);

	require(!code || (!result && (code == -EINVAL || code == -EFAULT)));
	return 0;
}
