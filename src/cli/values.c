#include "cli/values.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <string.h>

#define DIGITS "0123456789"
#define LONGEST_DURATION_S 1e9 /* keeps nanoseconds well within 64 bits */

int positive_int(const char *text)
{
	long long value = text[strspn(text, DIGITS)] ? 0 : strtoll(text, NULL, 10);

	return value <= INT_MAX ? (int)value : 0;
}

/* strtod() alone would also take signs, hexadecimal, `inf` and `nan`. */
int parse_seconds(char option, const char *value, uint64_t *ns, struct error *err)
{
	char *end;
	double seconds = strtod(value, &end);

	if (*end || value[strspn(value, DIGITS ".")] || seconds < 1e-9 ||
	    seconds > LONGEST_DURATION_S)
		return fail(err, -EINVAL, "-%c needs seconds above 0, such as 10 or 0.5, not '%s'",
			    option, value);
	*ns = (uint64_t)llround(seconds * 1e9);
	return 0;
}

char *list_choices(const char *const *names, size_t count)
{
	char *list;
	FILE *out = xmemstream(&list, NULL);

	for (size_t i = 0; i < count; i++)
		fprintf(out, "%s%s", !i ? "" : i + 1 < count ? ", " : " or ", names[i]);
	fclose(out);
	return list;
}

int choose(const char *option, const char *const *names, size_t count, const char *value,
	   struct error *err)
{
	for (size_t i = 0; i < count; i++) {
		if (strcmp(names[i], value) == 0)
			return (int)i;
	}

	AUTO_FREE char *list = list_choices(names, count);

	return fail(err, -EINVAL, "%s needs %s, not '%s'", option, list, value);
}

static int set_each(struct options *options, const struct option_spec *spec, const char *list,
		    struct error *err)
{
	AUTO_FREE char *copy = xstrdup(list);
	int code = 0;

	for (char *rest = copy; rest && !code;)
		code = spec->set(options, strsep(&rest, ","), err);
	return code;
}

int set_option(struct options *options, const struct option_spec *spec, const char *value,
	       struct error *err)
{
	AUTO_FREE char *option =
		spec->name ? xasprintf("--%s", spec->name) : xasprintf("-%c", spec->letter);
	void *field = (char *)options + spec->offset;

	if (spec->set)
		return spec->list ? set_each(options, spec, value, err)
				  : spec->set(options, value, err);
	if (spec->choices) {
		int chosen = choose(option, spec->choices, spec->choice_count, value, err);

		if (chosen < 0)
			return chosen;
		*(unsigned int *)field = (unsigned int)chosen;
	} else if (spec->number) {
		if (!positive_int(value))
			return fail(err, -EINVAL, "%s needs %s above 0, not '%s'", option,
				    spec->number, value);
		*(unsigned int *)field = (unsigned int)positive_int(value);
	} else if (spec->argument) {
		*(const char **)field = value;
	} else {
		*(bool *)field = true;
	}
	return 0;
}
