/*
 * Which instructions of x86 store to their operand in memory. It knows those that compilers and C
 * libraries use for data. Any other is taken for a load.
 */
#include <string.h>

#include "model/faults.h"

#define MOST_PREFIXES 8
#define ESCAPE 0x0f
#define REP 0xf3

#define IS_AMONG(byte, choices) (memchr(choices, byte, sizeof(choices) - 1) != NULL)

/* For some opcodes, three bits of the next byte choose the operation. */
static int extension_of(const unsigned char *opcode)
{
	return opcode[1] >> 3 & 7;
}

static bool plain_stores(const unsigned char *opcode, bool is_at_destination)
{
	/* From `add` to `xor`, with memory as the destination. */
	if (*opcode < 0x38)
		return (*opcode & 7) < 2;
	if (IS_AMONG(*opcode, "\xa4\xa5")) /* movs */
		return is_at_destination;
	if (IS_AMONG(*opcode, "\x80\x81\x83")) /* with a constant, all but `cmp` */
		return extension_of(opcode) != 7;
	if (IS_AMONG(*opcode, "\xf6\xf7")) /* not, neg */
		return extension_of(opcode) / 2 == 1;
	if (IS_AMONG(*opcode, "\xfe\xff")) /* inc, dec */
		return extension_of(opcode) < 2;
	/* xchg, mov, stos and the shifts */
	return IS_AMONG(*opcode,
			"\x86\x87\x88\x89\xa2\xa3\xaa\xab\xc0\xc1\xc6\xc7\xd0\xd1\xd2\xd3");
}

static bool escaped_stores(const unsigned char *opcode, bool has_rep)
{
	if (*opcode == 0x7e) /* movd stores, and movq loads */
		return !has_rep;
	if (*opcode == 0xba) /* bts, btr and btc, but not bt */
		return extension_of(opcode) > 4;
	/* setcc; the moves of vectors; bit operations, cmpxchg, xadd and movnti */
	return *opcode >> 4 == 9 || IS_AMONG(*opcode, "\x11\x13\x17\x29\x2b\x7f\xd6\xe7") ||
	       IS_AMONG(*opcode, "\xab\xb0\xb1\xb3\xbb\xc0\xc1\xc3\xc7");
}

/* The prefixes of AVX hold the escape, as a map's number, and `rep`, as the value 2. */
static bool vector_stores(const unsigned char *opcode, int map, unsigned char prefix_bits)
{
	if (map == 3) /* the extractions */
		return IS_AMONG(*opcode, "\x14\x15\x16\x17\x19\x1b\x39\x3b");
	return map == 1 && escaped_stores(opcode, (prefix_bits & 3) == 2);
}

bool instruction_stores(const unsigned char *bytes, bool is_at_destination)
{
	const unsigned char *at = bytes;
	bool has_rep = false;

	for (; at < bytes + MOST_PREFIXES &&
	       (*at >> 4 == 4 || IS_AMONG(*at, "\x26\x2e\x36\x3e\x64\x65\x66\x67\xf0\xf2\xf3"));
	     at++)
		has_rep |= *at == REP;
	switch (*at) {
	case ESCAPE:
		return escaped_stores(at + 1, has_rep);
	case 0xc5: /* VEX, of two bytes */
		return vector_stores(at + 2, 1, at[1]);
	case 0xc4: /* VEX, of three */
		return vector_stores(at + 3, at[1] & 0x1f, at[2]);
	case 0x62: /* EVEX */
		return vector_stores(at + 4, at[1] & 7, at[2]);
	default:
		return plain_stores(at, is_at_destination);
	}
}
