/* The facts that differ from one kind of processor to the next. src/arch has their values. */
#pragma once

#include "bpf/terms.h"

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

	/* DWARF's number for each of struct frame_registers, and for where a return address is. */
	unsigned int dwarf_registers[UNWIND_REGISTERS];
	unsigned int dwarf_return_address;
	int link_register; /* the place of one that holds it until it is saved; 0 if none does */
	int code_address_bits; /* a saved return address may have a signature above these */
};

extern const struct processor processor;
