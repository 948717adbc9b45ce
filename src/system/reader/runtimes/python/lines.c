#include "system/reader/runtimes/python/lines.h"

#include <stddef.h>
#include <stdint.h>

#define INSTRUCTION_BYTES 2

/* 3.9: each pair says how far on the next line begins. A position is in bytes. */
static __u32 line_by_starts(const struct python_code *code, __u32 position)
{
	__u32 line = code->first_line, start = 0;

	for (size_t at = 0; at + 1 < code->lines_size; at += 2) {
		start += code->lines[at];
		if (start > position)
			return line;
		line += (__u32)(int8_t)code->lines[at + 1];
	}
	return code->lines_size < PYTHON_LINES_BYTES ? line : 0;
}

/* 3.10: each pair has the length of a range and its line. A position is in instructions. */
static __u32 line_by_ranges(const struct python_code *code, __u32 position)
{
	__u32 line = code->first_line, end = 0;

	for (size_t at = 0; at + 1 < code->lines_size; at += 2) {
		int8_t step = (int8_t)code->lines[at + 1];

		end += code->lines[at];
		line += step == INT8_MIN ? 0 : (__u32)step;
		if (position < end / INSTRUCTION_BYTES)
			return step == INT8_MIN ? 0 : line;
	}
	return 0;
}

/* The forms of an entry from 3.11 on. Those before these stay on the same line. */
enum {
	FORM_NEAR_LINE = 10, /* and the next two */
	FORM_NO_COLUMNS = 13,
	FORM_LONG,
	FORM_NO_LOCATION
};

#define STARTS_ENTRY 0x80
#define CONTINUES_NUMBER 0x40

/* It has six bits in a byte, and its sign in the lowest. */
static __u32 signed_number_at(const struct python_code *code, size_t at)
{
	__u32 number = 0;

	for (int shift = 0; shift < 32 && at < code->lines_size; shift += 6, at++) {
		number |= (__u32)(code->lines[at] % CONTINUES_NUMBER) << shift;
		if (!(code->lines[at] & CONTINUES_NUMBER))
			break;
	}
	return number & 1 ? -(number >> 1) : number >> 1;
}

/* A position is in bytes. */
static __u32 line_by_locations(const struct python_code *code, __u32 position)
{
	__u32 line = code->first_line, end = 0;

	for (size_t at = 0; at < code->lines_size; at++) {
		unsigned int head = code->lines[at], form = head >> 3 & 15;

		if (!(head & STARTS_ENTRY))
			continue;
		if (form == FORM_NO_COLUMNS || form == FORM_LONG)
			line += signed_number_at(code, at + 1);
		else if (form >= FORM_NEAR_LINE && form < FORM_NO_COLUMNS)
			line += form - FORM_NEAR_LINE;
		end += INSTRUCTION_BYTES * (1 + (head & 7));
		if (position < end)
			return form == FORM_NO_LOCATION ? 0 : line;
	}
	return 0;
}

__u32 python_line(const struct python_code *code, __u32 position)
{
	/* A frame that has run nothing yet stands before its first instruction. */
	if (position > INT32_MAX)
		return code->first_line;
	return (code->minor < 10    ? line_by_starts
		: code->minor == 10 ? line_by_ranges
				    : line_by_locations)(code, position);
}
