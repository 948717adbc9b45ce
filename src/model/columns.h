/* The parts into which a call's time, and a target's whole CPU time, are split. */
#pragma once

enum column {
	COL_ENTRY,
	COL_DISPATCH,
	COL_VFS,
	COL_OP,
	COL_UNSPLIT,
	COL_WAIT,
	COL_TOTAL, /* the sum of those above */
	COL_COUNT,
};

/* The columns from COL_ENTRY to COL_OP, which are places in the kernel's code. */
#define LAYER_COUNT (COL_OP + 1)

enum cpu_part {
	CPU_USER,
	CPU_SYSCALLS,
	CPU_FAULTS,	/* page faults outside calls */
	CPU_IRQ,	/* interrupts, with the softirqs run on their exit */
	CPU_OTHER,	/* deferred work, signal delivery, being preempted */
	CPU_IO_WORKERS, /* io_uring's workers and SQPOLL threads */
	CPU_UNSPLIT,	/* outside calls, with too few samples to tell which of the above */
	CPU_TRACER,
	CPU_PART_COUNT,
};

/* The names are the keys of the saved JSON. */
extern const char *const column_names[COL_COUNT];
extern const char *const cpu_part_names[CPU_PART_COUNT];

/* For people. The tracer is never shown as a part. */
extern const char *const cpu_part_labels[CPU_TRACER];
