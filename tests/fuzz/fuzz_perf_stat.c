/* The output of `perf stat -x`. */
#include "support.h"

#include <math.h>

#include "model/counters.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *text = input_text(data, size);
	double counters[COUNTER_COUNT];
	bool found = counters_parse(text, counters);

	/* A report turns each into an unsigned integer. */
	for (int i = 0; i < COUNTER_COUNT; i++)
		require(isnan(counters[i]) || (found && counters[i] >= 0 && counters[i] < 0x1p64));
	return 0;
}
