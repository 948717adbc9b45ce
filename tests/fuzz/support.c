#include "support.h"

#include <sys/mman.h>
#include <unistd.h>

#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#define LAST_CODE_POINT 0x10ffff

void property_failed(const char *property, const char *file, int line)
{
	fprintf(stderr, "%s:%d: does not hold: %s\n", file, line, property);
	abort();
}

char *input_text(const uint8_t *data, size_t size)
{
	return memcpy(xcalloc(size + 1, 1), data, size);
}

FILE *input_file(const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");

	require(file);
	return file;
}

/* By the C library's decoder, since text_safe() cannot vouch for itself. */
bool is_clean_text(const char *text, size_t size)
{
	static locale_t utf8;
	mbstate_t state = { 0 };
	bool clean = true;

	utf8 = utf8 ?: newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
	require(utf8);

	locale_t usual = uselocale(utf8);

	for (size_t at = 0, length; clean && at < size; at += length) {
		wchar_t code = (unsigned char)text[at];

		length = code < 0x80 ? 1 : mbrtowc(&code, text + at, size - at, &state);
		clean = length <= size - at && code <= LAST_CODE_POINT &&
			(code == '\n' || !iswcntrl(code));
	}
	uselocale(usual);
	return clean;
}

int input_descriptor(const uint8_t *data, size_t size)
{
	int fd = memfd_create("input", MFD_CLOEXEC);

	require(write(fd, data, size) == (ssize_t)size);
	return fd;
}
