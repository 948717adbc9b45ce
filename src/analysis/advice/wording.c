#include "analysis/advice/wording.h"

#include <string.h>

#define RUNNING_SHARE 0.25 /* of the calls of the processes that were inspected */

bool target_runs(const struct result *result, enum program program)
{
	double inspected = signs_sum(&result->signs, SIGN_INSPECTED, NULL).count;

	vec_each(sign, &result->signs)
		if (!strcmp(sign->kind, SIGN_RUNS) &&
		    !strcmp(sign->name ?: "", programs[program].name))
			return sign->count >= RUNNING_SHARE * inspected;
	return !inspected && result->target && program_of_file(result->target) == program;
}

/* `at` is just past an opening brace. NULL if the word is not known. */
static const char *word_at(const word_list *words, const char *at)
{
	size_t length = strcspn(at, "}");

	vec_each(word, words)
		if (strlen(word->key) == length && !strncmp(word->key, at, length))
			return word->text;
	return NULL;
}

static bool knows_clause(const word_list *words, const char *at)
{
	for (; *at != ']'; at++)
		if (*at == '{' && !word_at(words, at + 1))
			return false;
	return true;
}

static void fill_in(FILE *out, const char *at, const word_list *words)
{
	for (; *at; at++) {
		if (*at == '{') {
			fputs(word_at(words, at + 1) ?: "?", out);
			at += strcspn(at, "}");
		} else if (*at == '[' && !knows_clause(words, at)) {
			at += strcspn(at, "]");
		} else if (*at != '[' && *at != ']') {
			fputc(*at, out);
		}
	}
}

char *cause_text(const struct cause *cause, const word_list *words, const struct result *result)
{
	const struct hint *hint = cause->hints;
	char *text;
	FILE *out = xmemstream(&text, NULL);

	fill_in(out, cause->sentence, words);
	fputc(' ', out);
	fill_in(out, cause->cure, words);
	while (hint && hint->program && !target_runs(result, hint->program))
		hint++;
	if (hint && hint->program)
		fprintf(out, " (%s: %s)", programs[hint->program].name, hint->cure);
	fputc('.', out);
	fclose(out);
	return text;
}

void words_free(word_list *words)
{
	vec_each(word, words)
		free(word->text);
	vec_free(words);
}
