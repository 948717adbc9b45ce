#include "model/evidence.h"

void stack_list_free(struct stack_list *list)
{
	vec_each(stack, &list->stacks) {
		free(stack->frames);
		free(stack->program);
	}
	vec_free(&list->stacks);
	text_list_free(&list->functions);
	vec_free(&list->symbol_parts);
}

void evidence_free(struct evidence *evidence)
{
	text_list_free(&evidence->only_calls);
	machine_free(&evidence->machine);
	notes_free(&evidence->notes);
	free(evidence->debugger);
	vec_each(tally, &evidence->tallies)
		tally_free(tally);
	vec_free(&evidence->tallies);
	stack_list_free(&evidence->samples.list);
	text_list_free(&evidence->samples.unnamed_families);
	vec_free(&evidence->sleeps.sums);
	signs_free(&evidence->quotas);
	free(evidence->folded);
	rivals_free(&evidence->rivals.rivals);
	vec_each(file, &evidence->faults.files)
		free(file->path);
	vec_free(&evidence->faults.files);
	vec_each(activity, &evidence->roots.activities)
		activity_free(activity);
	vec_free(&evidence->roots.activities);
	vec_free(&evidence->roots.spans);
	signs_free(&evidence->examples);
	text_list_free(&evidence->probes.families);
	vec_free(&evidence->windows.rows);
	vec_free(&evidence->scan.off_cpu_sums);
	stack_list_free(&evidence->flame.list);
	slow_calls_free(&evidence->slow);
	*evidence = (struct evidence){ 0 };
}

static int compare_rows(const void *row, const void *tally)
{
	return COMPARE(*(const uint32_t *)row, ((const struct tally *)tally)->row);
}

const struct tally *evidence_tally(const struct evidence *evidence, uint32_t row)
{
	if (!evidence->tallies.len)
		return NULL;
	return bsearch(&row, evidence->tallies.at, evidence->tallies.len, sizeof(struct tally),
		       compare_rows);
}
