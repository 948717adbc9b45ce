#include "store/json.h"

#include <math.h>
#include <string.h>

#include "model/result.h"

/* Left to itself, json-c would print 0.1 as 0.10000000000000001. */
json_object *figure_json(double value, int decimals)
{
	if (!isfinite(value))
		return NULL;
	/* With an exponent, since json-c cannot read an integer this large. */
	if (value >= 0x1p64)
		return json_object_new_double(value);

	AUTO_FREE char *digits = xasprintf("%.*f", decimals, value == 0 ? 0 : value);
	size_t length = strlen(digits);

	while (decimals && digits[length - 1] == '0' && digits[length - 2] != '.')
		digits[--length] = '\0';
	return json_object_new_double_s(value, digits);
}

json_object *count_json(uint64_t value)
{
	return json_object_new_uint64(value);
}

json_object *string_json(const char *text)
{
	if (!text)
		return NULL;

	AUTO_FREE char *safe = text_safe(text);

	return json_object_new_string(safe);
}

json_object *put_member(json_object *object, const char *key, json_object *value)
{
	AUTO_FREE char *safe = text_safe(key);

	json_object_object_add(object, safe, value);
	return value;
}

json_object *append_item(json_object *array, json_object *item)
{
	json_object_array_add(array, item);
	return item;
}

json_object *id_json(int value)
{
	return value ? count_json((uint64_t)value) : NULL;
}

json_object *frames_json(const char *frames)
{
	json_object *array = json_object_new_array();
	AUTO_FREE char *copy = xstrdup(frames ?: "");

	for (char *rest = copy; *rest;)
		append_item(array, string_json(strsep(&rest, FRAME_END)));
	return array;
}

json_object *waker_json(const struct waker *waker, bool with_pid)
{
	json_object *object = json_object_new_object();

	put_member(object, "by", string_json(woken_by_names[waker->by]));
	put_member(object, "comm", waker->by == WOKEN_BY_TASK ? string_json(waker->comm) : NULL);
	if (with_pid)
		put_member(object, "pid", id_json(waker->pid));
	put_member(object, "syscall", *waker->syscall ? string_json(waker->syscall) : NULL);
	put_member(object, "in_target",
		   waker->by == WOKEN_BY_OTHER ? NULL : json_object_new_boolean(waker->in_target));
	if (waker->threads > 1)
		put_member(object, "threads", json_object_new_int(waker->threads));
	return object;
}
