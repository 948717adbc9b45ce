/* The recorded evidence in tests/incidents/ goes through analyse(), and the advice is judged. */
#include "fixtures.h"

#include <glob.h>

#include "analysis/analyse.h"
#include "tests/replay/evidence_file.h"

#define FOLDER "tests/incidents/"

struct story {
	char name[32];
	char kind[32];
	char evidence[64];
};

/* The path is of a file named STORY.HOW.MACHINE.gz. */
static struct story story_of(const char *path)
{
	AUTO_FCLOSE FILE *table = fopen(FOLDER "stories.tsv", "r");
	const char *name = path + strlen(FOLDER);
	struct story story;

	assert_non_null(table);
	while (fscanf(table, " %31[^\t]\t%*[^\t]\t%*[^\t]\t%31[^\t]\t%63[^\n]", story.name,
		      story.kind, story.evidence) == 3)
		if (strlen(story.name) == strcspn(name, ".") &&
		    !strncmp(name, story.name, strlen(story.name)))
			return story;
	abort();
}

static struct result replay(const char *path)
{
	CLEANUP(evidence_free) struct evidence evidence;
	struct result result;

	assert_true(evidence_read(path, &evidence));
	analyse(&evidence, &result);
	return result;
}

static void the_cause_comes_first_with_its_evidence(void **state)
{
	struct story story = story_of(*state);
	CLEANUP(result_free) struct result result = replay(*state);

	assert_string_equal(result.advice.len ? result.advice.at->kind : "none", story.kind);
	assert_contains(result.advice.at->text, story.evidence);
	assert_null(strchr(result.advice.at->text, '?'));
}

static void the_cause_is_gone(void **state)
{
	struct story story = story_of(*state);
	CLEANUP(result_free) struct result result = replay(*state);

	vec_each(advice, &result.advice) {
		assert_string_not_equal(advice->kind, story.kind);
		assert_string_not_equal(advice->kind, "run-queue");
	}
}

int main(void)
{
	VEC(struct CMUnitTest) tests = { 0 };
	glob_t files;

	if (glob(FOLDER "*.gz", 0, NULL, &files))
		return EXIT_FAILURE;
	for (char **path = files.gl_pathv; *path; path++)
		*vec_push(&tests) =
			(struct CMUnitTest){ *path,
					     strstr(*path, ".sick.")
						     ? the_cause_comes_first_with_its_evidence
						     : the_cause_is_gone,
					     .initial_state = *path };

	int failures = _cmocka_run_group_tests("incidents", tests.at, tests.len, NULL, NULL);

	vec_free(&tests);
	globfree(&files);
	return failures;
}
