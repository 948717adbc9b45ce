/* The page's histograms. */
#include "report/markup.h"
#include "model/numbers.h"
#include "report/page.h"

#define OPEN_HISTOGRAMS 6
#define MOST_HISTOGRAMS 60

/* The axis is logarithmic, and runs between whole powers of ten. */
struct axis {
	double first;
	double last;
};

static double place_on(struct axis axis, double ns)
{
	return 100 * fmin(1, (log10(fmax(1, ns)) - axis.first) / (axis.last - axis.first));
}

static void print_histogram(FILE *out, const struct result *result, const struct row *row)
{
	const bucket_list *buckets = &row->latency.histogram;
	struct axis axis = { floor(log10(fmax(1, buckets->at->from_ns))) };
	AUTO_FREE char *label = row_label(row, false);
	uint64_t most = 1;

	vec_each(bucket, buckets) {
		most = bucket->calls > most ? bucket->calls : most;
		axis.first = fmin(axis.first, floor(log10(fmax(1, bucket->from_ns))));
		axis.last =
			fmax(fmax(axis.last, axis.first + 1), ceil(log10(fmax(1, bucket->to_ns))));
	}
	markup_text(out, "<figure><figcaption><b>", label, "</b><br>");
	fprintf(out,
		"p50 %s, p99 %s, p99.9 %s, max %s</figcaption><div class=\"bins\"><span>%s</span>",
		number_duration(row->latency.p50_ns).text,
		number_duration(row->latency.p99_ns).text,
		number_duration(row->latency.p999_ns).text,
		number_duration(row->latency.max_ns).text,
		number_marked_count(most, result->estimated).text);
	vec_each(bucket, buckets)
		fprintf(out,
			"<i style=\"left:%.2f%%;width:%.2f%%;height:%.0f%%\" title=\"%s to %s: %s calls\"></i>",
			place_on(axis, bucket->from_ns),
			place_on(axis, bucket->to_ns) - place_on(axis, bucket->from_ns),
			100 * sqrt((double)bucket->calls / (double)most),
			number_duration(bucket->from_ns).text, number_duration(bucket->to_ns).text,
			number_marked_count(bucket->calls, result->estimated).text);
	fputs("</div><div class=\"axis\">", out);
	for (int power = (int)axis.first; power <= (int)axis.last;
	     power += 1 + (int)(axis.last - axis.first) / 7)
		fprintf(out, "<span style=\"left:%.2f%%\">%s</span>",
			place_on(axis, pow(10, power)), number_duration(pow(10, power)).text);
	fputs("</div></figure>\n", out);
}

static void add_histogram(FILE *out, const struct result *result, const struct row *row,
			  size_t *drawn)
{
	if (!row->latency.histogram.len)
		return;
	if (!*drawn)
		fputs("<h2>How long calls took</h2>\n<p class=\"faint\">The first rows' whole calls, with their waits. Heights go by the "
		      "square root of the count, so that tails show. p50 is the median, and 99% took no longer than p99.</p>\n<div class=\"histograms\">",
		      out);
	if ((*drawn)++ == OPEN_HISTOGRAMS)
		fputs("</div>\n<details><summary>More histograms</summary><div class=\"histograms\">",
		      out);
	print_histogram(out, result, row);
}

void page_latencies(FILE *out, const struct result *result)
{
	size_t drawn = 0;

	for (size_t i = 0; i < result->uring.rows.len && i < MOST_HISTOGRAMS; i++) {
		struct row call = request_as_call(&result->uring.rows.at[i]);

		add_histogram(out, result, &call, &drawn);
	}
	for (size_t i = 0; i < result->rows.len && i < MOST_HISTOGRAMS; i++)
		add_histogram(out, result, &result->rows.at[i], &drawn);
	if (drawn)
		fputs(drawn > OPEN_HISTOGRAMS ? "</div></details>\n" : "</div>\n", out);
}
