#include "model/tally.h"

void tally_free(struct tally *tally)
{
	group_free(&tally->group);
	vec_free(&tally->errnos);
	vec_free(&tally->latencies);
	*tally = (struct tally){ 0 };
}

void row_samples_free(struct row_samples *samples)
{
	vec_free(&samples->op_functions);
	*samples = (struct row_samples){ 0 };
}

uint64_t row_samples_inside(const struct row_samples *samples)
{
	uint64_t count = 0;

	for (int column = COL_DISPATCH; column <= COL_UNSPLIT; column++)
		count += samples->in[column];
	return count;
}

uint64_t target_samples_total(const struct target_samples *samples)
{
	uint64_t count = 0;

	for (int part = 0; part < CPU_PART_COUNT; part++)
		count += samples->in[part];
	return count;
}
