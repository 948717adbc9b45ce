#include "store/document.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/memory.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

/* The largest true piece is a row with 4,096 errnos and as many buckets of three numbers. */
#define MAX_PIECE_VALUES 32768
#define MAX_ROOT_VALUES 65536

struct walk {
	struct document *document;
	json_tokener *tokener;
	size_t root_values;
	size_t list; /* the one that is being read */
	bool wants_items;
};

static bool is_one_of(char c, const char *set)
{
	return c && strchr(set, c);
}

/* Returns whether anything is left. */
static bool skip_space(struct document *document)
{
	struct file_text *text = &document->text;

	do {
		while (text->at < text->end && (*text->at == ' ' || is_one_of(*text->at, "\t\r\n")))
			text->at++;
	} while (text->at == text->end && file_read_more(text));
	return text->at < text->end;
}

static bool accept(struct document *document, char c)
{
	bool found = skip_space(document) && *document->text.at == c;

	document->text.at += found;
	return found;
}

static int unexpected(struct document *document, enum json_tokener_error error)
{
	document->syntax_error = json_tokener_error_desc(error);
	return skip_space(document) ? -EINVAL : -ENODATA;
}

/*
 * Finds the mark that follows the value at `at`, and counts the values inside it. Comments and
 * single quotes end the search, because json-c would take them, and they could hide values from the
 * count.
 */
static const char *measure(const char *at, const char *end, size_t *values)
{
	bool quoted = false;

	*values = 1;
	for (size_t depth = 0; at < end; at++) {
		if (*at == '"') {
			quoted = !quoted;
		} else if (quoted) {
			at += *at == '\\' && at + 1 < end;
		} else if (*at == '{' || *at == '[') {
			depth++;
			++*values;
		} else if (*at == '/' || *at == '\'' || (!depth && is_one_of(*at, ",:]}"))) {
			break;
		} else {
			depth -= *at == '}' || *at == ']';
			*values += *at == ',';
		}
	}
	return at;
}

/* Gives NaN for a piece that is too large or not `wanted`. `*values` is how many were parsed. */
static int read_piece(struct walk *self, bool wanted, json_object **piece, size_t *values)
{
	struct document *document = self->document;
	const char *after;

	skip_space(document);
	for (bool more = true;; more = file_read_more(&document->text)) {
		after = measure(document->text.at, document->text.end, values);
		if (after < document->text.end || !more)
			break;
	}
	if (!wanted || *values > MAX_PIECE_VALUES) {
		*piece = json_object_new_double(NAN);
		*values = 1;
		document->text.at = after;
		return 0;
	}
	/* Only the character after a number tells json-c that it is whole. */
	json_tokener_reset(self->tokener);
	*piece = json_tokener_parse_ex(self->tokener, document->text.at,
				       (int)(after - document->text.at) +
					       (after < document->text.end));

	enum json_tokener_error error = json_tokener_get_error(self->tokener);
	const char *reached = document->text.at + json_tokener_get_parse_end(self->tokener);

	document->text.at = reached < after ? reached : after;
	if (error == json_tokener_success)
		return 0;
	return unexpected(document, error == json_tokener_continue
					    ? json_tokener_error_parse_unexpected
					    : error);
}

static int read_item(struct walk *self)
{
	json_object *item;
	size_t values;
	int code = read_piece(self, self->wants_items, &item, &values);

	if (!code && self->wants_items)
		self->wants_items = self->document->take(self->document->context, self->list, item);
	json_object_put(item);
	return code;
}

static int read_list(struct walk *self)
{
	self->wants_items = true;
	for (bool more = true; !accept(self->document, ']'); more = accept(self->document, ',')) {
		int code = more ? read_item(self)
				: unexpected(self->document, json_tokener_error_parse_array);

		if (code)
			return code;
	}
	return 0;
}

static int read_value(struct walk *self, json_object *root, const char *key)
{
	const char *const *lists = self->document->lists;
	json_object *value = NULL;
	size_t values = 1;
	int code;

	for (self->list = 0; lists[self->list] && strcmp(lists[self->list], key);)
		self->list++;
	if (lists[self->list] && accept(self->document, '[')) {
		/*
		 * The items of an earlier list of this name have been taken, and cannot be undone.
		 */
		value = json_object_object_get_ex(root, key, NULL) ? json_object_new_double(NAN)
								   : json_object_new_array();
		code = read_list(self);
	} else {
		code = read_piece(self, true, &value, &values);
	}
	json_object_object_add(root, key, value);
	self->root_values += values;
	return code ?: self->root_values > MAX_ROOT_VALUES ? -E2BIG : 0;
}

static int read_member(struct walk *self, json_object *root)
{
	json_object *key;
	size_t values;
	int code = read_piece(self, true, &key, &values);

	if (!code && !json_object_is_type(key, json_type_string))
		code = unexpected(self->document, json_tokener_error_parse_object_key_name);
	if (!code && !accept(self->document, ':'))
		code = unexpected(self->document, json_tokener_error_parse_object_key_sep);
	code = code ?: read_value(self, root, json_object_get_string(key));
	json_object_put(key);
	return code;
}

static int read_members(struct walk *self, json_object *root)
{
	for (bool more = true; !accept(self->document, '}'); more = accept(self->document, ',')) {
		int code = more ? read_member(self, root)
				: unexpected(self->document,
					     json_tokener_error_parse_object_value_sep);

		if (code)
			return code;
	}
	return 0;
}

bool document_has_more(struct document *document)
{
	struct file_text *text = &document->text;
	size_t length = strlen(BYTE_ORDER_MARK);

	/* Files that were joined can each begin with one. */
	while (skip_space(document)) {
		if ((size_t)(text->end - text->at) < length && file_read_more(text))
			continue;
		if ((size_t)(text->end - text->at) < length ||
		    memcmp(text->at, BYTE_ORDER_MARK, length) != 0)
			return true;
		text->at += length;
	}
	return false;
}

int document_read(struct document *document, json_object **root)
{
	struct walk self = { document, json_tokener_new() };
	json_object *other = NULL;
	size_t values;

	*root = accept(document, '{') ? json_object_new_object() : NULL;

	int code = *root ? read_members(&self, *root) : read_piece(&self, true, &other, &values);

	json_object_put(other);
	json_tokener_free(self.tokener);
	return code;
}
