#include "base/text.h"

#include <fnmatch.h>
#include <stdint.h>
#include <string.h>

#define ESCAPE_LENGTH 4

static const struct {
	uint32_t first;
	uint32_t last;
} unsafe_ranges[] = {
	{ 0x00, 0x1f },		  /* C0 controls */
	{ 0x7f, 0x9f },		  /* DEL and C1 controls: U+009B starts an escape sequence */
	{ 0x061c, 0x061c },	  /* Arabic letter mark */
	{ 0x200e, 0x200f },	  /* direction marks */
	{ 0x2028, 0x202e },	  /* line separators and direction overrides */
	{ 0x2066, 0x2069 },	  /* direction isolates */
	{ 0xd800, 0xdfff },	  /* surrogates */
	{ 0xfffe, 0xffff },	  /* forbidden in XML, and so in SVG */
	{ 0x110000, UINT32_MAX }, /* beyond Unicode */
};

/*
 * The length of the character at `at`, or 0 if it is invalid or unsafe. The C library's decoder
 * depends on the locale, and outputs must not.
 */
static size_t safe_length(const unsigned char *at)
{
	static const uint32_t shortest_form[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	uint32_t code = at[0];
	size_t length = 1;

	if (code >= 0x80) {
		if (code < 0xc0 || code >= 0xf8)
			return 0;
		length = 2U + (code >= 0xe0) + (code >= 0xf0);
		code &= 0x7fU >> length;
		for (size_t i = 1; i < length; i++) {
			if ((at[i] & 0xc0) != 0x80)
				return 0;
			code = code << 6 | (at[i] & 0x3fU);
		}
		if (code < shortest_form[length])
			return 0;
	}
	for (size_t i = 0; i < ARRAY_SIZE(unsafe_ranges); i++) {
		if (code >= unsafe_ranges[i].first && code <= unsafe_ranges[i].last)
			return 0;
	}
	return length;
}

char *text_safe(const char *text)
{
	char *safe = xcalloc(strlen(text) + 1, ESCAPE_LENGTH);
	char *end = safe;

	for (const unsigned char *at = (const unsigned char *)text; *at;) {
		size_t length = safe_length(at);

		if (length) {
			end = mempcpy(end, at, length);
			at += length;
		} else {
			end += snprintf(end, ESCAPE_LENGTH + 1, "\\x%02x", *at++);
		}
	}
	return safe;
}

bool text_list_has(const text_list *list, const char *text)
{
	vec_each(known, list)
		if (!strcmp(*known, text))
			return true;
	return false;
}

void text_list_add_once(text_list *list, char *text)
{
	if (text_list_has(list, text))
		free(text);
	else
		*vec_push(list) = text;
}

text_list text_list_copy(const text_list *list)
{
	text_list copy = { 0 };

	vec_each(text, list)
		*vec_push(&copy) = xstrdup(*text);
	return copy;
}

void text_list_free(text_list *list)
{
	vec_each(text, list)
		free(*text);
	vec_free(list);
}

bool names_have(const char *const *names, const char *text)
{
	while (*names && strcmp(*names, text))
		names++;
	return *names;
}

bool names_match(const char *const *patterns, const char *text)
{
	while (*patterns && fnmatch(*patterns, text, 0))
		patterns++;
	return *patterns;
}

size_t text_count_lines(const char *text)
{
	size_t lines = 0;

	for (; (text = strchr(text, '\n')); text++)
		lines++;
	return lines;
}
