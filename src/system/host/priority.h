/*
 * The tool's own share of a CPU. At the usual priority, many busy threads would leave it too little
 * to empty its rings, to take probes off, or to end on time. It uses no more CPU time for that.
 */
#pragma once

/*
 * For this thread, if it is allowed and the user has not chosen a priority. No child inherits it.
 */
void priority_raise(void);

/* Lets priority_raise() work after CAP_SYS_NICE has been shed, if we may set that limit. */
void priority_reserve(void);

void priority_restore(void);
