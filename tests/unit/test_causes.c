/*
 * The table of causes is sound, and docs/advice.md ends with its catalogue. With --update this
 * rewrites that part of the page instead.
 */
#include "fixtures.h"

#include "analysis/advice/advice.h"
#include "analysis/advice/wording.h"

#define PAGE "docs/advice.md"
#define MARK                                                                                       \
	"<!-- The rest is made from src/analysis/advice/causes.c by build/unit/test_causes --update. -->\n"

static bool updates;

static void print_cause(FILE *out, const struct cause *cause)
{
	fprintf(out, "| `%s` | %s | ", cause->kind, cause->symptom);
	for (const char *at = cause->cure; *at; at++) {
		if (*at == '{') {
			fputs(strncmp(at, "{clock}", 7) ? "many" : "the processor's counter", out);
			at += strcspn(at, "}");
		} else {
			fputc(*at, out);
		}
	}
	if (cause->saving && (cause == causes || strcmp(cause->saving, cause[-1].saving ?: "")))
		fprintf(out, ". Saves: %s |\n", cause->saving);
	else
		fputs(". |\n", out);
}

/* The caller frees it. */
static char *catalogue(void)
{
	char *text;
	FILE *out = xmemstream(&text, NULL);

	for_each_cause(cause) {
		if (cause == causes || !cause->reason != !cause[-1].reason)
			fprintf(out,
				"\n## %s\n\n| kind | what you notice | cure |\n|---|---|---|\n",
				cause->reason ? "Stalls" : "CPU time");
		print_cause(out, cause);
	}
	fclose(out);
	return text;
}

static void the_page_has_the_catalogue(void **state UNUSED)
{
	AUTO_FCLOSE FILE *file = fopen(PAGE, "r");
	AUTO_FREE char *page = NULL, *expected = catalogue();

	if (!file || getdelim(&page, &(size_t){ 0 }, '\0', file) <= 0)
		abort();

	char *rest = strstr(page, MARK);

	assert_non_null(rest);
	if (!updates) {
		assert_string_equal(rest + strlen(MARK), expected);
		return;
	}

	AUTO_FCLOSE FILE *anew = fopen(PAGE, "w");

	fprintf(anew, "%.*s%s%s", (int)(rest - page), page, MARK, expected);
}

static bool is_one_of(const char *name, const char *const *names, size_t count)
{
	for (size_t i = 0; name && i < count; i++)
		if (names[i] && !strcmp(names[i], name))
			return true;
	return !name;
}

static void assert_brackets_close(const char *at)
{
	for (; (at = strpbrk(at, "{[")); at++) {
		const char *next = strpbrk(at + 1, *at == '{' ? "{}[]" : "[]");

		assert_true(next && *next == (*at == '{' ? '}' : ']'));
	}
}

static void each_row_names_what_exists(void **state UNUSED)
{
	for_each_cause(cause) {
		assert_true(cause->symptom && cause->sentence && cause->cure);
		assert_brackets_close(cause->sentence);
		assert_brackets_close(cause->cure);
		assert_true(is_one_of(cause->pattern, pattern_names, PATTERN_COUNT));
		assert_true(is_one_of(cause->reason, reason_names, REASON_COUNT));
		assert_true(is_one_of(cause->awaited, awaited_names, AWAITED_COUNT));
		for (const char *const *call = cause->calls; call && *call; call++)
			assert_true(syscall_is_known(*call));
	}
}

static void no_cure_names_a_program_outside_its_hints(void **state UNUSED)
{
	for_each_cause(cause)
		for (int program = PROGRAM_NONE + 1; program < PROGRAM_COUNT; program++)
			assert_null(program == PROGRAM_GO
					    ? strstr(cause->cure, "GO")
					    : strstr(cause->cure, programs[program].name));
}

static void assert_text(const struct result *result, const char *file, const char *expected)
{
	const struct cause cause = { "test", .sentence = "Slow[ on {file}].", .cure = "Stop",
				     .hints = HINTS({ PROGRAM_NGINX, "a" },
						    { PROGRAM_GLIBC, "b" }) };
	struct word word = { "file", (char *)file };
	AUTO_FREE char *text = cause_text(&cause, &(word_list){ &word, file != NULL }, result);

	assert_string_equal(text, expected);
}

static void a_hint_is_only_for_a_program_that_makes_many_of_the_calls(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { .target = xstrdup("java") };

	assert_text(&result, NULL, "Slow. Stop.");
	assert_text(&result, "[{file}]", "Slow on [{file}]. Stop.");
	free(result.target);
	result.target = xstrdup("nginx");
	assert_text(&result, NULL, "Slow. Stop (nginx: a).");
	signs_add(&result.signs, &(struct sign){ SIGN_INSPECTED, .count = 100 });
	signs_add(&result.signs, &(struct sign){ SIGN_RUNS, .name = "nginx", .count = 10 });
	assert_text(&result, NULL, "Slow. Stop.");
	signs_add(&result.signs, &(struct sign){ SIGN_RUNS, .name = "glibc", .count = 100 });
	assert_text(&result, NULL, "Slow. Stop (glibc: b).");
}

static struct row *add_cheap(struct result *result, const char *name, double op_ns)
{
	struct row *row = fixture_row(result, name, 10000, (double[]){ 90, 10, NAN, op_ns, 0, 0 });

	result->duration_ns = 1000000000;
	result->cpu_ns[CPU_SYSCALLS] += row->sum_ns[COL_TOTAL];
	return row;
}

static const char *first_advice(struct result *result)
{
	advise(result);
	return result->advice.len ? result->advice.at->text : "";
}

static void only_calls_that_can_be_batched_are_and_the_way_is_named(void **state UNUSED)
{
	CLEANUP(result_free) struct result dups = { 0 }, seeks = { 0 };

	add_cheap(&dups, "dup", 20);
	assert_string_equal(first_advice(&dups), "");
	add_cheap(&seeks, "lseek", 20);
	assert_contains(first_advice(&seeks), "use pread and pwrite");
}

static void a_program_that_polls_is_not_told_to(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	struct row *row = add_cheap(&result, "accept4", 900);

	row->errors = 6000;
	errnos_add(&row->errnos, "EAGAIN", row->errors);
	assert_contains(first_advice(&result), "Wait with poll or epoll");
	add_cheap(&result, "epoll_wait", 900);
	assert_contains(first_advice(&result), "It polls already");
}

static void a_size_does_not_break_even_at_itself(void **state UNUSED)
{
	CLEANUP(result_free) struct result result = { 0 };
	struct row *row = add_cheap(&result, "write", 420);

	row->has_bytes = true;
	row->bytes = 15 * row->calls;
	assert_string_equal(first_advice(&result),
			    "write moves only 15 bytes a call. Buffer up to 64 KiB a call.");
}

static void signs_add_up_and_keep_their_largest_names(void **state UNUSED)
{
	CLEANUP(signs_free) sign_list signs = { 0 };
	double share;

	for (int i = 0; i < 100; i++) {
		AUTO_FREE char *name = xasprintf("file%d", i % 2 ? i : 0);

		signs_add(&signs, &(struct sign){ "logged", "write", name, .count = 2 });
	}
	signs_rank(&signs, LISTED_SIGN_NAMES);
	assert_int_equal(signs.len, LISTED_SIGN_NAMES + 1);
	assert_int_equal(signs_sum(&signs, "logged", NULL).count, 200);
	assert_string_equal(signs_leader(&signs, "logged", NULL, &share)->name, "file0");
	assert_true(share == 0.5);
	assert_null(signs_leader(&signs, "logged", NAMES("read"), NULL));
}

int main(int argc, char **argv)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_row_names_what_exists),
		cmocka_unit_test(the_page_has_the_catalogue),
		cmocka_unit_test(no_cure_names_a_program_outside_its_hints),
		cmocka_unit_test(a_hint_is_only_for_a_program_that_makes_many_of_the_calls),
		cmocka_unit_test(only_calls_that_can_be_batched_are_and_the_way_is_named),
		cmocka_unit_test(a_program_that_polls_is_not_told_to),
		cmocka_unit_test(a_size_does_not_break_even_at_itself),
		cmocka_unit_test(signs_add_up_and_keep_their_largest_names),
	};

	updates = argc > 1 && !strcmp(argv[1], "--update");
	return cmocka_run_group_tests_name("causes", tests, NULL, NULL);
}
