#include "store/file.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/memory.h"

#define LEAST_READ_BYTES (64U << 10)

const char *file_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

void file_open(struct file_text *file, int fd, const char *name, struct error *err)
{
	*file = (struct file_text){ "", .name = name, .err = err, .stream = gzdopen(fd, "r") };
	file->end = file->at;
	if (file->stream)
		return;
	file->code = fail_errno(err, -errno, "cannot read %s", name);
	release_fd(&fd);
}

static size_t count_newlines(const char *at, const char *end)
{
	size_t count = 0;

	for (; (at = memchr(at, '\n', (size_t)(end - at))); at++)
		count++;
	return count;
}

/* Returns how many bytes it has read. */
static size_t read_bytes(struct file_text *self, char *to, size_t size)
{
	int got = gzread(self->stream, to, (unsigned int)size), code = -errno, status;

	gzerror(self->stream, &status);
	self->cut |= status == Z_BUF_ERROR;
	if (status == Z_ERRNO || status == Z_MEM_ERROR)
		self->code = fail_errno(self->err, code, "cannot read %s", self->name);
	else if (status != Z_OK && status != Z_BUF_ERROR)
		self->code = fail(self->err, -EINVAL, "%s is gzipped, and damaged", self->name);
	else if ((self->result_bytes += (size_t)got) > (size_t)STORE_MAX_RESULT_MIB << 20)
		self->code =
			fail(self->err, -EFBIG, "%s has a result that is over the limit of %d MiB",
			     self->name, STORE_MAX_RESULT_MIB);
	return self->code ? 0 : (size_t)got;
}

/*
 * After a power cut a file can have its new length, with zeros for what was not yet written. So
 * zeros are held back, and if text follows them, one stands for them all.
 */
static size_t read_text(struct file_text *self, char *to, size_t size)
{
	size_t length = 0, stand_in = 0;

	for (size_t got = 1; !length && got;) {
		stand_in = self->zeros > 0;
		*to = '\0';
		got = length = read_bytes(self, to + stand_in, size - stand_in);
		while (length && !to[stand_in + length - 1])
			length--;
		self->zeros = (length ? 0 : self->zeros) + got - length;
	}
	self->cut |= !length && self->zeros;
	return length ? stand_in + length : 0;
}

/* The window at least doubles, so that a long value is not scanned again and again. */
bool file_read_more(struct file_text *file)
{
	size_t kept = (size_t)(file->end - file->at);
	size_t room = kept > LEAST_READ_BYTES ? kept : LEAST_READ_BYTES;

	if (!file->code && kept >= (size_t)STORE_MAX_PIECE_MIB << 20)
		file->code =
			fail(file->err, -EFBIG, "%s has a value that is over the limit of %d MiB",
			     file->name, STORE_MAX_PIECE_MIB);
	if (file->code)
		return false;

	char *buffer = xcalloc(1, kept + room), *added = buffer + kept;

	memcpy(buffer, file->at, kept);
	free(file->buffer);
	file->at = file->buffer = buffer;
	file->end = added + read_text(file, added, room);

	const char *text_end = file->end;

	while (text_end > added && isspace((unsigned char)text_end[-1]))
		text_end--;
	file->lines += count_newlines(added, text_end);
	if (text_end > added)
		file->last_line = file->lines + 1;
	file->lines += count_newlines(text_end, file->end);
	return file->end > added;
}

size_t file_line(const struct file_text *file)
{
	return 1 + file->lines - count_newlines(file->at, file->end);
}

void file_close(struct file_text *file)
{
	if (file->stream)
		gzclose(file->stream); /* it closes the descriptor */
	free(file->buffer);
}
