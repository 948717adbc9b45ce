/* The facts that differ from one kind of processor to the next. src/arch has their values. */
#pragma once

#include "bpf/terms.h"

struct processor {
	const char *model_key; /* of the line in /proc/cpuinfo that names the CPU */

	/* These lists end with NULL. */
	const char *pmus[4];	    /* the names that its PMU may have in /sys/bus/event_source */
	const char *fast_clocks[4]; /* patterns for the clock sources that the vDSO can read */
	const char *best_clock;	    /* the clock source to recommend */

	long unknown_call;    /* a number that the entry code rejects before the dispatcher */
	long unassigned_call; /* a number that reaches the dispatcher, which finds no call */
	/* Newer processors have only openat and the like. With -1, ring0 skips those rows. */
	long open_call, link_call, unlink_call;

	/* DWARF's number for each of struct frame_registers. The first is the return address. */
	unsigned int dwarf_registers[UNWIND_REGISTERS];
};

extern const struct processor processor;
