#include "model/light/scan.h"

#include <string.h>

static int compare_keys(const struct off_cpu_sum *a, const struct off_cpu_sum *b)
{
	return COMPARE(a->row, b->row) ?: COMPARE(a->stratum, b->stratum) ?: COMPARE(a->state, b->state);
}

static struct off_cpu_sum *find_or_add(struct scan_evidence *scan, const struct off_cpu_sum *key)
{
	__auto_type list = &scan->off_cpu_sums;
	size_t place = 0;

	for (size_t end = list->len; place < end;) {
		size_t middle = (place + end) / 2;

		if (compare_keys(&list->at[middle], key) < 0)
			place = middle + 1;
		else
			end = middle;
	}
	if (place == list->len || compare_keys(&list->at[place], key)) {
		(void)vec_push(list);
		memmove(list->at + place + 1, list->at + place,
			(list->len - 1 - place) * sizeof(*list->at));
		list->at[place] = (struct off_cpu_sum){ key->row, key->stratum, key->state };
	}
	return &list->at[place];
}

void scan_add_certain(struct scan_evidence *scan, struct off_cpu_sum key, double ns)
{
	find_or_add(scan, &key)->certain_ns += ns;
}

void scan_add_sampled(struct scan_evidence *scan, struct off_cpu_sum key, double ns)
{
	struct off_cpu_total *total = &scan->totals[key.stratum][total_of(key.state)];

	find_or_add(scan, &key)->sampled_ns += ns;
	total->sampled_ns += ns;
	total->sampled_squares += ns * ns;
}

void scan_add_sched_window(struct scan_evidence *scan, const struct windowed_time *parts,
			   size_t count)
{
	double totals_ns[STRATA][OFF_CPU_TOTALS] = { 0 };

	for (const struct windowed_time *part = parts; part < parts + count; part++)
		totals_ns[part->key.stratum][total_of(part->key.state)] += part->ns;
	for (const struct windowed_time *part = parts; part < parts + count; part++)
		measure_add(&find_or_add(scan, &part->key)->windowed, part->ns,
			    totals_ns[part->key.stratum][total_of(part->key.state)]);
	for (int stratum = 0; stratum < STRATA; stratum++)
		for (int total = 0; total < OFF_CPU_TOTALS; total++)
			measure_add(&scan->totals[stratum][total].windowed,
				    totals_ns[stratum][total], 0);
}
