/* The sentence about the runs of -r, which the table and the page share. */
#include "report/format.h"
#include "model/numbers.h"

char *report_runs(const struct result *result)
{
	double least_ns = NAN, most_ns = NAN, sum_ns = 0;

	if (result->runs.len < 2)
		return NULL;
	vec_each(run, &result->runs) {
		least_ns = fmin(least_ns, run->cpu_ns);
		most_ns = fmax(most_ns, run->cpu_ns);
		sum_ns += run->cpu_ns;
	}
	return xasprintf("Sums of %zu runs. CPU time in calls: %s a run, from %s to %s.",
			 result->runs.len, number_duration(sum_ns / (double)result->runs.len).text,
			 number_duration(least_ns).text, number_duration(most_ns).text);
}
