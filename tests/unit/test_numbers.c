#include "fixtures.h"

#include <math.h>

#include "model/numbers.h"

static void durations_change_unit_before_they_overflow(void **state UNUSED)
{
	static const struct {
		double ns;
		const char *text;
	} cases[] = {
		{ NAN, "-" },	    { 0, "0" },		{ 0.26, "0.3ns" },   { 9.94, "9.9ns" },
		{ 9.96, "10ns" },   { 999.4, "999ns" }, { 999.6, "1.0us" },  { 41000, "41us" },
		{ 2e8, "200ms" },   { 4.9e9, "4.9s" },	{ 3600e9, "3600s" }, { 1e13, "2.8h" },
		{ 1.8e19, "570y" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		assert_string_equal(number_duration(cases[i].ns).text, cases[i].text);
}

static void counts_are_exact_while_they_fit(void **state UNUSED)
{
	assert_string_equal(number_count(0).text, "0");
	assert_string_equal(number_count(99999).text, "99999");
	assert_string_equal(number_count(100000).text, "100k");
	assert_string_equal(number_count(999500).text, "1.00M");
	assert_string_equal(number_count(12400000).text, "12.4M");
	assert_string_equal(number_count(UINT64_MAX).text, "18.4E");
}

static void small_shares_get_a_decimal(void **state UNUSED)
{
	assert_string_equal(number_percent(NAN).text, "-");
	assert_string_equal(number_percent(0).text, "0%");
	assert_string_equal(number_percent(0.003).text, "0.3%");
	assert_string_equal(number_percent(0.0999).text, "10%");
	assert_string_equal(number_percent(2.5).text, "250%");
	assert_string_equal(number_whole_percent(0.031).text, "3%");
}

static void every_magnitude_fits_five_columns(void **state UNUSED)
{
	uint64_t seed = 2;

	for (int round = 0; round < 50000; round++) {
		uint64_t value = fixture_random(&seed) >> (round % 64);

		assert_in_range(strlen(number_count(value).text), 1, 5);
		assert_in_range(strlen(number_duration((double)value / 7).text), 1, 5);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(durations_change_unit_before_they_overflow),
		cmocka_unit_test(counts_are_exact_while_they_fit),
		cmocka_unit_test(small_shares_get_a_decimal),
		cmocka_unit_test(every_magnitude_fits_five_columns),
	};

	return cmocka_run_group_tests_name("numbers", tests, NULL, NULL);
}
