#include "model/numbers.h"

#include <math.h>

#include "base/memory.h"

#define LARGEST_EXACT_COUNT 99999

/* A limit is where rounding would add a digit, so that 999.7ns prints as 1.0us and not 1000ns. */
static const struct {
	const char *name;
	double ns;
	double limit;
} time_units[] = {
	{ "ns", 1, 999.5 },
	{ "us", 1e3, 999.5 },
	{ "ms", 1e6, 999.5 },
	{ "s", 1e9, 9999.5 },
	{ "h", 3600e9, 999.5 },
	{ "d", 86400e9, 9999.5 },
	{ "y", 31557600e9, INFINITY },
};

static struct number with_unit(double value, int decimals, const char *unit)
{
	struct number number = { "-" };

	if (isfinite(value))
		snprintf(number.text, sizeof(number.text), "%.*f%s", decimals, value, unit);
	return number;
}

struct number number_duration(double ns)
{
	size_t unit = 0;

	if (ns == 0)
		return (struct number){ "0" };
	while (unit + 1 < ARRAY_SIZE(time_units) &&
	       ns / time_units[unit].ns >= time_units[unit].limit)
		unit++;

	double value = ns / time_units[unit].ns;

	return with_unit(value, value < 9.95, time_units[unit].name);
}

struct number number_count(uint64_t count)
{
	static const char *const prefixes[] = { "k", "M", "G", "T", "P", "E" };
	double value = (double)count / 1000;
	size_t prefix = 0;

	if (count <= LARGEST_EXACT_COUNT)
		return with_unit((double)count, 0, "");
	while (value >= 999.5 && prefix + 1 < ARRAY_SIZE(prefixes)) {
		value /= 1000;
		prefix++;
	}
	return with_unit(value, (value < 9.995) + (value < 99.95), prefixes[prefix]);
}

struct number number_marked_count(uint64_t count, bool estimated)
{
	struct number number;

	snprintf(number.text, sizeof(number.text), "%s%.8s", estimated ? "~" : "",
		 number_count(count).text);
	return number;
}

struct number number_row_count(uint64_t count, const struct row *row, const struct result *result)
{
	struct number number = { "-" };

	if (row_is_counted(row, result))
		snprintf(number.text, sizeof(number.text), "%.9s%s",
			 number_marked_count(count, result->estimated).text,
			 row->group.partial && count ? "+" : "");
	return number;
}

struct number number_percent(double share)
{
	double percent = share * 100;

	return with_unit(percent, percent > 0 && percent < 9.95, "%");
}

struct number number_whole_percent(double share)
{
	return with_unit(share * 100, 0, "%");
}
