#include "model/columns.h"

const char *const column_names[COL_COUNT] = {
	[COL_ENTRY] = "entry", [COL_DISPATCH] = "dispatch", [COL_VFS] = "vfs",
	[COL_OP] = "op",       [COL_UNSPLIT] = "unsplit",   [COL_WAIT] = "wait",
	[COL_TOTAL] = "total",
};

const char *const cpu_part_names[CPU_PART_COUNT] = {
	[CPU_USER] = "user",	 [CPU_SYSCALLS] = "syscalls",	  [CPU_FAULTS] = "faults",
	[CPU_IRQ] = "irq",	 [CPU_OTHER] = "other",		  [CPU_UNSPLIT] = "unsplit",
	[CPU_TRACER] = "tracer", [CPU_IO_WORKERS] = "io_workers",
};

const char *const cpu_part_labels[CPU_TRACER] = {
	[CPU_USER] = "user",
	[CPU_SYSCALLS] = "system calls",
	[CPU_FAULTS] = "page faults",
	[CPU_IRQ] = "interrupts",
	[CPU_OTHER] = "other",
	[CPU_UNSPLIT] = "outside calls",
	[CPU_IO_WORKERS] = "io_uring's threads",
};
