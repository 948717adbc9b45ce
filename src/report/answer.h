/* The answer in a few plain sentences, with which every report for people opens. */
#pragma once

#include "model/result.h"

/* Where the CPU time went, what stalled, and what to change. The caller frees the list. */
text_list report_answer(const struct result *result);

/* Whether a finding saves too little CPU time to be the answer. */
bool advice_is_small(const struct result *result, const struct advice *advice);

/* The finding that the answer gives, or NULL. */
const struct advice *answer_advice(const struct result *result);

/* A finding and what is at stake. The caller frees it. */
char *advice_sentences(const struct result *result, const struct advice *advice);

/* What the advice leaves unsaid of the largest cost, or NULL. The caller frees it. */
char *report_largest_cost(const struct result *result);

/* `2026-03-01 14:03 UTC`, or NULL if the start is not known. The caller frees it. */
char *report_date(const struct result *result);
