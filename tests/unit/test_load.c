#include "fixtures.h"

#include "store/load.h"
#include "store/save.h"

static char *fixture_text(enum store_layout layout)
{
	CLEANUP(result_free) struct result result = fixture_result();

	result_note(&result, "a note");
	result.has_stacks = true;
	*vec_push(&result.stacks) = (struct flame_stack){ xstrdup("a\nread\n[op]\n"), 5 };
	*vec_push(&result.advice) =
		(struct advice){ xstrdup("vdso"), xstrdup("time"), 7, xstrdup("Do.") };
	return fixture_saved(&result, layout);
}

static void assert_reads_as_the_fixture(const char *text)
{
	CLEANUP(result_free) struct result result = { 0 };
	AUTO_FREE char *expected = fixture_text(STORE_ONE_LINE);
	struct error err;

	assert_int_equal(store_parse(text, strlen(text), "f", &result, &err), 0);

	AUTO_FREE char *again = fixture_saved(&result, STORE_ONE_LINE);

	assert_string_equal(again, expected);
}

static void a_result_survives_any_reformatting(void **state UNUSED)
{
	AUTO_FREE char *pretty = fixture_text(STORE_PRETTY);
	AUTO_FREE char *extra =
		xasprintf("\xef\xbb\xbf\r\n{\"new\":[1,{}],\r\n%s\r\n\r\n", pretty + 1);

	assert_reads_as_the_fixture(pretty);
	assert_reads_as_the_fixture(extra);
}

static void assert_refused(const char *text, size_t size, const char *cause)
{
	CLEANUP(result_free) struct result result = { 0 };
	struct error err;

	assert_true(store_parse(text, size, "f", &result, &err) < 0);
	assert_contains(err.text, cause);
}

static void what_is_no_result_is_refused_with_its_cause(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "", "f is empty" },
		{ "In 5.0s", "f is not JSON" },
		{ "[1]", "not a result" },
		{ "{\"schema\":2,\"kind\":\"trace\"}", "f has schema 2" },
		{ "{\"schema\":1,\"kind\":\"diff\"}", "the output of diff" },
		{ "{\"schema\":1,\"kind\":\"trace\",\"duration_ns\":-1}", "\"duration_ns\"" },
		{ "{\"schema\":1,\"kind\":\"trace\",\"rows\":{}}", "\"rows\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_refused(cases[i][0], strlen(cases[i][0]), cases[i][1]);
}

static void a_result_that_is_cut_anywhere_says_so(void **state UNUSED)
{
	AUTO_FREE char *text = fixture_text(STORE_ONE_LINE);

	for (size_t size = 1; size < strlen(text) - 1; size++)
		assert_refused(text, size, "f is cut short");
}

static void damage_gives_a_result_or_one_line(void **state UNUSED)
{
	static const char noise[] = "0-9\"[]{},:en \\";
	uint64_t seed = 7;

	for (int run = 0; run < 3000; run++) {
		CLEANUP(result_free) struct result result = { 0 };
		AUTO_FREE char *text = fixture_text(STORE_ONE_LINE);
		struct error err = { "" };

		text[fixture_random(&seed) % strlen(text)] =
			noise[fixture_random(&seed) % strlen(noise)];
		if (store_parse(text, strlen(text), "f", &result, &err))
			assert_true(*err.text == 'f' && !strchr(err.text, '\n'));
		else
			assert_true(result.duration_ns > 0);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_result_survives_any_reformatting),
		cmocka_unit_test(what_is_no_result_is_refused_with_its_cause),
		cmocka_unit_test(a_result_that_is_cut_anywhere_says_so),
		cmocka_unit_test(damage_gives_a_result_or_one_line),
	};

	return cmocka_run_group_tests_name("load", tests, NULL, NULL);
}
