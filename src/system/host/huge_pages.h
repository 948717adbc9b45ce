/*
 * Transparent huge pages for the tool's own memory. Some seconds into a trace, khugepaged would
 * copy our heap into them, on a CPU that the target may want and in time that no figure of ours
 * shows.
 */
#pragma once

void huge_pages_decline(void);

/* Undoes that, for a child that is about to run another program, which would inherit it. */
void huge_pages_restore(void);
