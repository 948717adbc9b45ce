#include "analysis/spread.h"

#include <math.h>

#include "analysis/stats.h"

#define SIMPSON_STEPS 64
#define RUNS_TO_SPOT_A_STRAY 5
#define LEAST_STRAY_RATIO 1.1
#define ROUNDING 1e-9

/* With t = sqrt(degrees) * tan(angle), the density is a power of the angle's cosine. */
static double area_to(double angle, double degrees)
{
	double step = angle / SIMPSON_STEPS;
	double sum = 1 + pow(cos(angle), degrees - 1);

	for (int i = 1; i < SIMPSON_STEPS; i++)
		sum += (i % 2 ? 4 : 2) * pow(cos(i * step), degrees - 1);
	return sum * step / 3;
}

double student_t(double tail, double degrees)
{
	double whole = sqrt(M_PI) * exp(lgamma(degrees / 2) - lgamma((degrees + 1) / 2));
	double wanted = (0.5 - tail) * whole;
	double angle = 0;

	/* Newton's method. The area is concave, so it closes in from below. */
	for (double step = 1; step > 1e-7;) {
		step = (wanted - area_to(angle, degrees)) / pow(cos(angle), degrees - 1);
		angle += step;
	}
	return sqrt(degrees) * tan(angle);
}

struct summary {
	double runs;	 /* that were kept */
	double mean;	 /* of their values */
	double centre;	 /* the same, on the scale of the test */
	double variance; /* of `centre`; NAN for one run */
};

/*
 * A disturbance only ever adds time, and one such run in five would hide a real change in the
 * spread. This is Dixon's test at about 5%: the gap to the slowest run is twice the others' range.
 */
static bool ends_in_a_stray(const value_list *sorted)
{
	if (sorted->len < RUNS_TO_SPOT_A_STRAY || !(sorted->at[0] > 0))
		return false;

	double next = sorted->at[sorted->len - 2];

	return sorted->at[sorted->len - 1] / next >
	       fmax(LEAST_STRAY_RATIO, pow(next / sorted->at[0], 2));
}

/* As in Yuen's test, a stray counts in the variance as one more of the next slowest run. */
static struct summary summarise(const value_list *sorted, bool logarithmic)
{
	size_t kept = sorted->len - ends_in_a_stray(sorted);
	struct summary summary = { .runs = (double)kept };
	double mean = 0, squares = 0;

	for (size_t i = 0; i < sorted->len; i++) {
		double value = sorted->at[i < kept ? i : kept - 1];
		double scaled = logarithmic ? log(value) : value;
		double step = scaled - mean;

		mean += step / (double)(i + 1);
		squares += step * (scaled - mean);
		if (i < kept) {
			summary.mean += value / summary.runs;
			summary.centre = mean;
		}
	}
	summary.variance = kept > 1 ? squares / (summary.runs * (summary.runs - 1)) : NAN;
	return summary;
}

static double margin_between(struct summary a, struct summary b, double tail)
{
	if (a.runs < 2 || b.runs < 2) {
		struct summary many = a.runs < 2 ? b : a;

		return student_t(tail, many.runs - 1) * sqrt(many.variance * (many.runs + 1));
	}

	double variance = a.variance + b.variance;

	if (!(variance > 0))
		return 0;

	double degrees = 1 / (pow(a.variance / variance, 2) / (a.runs - 1) +
			      pow(b.variance / variance, 2) / (b.runs - 1));

	return student_t(tail, degrees) * sqrt(variance);
}

struct shift spread_compare(value_list *before, value_list *after, double tail)
{
	sort_values(before->at, before->len);
	sort_values(after->at, after->len);

	/* A slow spell multiplies a time, so logarithms are less skewed. 0 has none. */
	bool logarithmic = before->at[0] > 0 && after->at[0] > 0;
	struct summary old = summarise(before, logarithmic), new = summarise(after, logarithmic);
	double margin = margin_between(old, new, tail);
	double change = new.centre - old.centre;

	return (struct shift){
		.direction = fabs(change) > margin + ROUNDING ? COMPARE(change, 0) : 0,
		.error = logarithmic ? expm1(margin) : margin / old.mean,
		.ratio = new.mean / old.mean,
		.set_aside = { ends_in_a_stray(before), ends_in_a_stray(after) },
	};
}
