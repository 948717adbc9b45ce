#include "fixtures.h"

#include <math.h>

struct row *fixture_row(struct result *result, const char *name, uint64_t calls,
			const double means_ns[COL_TOTAL])
{
	struct row *row = result_add_row(result);

	snprintf(row->syscall, sizeof(row->syscall), "%s", name);
	row->calls = calls;
	row->mean_ns[COL_TOTAL] = 0;
	for (int column = 0; column < COL_TOTAL; column++) {
		row->mean_ns[column] = means_ns[column];
		if (!isnan(means_ns[column]))
			row->mean_ns[COL_TOTAL] += means_ns[column];
	}
	for (int column = 0; column < COL_COUNT; column++) {
		row->ci95_ns[column] = row->mean_ns[column] / 20;
		row->sum_ns[column] = row->mean_ns[column] * (double)calls;
	}
	return row;
}

struct result fixture_result(void)
{
	struct result result = {
		.engine = ENGINE_SAMPLE,
		.duration_ns = 5000000000,
		.tracer_ns_per_call = 44,
		.machine = { xstrdup("6.12.0"), xstrdup("Some CPU"), xstrdup("tsc") },
		.cpu_ns = { 9e8, 1.088e9, 2e6, 1e7, 0, 0, 0, 5.4e8 },
	};
	struct row *row = fixture_row(&result, "read", 12400000, (double[]){ 37, 5, 8, 12, 0, 0 });

	*vec_push(&result.machine.mitigations) =
		(struct mitigation){ xstrdup("meltdown"), xstrdup("Not affected") };
	row->has_bytes = true;
	row->bytes = 12399997;
	row->errors = 3;
	*vec_push(&row->errnos) = (struct errno_count){ "EAGAIN", 3 };
	row->runq_ns = 0;
	row->latency =
		(struct latency){ .p50_ns = 60, .p99_ns = 95, .p999_ns = 400, .max_ns = 41000 };
	*vec_push(&row->latency.histogram) = (struct latency_bucket){ 56, 64, 150211 };
	*vec_push(&row->op_top) = (struct function_share){ xstrdup("read_zero"), 0.97 };
	return result;
}

void fixture_note(struct result *result, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = xvasprintf(format, args);
	va_end(args);
	note_add(&result->notes, NOTE_SAVED, text, 0);
}

/* Marsaglia's xorshift64. */
uint64_t fixture_random(uint64_t *state)
{
	*state ^= *state << 13;
	*state ^= *state >> 7;
	*state ^= *state << 17;
	return *state;
}

char *fixture_report(const struct result *result, const char *format, struct report_style style)
{
	char *text;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	format_by_name(format)->write(out, result, &style);
	fclose(out);
	return text;
}

char *fixture_saved(const struct result *result, enum store_layout layout)
{
	return fixture_report(result, "json",
			      (struct report_style){ .interval = layout == STORE_ONE_LINE });
}
