#include "analysis/part_pool.h"

#include <string.h>

struct part_pool {
	const struct tally *first;
	double calls;
	double samples;
	double in_part[PART_COUNT];
};

typedef VEC(struct part_pool) pool_list;

static struct part_pool *pool_for(pool_list *pools, const struct tally *tally)
{
	vec_each(pool, pools)
		if (!strcmp(pool->first->syscall, tally->syscall) &&
		    !strcmp(pool->first->group.file_kind ?: "", tally->group.file_kind ?: ""))
			return pool;
	*vec_push(pools) = (struct part_pool){ tally };
	return &pools->at[pools->len - 1];
}

static bool is_thin(const struct tally *tally, const struct row_samples *row)
{
	return tally->calls && !tally->is_request && row_samples_in_parts(row) < SAMPLES_TO_SPLIT;
}

void pool_parts(const tally_list *tallies, struct sample_counts *counts)
{
	pool_list pools = { 0 };

	for (size_t i = 0; i < tallies->len; i++) {
		const struct row_samples *row = &counts->rows.at[i];

		if (!is_thin(&tallies->at[i], row))
			continue;
		struct part_pool *pool = pool_for(&pools, &tallies->at[i]);

		pool->calls += (double)tallies->at[i].calls;
		pool->samples += row_samples_in_parts(row);
		for_each_part(part)
			pool->in_part[part] += row->in_part[part];
	}
	for (size_t i = 0; i < tallies->len; i++) {
		struct row_samples *row = &counts->rows.at[i];

		if (!is_thin(&tallies->at[i], row))
			continue;
		const struct part_pool *pool = pool_for(&pools, &tallies->at[i]);

		row->pooled = pool->samples;
		for_each_part(part)
			row->in_part[part] =
				pool->in_part[part] * (double)tallies->at[i].calls / pool->calls;
	}
	vec_free(&pools);
}
