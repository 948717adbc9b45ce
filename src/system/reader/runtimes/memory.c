#include "system/reader/runtimes/memory.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define MOST_READS 1000000

/* NULL if it cannot be read. */
static const unsigned char *block_at(struct target_memory *self, uint64_t start)
{
	size_t place = start / MEMORY_BLOCK_BYTES % MEMORY_BLOCKS;

	if (self->reads >= MOST_READS)
		return NULL;
	self->reads++;
	if (self->held[place] != start + 1) {
		ssize_t got =
			pread(self->fd, self->blocks[place], MEMORY_BLOCK_BYTES, (off_t)start);

		self->held[place] = got == MEMORY_BLOCK_BYTES ? start + 1 : 0;
	}
	return self->held[place] ? self->blocks[place] : NULL;
}

bool memory_read(struct target_memory *memory, void *to, size_t size, uint64_t address)
{
	for (size_t done = 0, piece; done < size; done += piece) {
		size_t inside = (address + done) % MEMORY_BLOCK_BYTES;
		const unsigned char *block = block_at(memory, address + done - inside);

		if (!block) {
			memset(to, 0, size);
			return false;
		}
		piece = MIN(size - done, MEMORY_BLOCK_BYTES - inside);
		memcpy((char *)to + done, block + inside, piece);
	}
	return true;
}

uint64_t memory_number(struct target_memory *memory, uint64_t address, size_t size)
{
	uint64_t number = 0;

	memory_read(memory, &number, MIN(size, sizeof(number)), address);
	return number;
}

char *memory_text(struct target_memory *memory, uint64_t address, char *text, size_t size)
{
	size_t length = 0;

	while (length + 1 < size &&
	       (text[length] = (char)memory_number(memory, address + length, 1)))
		length++;
	text[length] = '\0';
	return text;
}

void memory_forget(struct target_memory *memory)
{
	memset(memory->held, 0, sizeof(memory->held));
}
