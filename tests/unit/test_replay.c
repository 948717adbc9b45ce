/*
 * Evidence from real traces, in tests/replay/, goes through analyse() without root. With --update
 * this rewrites the expected results instead, for a change that is meant to move the figures.
 */
#include "fixtures.h"

#include <glob.h>

#include "analysis/analyse.h"
#include "tests/replay/evidence_file.h"

#define FOLDER "tests/replay/"
#define SUFFIX ".evidence.json"

static bool updates;

static struct result replay(const char *path)
{
	CLEANUP(evidence_free) struct evidence evidence;
	struct result result;

	assert_true(evidence_read(path, &evidence));
	analyse(&evidence, &result);
	result_sort(&result, SORT_CPU);
	return result;
}

static void gives_the_expected_result(void **state)
{
	const char *path = *state;
	AUTO_FREE char *saved =
		xasprintf("%.*s.result.json", (int)(strlen(path) - strlen(SUFFIX)), path);
	CLEANUP(result_free) struct result result = replay(path);
	AUTO_FREE char *text = fixture_saved(&result, STORE_PRETTY);
	AUTO_FCLOSE FILE *file = fopen(saved, updates ? "w" : "r");
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;

	assert_non_null(file);
	if (updates) {
		fputs(text, file);
		return;
	}
	for (char *rest = text; *rest;) {
		assert_true(getline(&line, &capacity, file) > 0);
		line[strcspn(line, "\n")] = '\0';
		assert_string_equal(strsep(&rest, "\n"), line);
	}
	assert_int_equal(fgetc(file), EOF);
}

static const struct row *read_row(const struct result *result)
{
	vec_each(row, &result->rows)
		if (!strcmp(row->syscall, "read"))
			return row;
	abort();
}

/* These hold whatever --update has written: the module's figures, from src/check/README.md. */
static void exact_guests_agree_with_the_module(void **state UNUSED)
{
	static const struct {
		const char *path;
		uint64_t calls;
		double total_ns;
	} cases[] = {
		{ FOLDER "6.1-sample" SUFFIX, 200000, 657 },
		{ FOLDER "6.1-fentry" SUFFIX, 20000, 657 },
		{ FOLDER "6.12-kprobe" SUFFIX, 20000, 642 },
		{ FOLDER "6.12-mixed" SUFFIX, 400000, 642 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		CLEANUP(result_free) struct result result = replay(cases[i].path);
		const struct row *row = read_row(&result);

		assert_int_equal(row->calls, cases[i].calls);
		assert_in_range(llround(cpu_time_ns(row->mean_ns)),
				llround(0.9 * cases[i].total_ns), llround(1.1 * cases[i].total_ns));
	}
}

static void evidence_survives_being_written(void **state UNUSED)
{
	const char *path = FOLDER "host-flame" SUFFIX;
	AUTO_FCLOSE FILE *scratch = tmpfile();
	AUTO_FREE char *copy = xasprintf("/dev/fd/%d", fileno(scratch));
	CLEANUP(evidence_free) struct evidence evidence;

	assert_true(evidence_read(path, &evidence));
	assert_true(evidence_write(copy, &evidence));

	CLEANUP(result_free) struct result first = replay(path), second = replay(copy);
	AUTO_FREE char *expected = fixture_saved(&first, STORE_ONE_LINE);
	AUTO_FREE char *found = fixture_saved(&second, STORE_ONE_LINE);

	assert_string_equal(found, expected);
}

int main(int argc, char **argv)
{
	VEC(struct CMUnitTest) tests = { 0 };
	glob_t files;

	updates = argc > 1 && !strcmp(argv[1], "--update");
	if (glob(argc > 1 && !updates ? argv[1] : FOLDER "*" SUFFIX, 0, NULL, &files))
		return EXIT_FAILURE;
	for (char **path = files.gl_pathv; *path; path++)
		*vec_push(&tests) = (struct CMUnitTest){ *path, gives_the_expected_result,
							 .initial_state = *path };
	*vec_push(&tests) = (struct CMUnitTest)cmocka_unit_test(exact_guests_agree_with_the_module);
	*vec_push(&tests) = (struct CMUnitTest)cmocka_unit_test(evidence_survives_being_written);

	int failures = _cmocka_run_group_tests("replay", tests.at, tests.len, NULL, NULL);

	vec_free(&tests);
	globfree(&files);
	return failures;
}
