#include "store/values.h"

#include <math.h>
#include <string.h>

#include "base/text.h"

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

json_object *texts_json(const text_list *texts)
{
	json_object *array = json_object_new_array();

	vec_each(text, texts)
		json_object_array_add(array, string_json(*text));
	return array;
}

void put_member(json_object *object, const char *key, json_object *value)
{
	AUTO_FREE char *safe = text_safe(key);

	json_object_object_add(object, safe, value);
}

json_object *machine_json(const struct machine *machine)
{
	json_object *object = json_object_new_object();
	json_object *mitigations = json_object_new_object();

	vec_each(mitigation, &machine->mitigations)
		put_member(mitigations, mitigation->name, string_json(mitigation->status));
	put_member(object, "kernel", string_json(machine->kernel));
	put_member(object, "cpu", string_json(machine->cpu));
	put_member(object, "clocksource", string_json(machine->clocksource));
	put_member(object, "mitigations", mitigations);
	return object;
}

void write_json(FILE *out, json_object *root, enum store_layout layout)
{
	int flags = JSON_C_TO_STRING_NOSLASHESCAPE;

	if (layout == STORE_PRETTY)
		flags |= JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
	fprintf(out, "%s\n", json_object_to_json_string_ext(root, flags));
	json_object_put(root);
}
