/* What the unit tests share: cmocka, a made-up result, and a repeatable source of numbers. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>
#undef fail /* the name of a function in base/error.h */

#include "parse.h"
#include "report/format.h"
#include "store/save.h"

/* Asserts that `text` contains `part`, and shows both if it does not. */
#define assert_contains(text, part) assert_string_equal(strstr(text, part) ? (part) : (text), part)

/* Asserts that a time is within `margin` of `expected`, to two decimals, and is not negative. */
#define assert_within(value, expected, margin)                                                     \
	assert_in_range(llround(100 * (value)), llround(100 * fmax(0, (expected) - (margin))),     \
			llround(100 * ((expected) + (margin))))

/* Adds a row with these means from `entry` to `wait`, each to within 5%, and the sums to match. */
struct row *fixture_row(struct result *result, const char *name, uint64_t calls,
			const double means_ns[COL_TOTAL]);

/* A five-second trace with one row, `read`, in which every field is filled. */
struct result fixture_result(void);

/* Adds a note that is a sentence, as those of a saved result are. */
void fixture_note(struct result *result, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The next number of the sequence that `*state`, which must not be 0, was seeded with. */
uint64_t fixture_random(uint64_t *state);

/* The result in the format of this name. The caller frees it. */
char *fixture_report(const struct result *result, const char *format, struct report_style style);

/* The result as JSON. The caller frees it. */
char *fixture_saved(const struct result *result, enum store_layout layout);
