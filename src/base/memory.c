#include "base/memory.h"

#include <stdarg.h>
#include <string.h>
#include <unistd.h>

static void *allocated(void *memory)
{
	if (!memory)
		abort();
	return memory;
}

void *xcalloc(size_t count, size_t size)
{
	return allocated(calloc(count ? count : 1, size));
}

void *xmemdup(const void *data, size_t size)
{
	return memcpy(xcalloc(size, 1), data, size);
}

char *xstrdup(const char *text)
{
	return allocated(strdup(text));
}

char *xstrdup_or_null(const char *text)
{
	return text ? xstrdup(text) : NULL;
}

char *xvasprintf(const char *format, va_list args)
{
	char *text;

	return allocated(vasprintf(&text, format, args) < 0 ? NULL : text);
}

char *xasprintf(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	char *text = xvasprintf(format, args);
	va_end(args);
	return text;
}

struct memstream {
	char **text;
	size_t *size;
	size_t capacity;
	size_t own_size; /* for a caller that wants none */
};

static ssize_t memstream_write(void *cookie, const char *data, size_t size)
{
	struct memstream *stream = cookie;
	size_t end = *stream->size + size;

	if (end >= stream->capacity) {
		stream->capacity = 2 * end + 1;
		*stream->text = allocated(realloc(*stream->text, stream->capacity));
	}
	*(char *)mempcpy(*stream->text + *stream->size, data, size) = '\0';
	*stream->size = end;
	return (ssize_t)size;
}

static int memstream_close(void *cookie)
{
	free(cookie);
	return 0;
}

/* open_memstream() grows by copying and clearing, so a large report would be resident thrice. */
FILE *xmemstream(char **text, size_t *size)
{
	cookie_io_functions_t functions = { .write = memstream_write, .close = memstream_close };
	struct memstream *stream = xcalloc(1, sizeof(*stream));

	*text = xstrdup("");
	size = size ?: &stream->own_size;
	*size = 0;
	*stream = (struct memstream){ text, size, 1 };
	return allocated(fopencookie(stream, "w", functions));
}

void release_memory(void *pointer_to_pointer)
{
	free(*(void **)pointer_to_pointer);
}

void release_fd(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void release_file(FILE **file)
{
	if (*file)
		fclose(*file);
}

void *vec_extend(void *at, size_t len, size_t *cap, size_t size)
{
	if (len == *cap) {
		*cap = *cap ? *cap * 2 : 4;
		at = allocated(reallocarray(at, *cap, size));
	}
	memset((char *)at + len * size, 0, size);
	return at;
}

/* A copy, since realloc() would leave holes that are too small for the next array's growth. */
void *vec_shrink(void *at, size_t len, size_t *cap, size_t size)
{
	if (len == *cap)
		return at;

	void *copy = len ? xmemdup(at, len * size) : NULL;

	free(at);
	*cap = len;
	return copy;
}

int take_fd(int *fd)
{
	int taken = *fd;

	*fd = -1;
	return taken;
}
