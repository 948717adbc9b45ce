#include "analysis/stats.h"

#include <math.h>

static int compare_values(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

void sort_values(double *values, size_t count)
{
	qsort(values, count, sizeof(*values), compare_values);
}

double median(double *values, size_t count)
{
	sort_values(values, count);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

double undisturbed(const double *sorted, size_t count)
{
	size_t first = count / 10;
	size_t last = (count - 1) / 2;
	double sum = 0;

	for (size_t i = first; i <= last; i++)
		sum += sorted[i];
	return sum / (double)(last - first + 1);
}

struct estimate estimate_sum(struct estimate a, struct estimate b)
{
	return (struct estimate){ a.value + b.value, hypot(a.error, b.error) };
}

struct estimate estimate_difference(struct estimate a, struct estimate b)
{
	return (struct estimate){ a.value - b.value, hypot(a.error, b.error) };
}

struct estimate estimate_product(struct estimate a, struct estimate b)
{
	return (struct estimate){ a.value * b.value, hypot(a.error * b.value, a.value * b.error) };
}

struct estimate estimate_ratio(struct estimate a, struct estimate b)
{
	return estimate_product(a, (struct estimate){ 1 / b.value, b.error / pow(b.value, 2) });
}

struct estimate estimate_scaled(struct estimate a, double factor)
{
	return (struct estimate){ a.value * factor, a.error * factor };
}

struct estimate estimate_widened(struct estimate a, double relative)
{
	return (struct estimate){ a.value, hypot(a.error, a.value * relative) };
}

struct estimate estimate_combined(struct estimate a, struct estimate b)
{
	if (isnan(a.value) || isnan(b.value))
		return isnan(a.value) ? b : a;

	double joint = hypot(a.error, b.error);

	if (joint == 0)
		return (struct estimate){ (a.value + b.value) / 2, fabs(a.value - b.value) / 2 };

	double pull = pow(a.error / joint, 2);
	double discord = fmax(1, fabs(a.value - b.value) / joint);

	return (struct estimate){ a.value + pull * (b.value - a.value),
				  discord * a.error * b.error / joint };
}

bool estimates_contradict(struct estimate a, struct estimate b)
{
	return fabs(a.value - b.value) > 4 * hypot(a.error, b.error);
}

struct estimate estimate_unless_contradicted(struct estimate doubted, struct estimate trusted)
{
	if (estimates_contradict(trusted, doubted))
		return trusted;
	return estimate_combined(doubted, trusted);
}

struct estimate sampled_share(double count, double total)
{
	/* Agresti and Coull's adjustment, which keeps the interval honest for small counts. */
	double adjusted = (count + 2) / (total + 4);
	double error = sqrt(adjusted * (1 - adjusted) / (total + 4));

	/* Their interval lies around the adjusted share, and ours has to reach as far. */
	return (struct estimate){ count / total, error + fabs(adjusted - count / total) / Z95 };
}
