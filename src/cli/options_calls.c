/* The value of -e: names, globs and classes of calls, to show or to leave out. */
#include <errno.h>
#include <fnmatch.h>
#include <string.h>

#include "cli/options.h"
#include "model/call_classes.h"

#define PREFIX "trace="

static void select_call(text_list *calls, const char *name, bool shown)
{
	size_t kept = 0;

	if (shown != (calls->len && calls_are_excluded(calls))) {
		text_list_add_once(calls, xstrdup(name));
		return;
	}
	vec_each(call, calls) {
		if (strcmp(*call, name))
			calls->at[kept++] = *call;
		else
			free(*call);
	}
	calls->len = kept;
}

static int refuse_class(const char *name, struct error *err)
{
	VEC(const char *) names = { 0 };

	for (const struct call_class *class = call_classes; class->name; class ++)
		*vec_push(&names) = class->name;

	AUTO_FREE char *list = list_choices(names.at, names.len);

	vec_free(&names);
	return fail(err, -EINVAL, "-e: unknown class '%s'; use %s", name, list);
}

static int select_matches(text_list *calls, const char *item, bool shown, struct error *err)
{
	const struct call_class *class = call_class_named(item);
	bool found = false;

	if (*item == '%' && !class)
		return refuse_class(item, err);

	CLEANUP(text_list_free) text_list names = syscall_all_names();

	vec_each(name, &names) {
		if (class ? call_class_has(class, *name) : !fnmatch(item, *name, 0)) {
			select_call(calls, *name, shown);
			found = true;
		}
	}
	return found ? 0 : fail(err, -EINVAL, "-e: no system call matches '%s'", item);
}

static int select_item(text_list *calls, const char *item, bool shown, struct error *err)
{
	const char *present = syscall_present_name(0, item);

	if (!strcmp(item, "all") && shown) {
		text_list_free(calls);
		*vec_push(calls) = xstrdup(ALL_BUT);
		return 0;
	}
	if (*item == '%' || strpbrk(item, "*?["))
		return select_matches(calls, item, shown, err);
	if (!syscall_is_known(present))
		return fail(err, -EINVAL,
			    "-e: unknown system call '%s'; syscalls(2) lists their names", item);
	select_call(calls, item, shown);
	select_call(calls, present, shown);
	return 0;
}

/* A `!` holds for the rest of its list, so `!read,write` leaves out both, as in strace. */
int set_calls(struct options *options, const char *value, struct error *err)
{
	AUTO_FREE char *copy =
		xstrdup(value + (strncmp(value, PREFIX, strlen(PREFIX)) ? 0 : strlen(PREFIX)));
	text_list *calls = &options->request.only_calls;
	bool shown = true;
	int code = 0;

	if (*copy == '!' && !calls->len)
		*vec_push(calls) = xstrdup(ALL_BUT);
	for (char *rest = copy; rest && !code;) {
		const char *item = strsep(&rest, ",");

		shown &= *item != '!';
		code = select_item(calls, item + (*item == '!'), shown, err);
	}
	return code ?: calls->len ? 0 : fail(err, -EINVAL, "-e '%s' leaves no call", value);
}
