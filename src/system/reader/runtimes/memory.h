/* A process's memory, for the length of one question. It may hold anything, and change meanwhile.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MEMORY_BLOCK_BYTES 512
#define MEMORY_BLOCKS 64

/* Its owner sets the first, and zeroes the rest. */
struct target_memory {
	int fd;
	uint32_t reads;		      /* past a limit all of them fail, which ends any walk */
	uint64_t held[MEMORY_BLOCKS]; /* 1 more than the address of each, or 0 */
	unsigned char blocks[MEMORY_BLOCKS][MEMORY_BLOCK_BYTES];
};

/* Leaves zeros if it fails. */
bool memory_read(struct target_memory *memory, void *to, size_t size, uint64_t address);

/* An unsigned number of up to 8 bytes, or 0. */
uint64_t memory_number(struct target_memory *memory, uint64_t address, size_t size);

static inline uint64_t memory_word(struct target_memory *memory, uint64_t address)
{
	return memory_number(memory, address, sizeof(uint64_t));
}

/* A string of C, cut to fit. Returns `text`. */
char *memory_text(struct target_memory *memory, uint64_t address, char *text, size_t size);

/* Has what follows read afresh. */
void memory_forget(struct target_memory *memory);
