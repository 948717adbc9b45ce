/*
 * A program's file: its names and its rules for unwinding, within an allowance that it gives back.
 */
#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

#include "system/reader/binary.h"
#include "system/symbols/unwind.h"

#define TABLE_BYTES (32 << 20)
#define STEP_BYTES 7

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct allowance allowance = { TABLE_BYTES, TABLE_BYTES, NS_PER_S };
	const struct user_stack stack = { .bytes = data, .base = 0x1000, .size = size };
	int fd = memfd_create("input", MFD_CLOEXEC);

	require(write(fd, data, size) == (ssize_t)size);

	binary_identify(dup(fd), &allowance, &(struct identity){ 0 });

	struct binary *binary = binary_open(&fd, 1, &allowance);

	for (size_t offset = 0; binary && offset < size; offset += STEP_BYTES) {
		struct frame_registers registers = { { offset, stack.base, stack.base + 64 } };
		struct unwind_rule rule = binary_rule(binary, offset);
		const char *name = binary_function(binary, offset);

		require(!name || (*name && strlen(name) < MAX_NAME_BYTES));
		unwind_frame(&rule, &stack, &registers);
	}
	binary_close(binary);
	require(allowance.table_bytes == TABLE_BYTES);
	return 0;
}
