/* A process can outlive its first thread, whose maps and root in /proc are gone from then on. */
#pragma once

#include <sys/types.h>

/*
 * The id under which /proc shows this process's memory and root, or 0 if it shows them under none.
 */
pid_t live_thread_of(pid_t pid);

/* A descriptor of its /proc/ID/mem, which the caller closes, or -1. */
int thread_open_memory(pid_t id);
