#include "analysis/probed.h"

#include <math.h>

/* Corrections can leave an empty layer a little below nothing. Its neighbour then has too much. */
static void carry_negatives(struct estimate columns[COL_COUNT])
{
	double debt_ns = 0;

	for (int column = COL_UNSPLIT; column >= COL_DISPATCH; column--) {
		if (isnan(columns[column].value))
			continue;
		columns[column].value += debt_ns;
		debt_ns = fmin(0, columns[column].value);
		columns[column].value -= debt_ns;
	}
}

struct estimate split_probed(const struct context *context, const struct tally *tally,
			     struct estimate columns[COL_COUNT])
{
	const struct calibration *calibration = context->calibration;
	const struct probe_costs *costs = &calibration->probes;
	const char *vfs_function = call_facts(tally->syscall)->vfs_function;
	double calls = fmax(1, (double)tally->calls);
	double scale = (calls - (double)tally->stopped) / calls / tally->probed;
	double doubt = hypot(calibration->clock_error, costs->error);
	double chance_ns = sqrt(tally->timed_variance) / tally->timed;
	double ns[COL_UNSPLIT + 1] = { 0 };
	double inside_ns = 0;

	for (int column = COL_DISPATCH; column <= COL_UNSPLIT; column++)
		inside_ns += ns[column] = tally->layer_ns[column] * scale;

	/* Each column is as uncertain as the costs that were taken out of it. */
	double removed_ns = tally->removed_ns * scale;
	double dispatch_cost_ns = fmin(removed_ns, costs->stopwatch_ns + costs->vfs_outside_ns);
	double vfs_cost_ns =
		fmin(removed_ns - dispatch_cost_ns, costs->inside_ns + costs->method_outside_ns);
	double op_cost_ns = removed_ns - dispatch_cost_ns - vfs_cost_ns;
	struct estimate whole = { inside_ns, doubt * removed_ns };

	columns[COL_UNSPLIT] = (struct estimate){ 0, 0 };
	if (!vfs_function) {
		double dispatch_ns = fmin(costs->dispatcher_ns, fmax(0, inside_ns));

		if (!isnan(costs->dispatcher_ns))
			columns[COL_DISPATCH] =
				(struct estimate){ dispatch_ns, doubt * costs->stopwatch_ns };
		columns[COL_OP] = whole;
		columns[COL_OP].value -= isnan(costs->dispatcher_ns) ? 0 : dispatch_ns;
	} else if (!text_list_has(context->probed_families, vfs_function)) {
		columns[COL_UNSPLIT] = whole;
	} else {
		columns[COL_DISPATCH] =
			(struct estimate){ ns[COL_DISPATCH], doubt * dispatch_cost_ns };
		if (tally->opaque < tally->probed) {
			columns[COL_VFS] = (struct estimate){ ns[COL_VFS], doubt * vfs_cost_ns };
			columns[COL_OP] = (struct estimate){ ns[COL_OP], doubt * op_cost_ns };
		}
		columns[COL_UNSPLIT] =
			(struct estimate){ ns[COL_UNSPLIT], doubt * costs->inside_ns *
								    tally->opaque / tally->probed };
	}
	carry_negatives(columns);
	columns[COL_UNSPLIT].value += tally->tail_ns / calls;

	/* Timing only some calls is a source of error too, shared out by size. */
	for (int column = COL_DISPATCH; column <= COL_UNSPLIT && inside_ns > 0; column++)
		columns[column].error = hypot(columns[column].error,
					      chance_ns * sqrt(columns[column].value / inside_ns));
	whole.error = hypot(whole.error, chance_ns);
	return whole;
}
