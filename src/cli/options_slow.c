/* The options that ask for single calls. */
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "cli/options.h"

#define LONGEST_NS 1e18
#define TIMELINE_LEAST_NS NS_PER_MS

static int set_least(struct options *options, const char *value, struct error *err)
{
	static const struct {
		const char *name;
		double ns;
	} units[] = { { "ns", 1 }, { "us", NS_PER_US }, { "ms", NS_PER_MS }, { "s", NS_PER_S } };
	const char *unit = value + strspn(value, "0123456789.");
	char *end;
	double number = strtod(value, &end);

	for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
		double ns = number * units[i].ns;

		if (end == unit && !strcmp(unit, units[i].name) && ns >= 1 && ns <= LONGEST_NS) {
			options->request.slow.least_ns = (uint64_t)llround(ns);
			return 0;
		}
	}
	return fail(err, -EINVAL,
		    "--slower-than needs a time above 0 in ns, us, ms or s, such as 2ms, not '%s'",
		    value);
}

/* It needs the format, so its group comes after the output's. */
static int check_limits(struct options *options, struct error *err)
{
	struct slow_limits *limits = &options->request.slow;

	if (limits->most > MAX_SLOW_CALLS)
		return fail(err, -EINVAL, "--slowest takes at most %d calls, not %u",
			    MAX_SLOW_CALLS, limits->most);
	if (options->format->needs_slow && !limits->most && !limits->least_ns)
		limits->least_ns = TIMELINE_LEAST_NS;
	if (limits->least_ns && !limits->most)
		limits->most = USUAL_SLOW_CALLS;
	if (limits->most && !options->format->shows_slow)
		*vec_push(&options->warnings) =
			"single calls will not show in this format; use table, json, html or timeline";
	return 0;
}

const struct option_group slow_options = {
	.title = "Single calls",
	OPTIONS({ 0, "slowest", "N", "list the N calls with the most CPU time plus stall",
		  NUMBER(request.slow.most, "a number of calls") },
		{ 0, "slower-than", "TIME", "list the calls that take this long, such as 2ms",
		  .set = set_least }),
	.finish = check_limits,
};
