#include "store/reader.h"

#include <limits.h>
#include <math.h>
#include <string.h>

#include "base/text.h"
#include "model/result.h"

void reader_reject(struct reader *reader, const char *key)
{
	reader->bad_key = reader->bad_key ?: key;
}

json_object *value_typed(struct reader *reader, json_object *value, json_type type, const char *key)
{
	if (value && !json_object_is_type(value, type)) {
		reader_reject(reader, key);
		return NULL;
	}
	return value;
}

json_object *member_typed(struct reader *reader, json_object *object, const char *key,
			  json_type type)
{
	return value_typed(reader, json_object_object_get(object, key), type, key);
}

double value_figure(struct reader *reader, json_object *value, const char *key)
{
	bool is_integer = json_object_is_type(value, json_type_int);

	if (!is_integer && !value_typed(reader, value, json_type_double, key))
		return NAN;

	double figure = json_object_get_double(value);

	/* json-c gives UINT64_MAX for any larger integer. */
	if (!(figure >= 0 && figure <= MAX_FIGURE) ||
	    (is_integer && json_object_get_uint64(value) == UINT64_MAX)) {
		reader_reject(reader, key);
		return NAN;
	}
	return fabs(figure); /* -0.0 would be shown with its sign */
}

double member_figure(struct reader *reader, json_object *object, const char *key)
{
	return value_figure(reader, json_object_object_get(object, key), key);
}

static uint64_t whole_number(struct reader *reader, json_object *value, const char *key,
			     uint64_t most)
{
	double figure = or_zero(value_figure(reader, value, key));
	uint64_t number = figure > 0 && figure < 0x1p64 ? json_object_get_uint64(value) : 0;

	if ((double)number == figure && number <= most)
		return number;
	reader_reject(reader, key);
	return 0;
}

int member_int(struct reader *reader, json_object *object, const char *key)
{
	return (int)whole_number(reader, json_object_object_get(object, key), key, INT_MAX);
}

uint64_t value_count(struct reader *reader, json_object *value, const char *key)
{
	uint64_t count = whole_number(reader, value, key, INT64_MAX - reader->counted);

	reader->counted += (int64_t)count;
	return count;
}

uint64_t member_count(struct reader *reader, json_object *object, const char *key)
{
	return value_count(reader, json_object_object_get(object, key), key);
}

static char *text_of(struct reader *reader, json_object *value, const char *key)
{
	value = value_typed(reader, value, json_type_string, key);
	if (!value)
		return NULL;

	const char *text = json_object_get_string(value);

	if (strlen(text) != (size_t)json_object_get_string_len(value))
		reader_reject(reader, key); /* a \u0000 would hide the rest */
	return text_safe(text);
}

char *member_text(struct reader *reader, json_object *object, const char *key)
{
	return text_of(reader, json_object_object_get(object, key), key);
}

char *value_required_text(struct reader *reader, json_object *value, const char *key)
{
	if (!value)
		reader_reject(reader, key);
	return text_of(reader, value, key) ?: xstrdup("");
}

char *member_required_text(struct reader *reader, json_object *object, const char *key)
{
	return value_required_text(reader, json_object_object_get(object, key), key);
}

/* Cutting a name short could split a character, or make two names one. */
void reader_copy_name(struct reader *reader, char *to, size_t size, const char *name,
		      const char *key)
{
	AUTO_FREE char *safe = text_safe(name);

	if ((size_t)snprintf(to, size, "%s", safe) >= size || !*safe)
		reader_reject(reader, key);
}

bool member_flag(struct reader *reader, json_object *object, const char *key)
{
	return json_object_get_boolean(member_typed(reader, object, key, json_type_boolean));
}

int member_choice(struct reader *reader, json_object *object, const char *key,
		  const char *const *names, int size)
{
	AUTO_FREE char *name = member_text(reader, object, key);

	for (int i = 0; i < size; i++)
		if (!name || !strcmp(names[i], name))
			return i;
	reader_reject(reader, key);
	return 0;
}

void member_figures(struct reader *reader, json_object *object, const char *key,
		    const char *const *names, double *values, int size)
{
	json_object *inner = member_typed(reader, object, key, json_type_object);

	if (!inner)
		reader_reject(reader, key);
	for (int i = 0; i < size; i++)
		values[i] = member_figure(reader, inner, names[i]);
}

size_t array_length(json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

void member_name(struct reader *reader, json_object *object, const char *key, char *to, size_t size)
{
	AUTO_FREE char *name = member_text(reader, object, key);

	if (name && *name)
		reader_copy_name(reader, to, size, name, key);
}

int64_t member_signed(struct reader *reader, json_object *object, const char *key)
{
	json_object *value = json_object_object_get(object, key);

	/* jq writes a large whole number with an exponent. json-c clamps one that does not fit. */
	if (!json_object_is_type(value, json_type_int))
		value = value_typed(reader, value, json_type_double, key);
	if (isfinite(json_object_get_double(value)))
		return json_object_get_int64(value);
	reader_reject(reader, key);
	return 0;
}

int member_call(struct reader *reader, json_object *object, char syscall[SYSCALL_NAME_SIZE])
{
	AUTO_FREE char *name = member_required_text(reader, object, "syscall");
	AUTO_FREE char *abi_name = member_text(reader, object, "abi");
	int abi = abi_name ? abi_named(abi_name) : 0;

	reader_copy_name(reader, syscall, SYSCALL_NAME_SIZE,
			 name ? syscall_present_name(abi, name) : NULL, "syscall");
	if (abi < 0)
		reader_reject(reader, "abi");
	return abi;
}

struct group member_group(struct reader *reader, json_object *object)
{
	struct group group = { .other = member_flag(reader, object, "other"),
			       .partial = member_flag(reader, object, "partial") };

	for_each_group_field(field) {
		if (field->is_id)
			FIELD_OF(int, &group, field->offset) =
				member_int(reader, object, field->name);
		else
			FIELD_OF(char *, &group, field->offset) =
				member_text(reader, object, field->name);
	}
	return group;
}

void member_scalars(struct reader *reader, json_object *object, const struct figure_field *table,
		    void *row)
{
	for_each_figure(field, table) {
		if (field->applies)
			FIELD_OF(bool, row, field->applies) =
				json_object_object_get(object, field->key);
		if (field->type == FIGURE_COUNT) {
			FIELD_OF(uint64_t, row, field->offset) =
				member_count(reader, object, field->key);
			continue;
		}

		double value = member_figure(reader, object, field->key);

		FIELD_OF(double, row, field->offset) =
			field->type == FIGURE_MARGIN ? or_zero(value) : value;
	}
}

void limit_scalars(struct reader *reader, const struct figure_field *table, const void *row)
{
	for_each_figure(field, table)
		if (field->type != FIGURE_COUNT)
			limit_figures(reader, &FIELD_OF(double, row, field->offset), 1, field->key);
}

char *member_frames(struct reader *reader, json_object *object)
{
	json_object *array = member_typed(reader, object, "frames", json_type_array);
	char *frames;
	FILE *out = xmemstream(&frames, NULL);

	for (size_t i = 0; i < array_length(array); i++) {
		AUTO_FREE char *frame =
			value_required_text(reader, json_object_array_get_idx(array, i), "frames");

		fprintf(out, "%s" FRAME_END, frame);
	}
	fclose(out);
	if (array_length(array) > MAX_STACK_FRAMES)
		reader_reject(reader, "frames");
	return frames;
}

void limit_figures(struct reader *reader, const double *values, size_t count, const char *key)
{
	for (size_t i = 0; i < count; i++)
		if (values[i] > MAX_FIGURE)
			reader_reject(reader, key);
}

void limit_items(struct reader *reader, size_t count, const char *key)
{
	if (count > MAX_ITEMS)
		reader_reject(reader, key);
}
