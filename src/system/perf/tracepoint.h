/* Classic tracepoints, which perf knows by the ids in tracefs. */
#pragma once

/*
 * Returns a descriptor of tracefs's folder of events, which the caller closes, or a negative errno.
 */
int tracepoint_folder_open(void);

/*
 * Opens an event, named as in "raw_syscalls/sys_enter", for a BPF program to attach to. Returns its
 * descriptor or a negative errno. Closing it takes the kernel some tens of milliseconds.
 */
int tracepoint_open(int folder, const char *name);
