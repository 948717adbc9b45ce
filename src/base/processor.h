/* The facts that differ from one kind of processor to the next. src/arch has their values. */
#pragma once

#include <stdbool.h>

#include "bpf/terms.h"

/* Places in struct frame_registers. Any others hold registers that a function must preserve. */
enum {
	INSTRUCTION_POINTER,
	STACK_POINTER,
	FRAME_POINTER_PLACE
};

/* DWARF's number for each of struct frame_registers, and for where a return address is. */
struct dwarf_numbers {
	unsigned int machine; /* of the ELF files for which they hold */
	bool is_32_bit;
	unsigned int registers[UNWIND_REGISTERS];
	unsigned int return_address;
};

struct processor {
	/* These lists end with NULL. */
	const char *model_keys[4];  /* of the lines in /proc/cpuinfo that name the CPU */
	const char *pmus[4];	    /* patterns for the name of its PMU in /sys/bus/event_source */
	const char *fast_clocks[4]; /* patterns for the clock sources that the vDSO can read */
	const char *best_clock;	    /* the clock source to recommend */

	long unknown_call;    /* a number that the entry code rejects before the dispatcher */
	long unassigned_call; /* a number that reaches the dispatcher, which finds no call */

	/* The entry code may do extra work once in so many calls. Timings cover whole cycles. */
	unsigned int entry_cycle;

	struct dwarf_numbers dwarf[2]; /* its own first; the second may be all zeros */
	int link_register; /* the place of one that holds it until it is saved; 0 if none does */
	int code_address_bits; /* a saved return address may have a signature above these */
};

extern const struct processor processor;
