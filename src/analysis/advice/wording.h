/* From a cause and the evidence for it to the text of a finding. */
#pragma once

#include "analysis/advice/causes.h"
#include "model/result.h"

struct word {
	const char *key;
	char *text;
};

typedef VEC(struct word) word_list; /* it owns their texts */

/* The sentence and the cure, with a hint if the target runs its program. The caller frees it. */
char *cause_text(const struct cause *cause, const word_list *words, const struct result *result);

bool target_runs(const struct result *result, enum program program);

void words_free(word_list *words);
