#include "fixtures.h"

#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "base/text.h"

static void only_unsafe_bytes_are_escaped(void **state UNUSED)
{
	static const char *const cases[][2] = {
		{ "", "" },
		{ "a;\"b\" <c> \\ =d()", "a;\"b\" <c> \\ =d()" },
		{ "\xc3\xa9\xe6\x97\xa5\xf0\x9f\x98\x80", "\xc3\xa9\xe6\x97\xa5\xf0\x9f\x98\x80" },
		{ "a\n\t\x7f", "a\\x0a\\x09\\x7f" },
		{ "\033[2J", "\\x1b[2J" },
		{ "\xc2\x9b", "\\xc2\\x9b" },			/* C1 */
		{ "\xe2\x80\xa8", "\\xe2\\x80\\xa8" },		/* line separator */
		{ "\xc0\xaf", "\\xc0\\xaf" },			/* overlong */
		{ "\xed\xa0\x80", "\\xed\\xa0\\x80" },		/* surrogate */
		{ "\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80" }, /* beyond Unicode */
		{ "x\xe6\x97", "x\\xe6\\x97" }, /* cut short, as a thread's name can be */
		{ "\xff\xc3\xa9", "\\xff\xc3\xa9" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		AUTO_FREE char *safe = text_safe(cases[i][0]);

		assert_string_equal(safe, cases[i][1]);
	}
}

static void random_bytes_become_valid_and_stay_so(void **state UNUSED)
{
	uint64_t seed = 1;

	assert_non_null(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 20000; round++) {
		uint64_t bytes[] = { fixture_random(&seed), fixture_random(&seed), 0 };
		AUTO_FREE char *safe = text_safe((const char *)bytes);
		AUTO_FREE char *again = text_safe(safe);
		wchar_t wide[4 * sizeof(bytes)];
		size_t length = mbstowcs(wide, safe, ARRAY_SIZE(wide));

		assert_in_range(length, 0, ARRAY_SIZE(wide) - 1);
		for (size_t i = 0; i < length; i++)
			assert_false(iswcntrl(wide[i]));
		assert_string_equal(again, safe);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(only_unsafe_bytes_are_escaped),
		cmocka_unit_test(random_bytes_become_valid_and_stay_so),
	};

	return cmocka_run_group_tests_name("text", tests, NULL, NULL);
}
