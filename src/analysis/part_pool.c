#include "analysis/part_pool.h"

#include <string.h>

struct part_pool {
	const struct tally *first;
	double calls;
	double samples;
	double in_part[PART_COUNT];
};

typedef VEC(struct part_pool) pool_list;

static bool is_alike(const char *call, const struct group *group, const char *other_call,
		     const struct group *other)
{
	return !strcmp(call, other_call) && !strcmp(group->file_kind ?: "", other->file_kind ?: "");
}

static struct part_pool *pool_for(pool_list *pools, const struct tally *tally)
{
	vec_each(pool, pools)
		if (is_alike(pool->first->syscall, &pool->first->group, tally->syscall,
			     &tally->group))
			return pool;
	*vec_push(pools) = (struct part_pool){ tally };
	return &pools->at[pools->len - 1];
}

static bool is_thin(const struct tally *tally, const struct row_samples *row)
{
	return tally->calls && !tally->is_request && row_samples_in_parts(row) < SAMPLES_TO_SPLIT;
}

static void add_to_pool(pool_list *pools, const struct tally *tally, const struct row_samples *row)
{
	struct part_pool *pool = pool_for(pools, tally);

	pool->calls += (double)tally->calls;
	pool->samples += row_samples_in_parts(row);
	for_each_part(part)
		pool->in_part[part] += row->in_part[part];
}

void pool_parts(const tally_list *tallies, bool borrows, struct sample_counts *counts)
{
	pool_list thin = { 0 }, all = { 0 };

	for (size_t i = 0; i < tallies->len; i++) {
		if (is_thin(&tallies->at[i], &counts->rows.at[i]))
			add_to_pool(&thin, &tallies->at[i], &counts->rows.at[i]);
		if (borrows && !tallies->at[i].is_request)
			add_to_pool(&all, &tallies->at[i], &counts->rows.at[i]);
	}
	for (size_t i = 0; i < tallies->len; i++) {
		struct row_samples *row = &counts->rows.at[i];

		if (!is_thin(&tallies->at[i], row))
			continue;
		const struct part_pool *pool = pool_for(&thin, &tallies->at[i]);

		if (borrows && pool->samples < SAMPLES_TO_SPLIT)
			pool = pool_for(&all, &tallies->at[i]);
		row->pooled = pool->samples;
		for_each_part(part)
			row->in_part[part] =
				pool->in_part[part] * (double)tallies->at[i].calls / pool->calls;
	}
	vec_free(&thin);
	vec_free(&all);
}

void result_lend_parts(struct result *result)
{
	struct lender {
		const struct row *first;
		double ns;
		double in_part[PART_COUNT];
	};
	VEC(struct lender) lenders = { 0 };

	for (int lends = 0; lends < 2; lends++) {
		vec_each(row, &result->rows) {
			struct lender *lender = NULL;

			vec_each(one, &lenders)
				if (!lender && is_alike(one->first->syscall, &one->first->group,
							row->syscall, &row->group))
					lender = one;
			if (!lender)
				*(lender = vec_push(&lenders)) = (struct lender){ row };
			for (size_t i = 0; !lends && i < row->op_parts.len; i++) {
				lender->in_part[row->op_parts.at[i].part] +=
					row->op_parts.at[i].sum_ns;
				lender->ns += row->op_parts.at[i].sum_ns;
			}
			if (!lends || row->op_parts.len || !lender->ns ||
			    !(row->mean_ns[COL_OP] > 0))
				continue;
			for_each_part(part) {
				double share = lender->in_part[part] / lender->ns;

				*vec_push(&row->op_parts) =
					(struct part_time){ part, share * row->sum_ns[COL_OP],
							    share * row->mean_ns[COL_OP],
							    share * row->mean_ns[COL_OP] };
			}
			row_rank(row);
		}
	}
	vec_free(&lenders);
}
