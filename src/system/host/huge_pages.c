#include "system/host/huge_pages.h"

#include <stdbool.h>
#include <sys/prctl.h>

/* The setting belongs to the process. One that we inherited is left as it is. */
static bool declined;

void huge_pages_decline(void)
{
	if (!prctl(PR_GET_THP_DISABLE, 0, 0, 0, 0))
		declined = !prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
}

void huge_pages_restore(void)
{
	if (declined)
		prctl(PR_SET_THP_DISABLE, 0, 0, 0, 0);
}
