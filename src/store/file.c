#include "store/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"

#define MAX_BYTES ((size_t)STORE_MAX_MIB << 20)

struct chunk {
	char bytes[64 << 10];
};

const char *file_name(const char *path)
{
	return strcmp(path, "-") ? path : "standard input";
}

static int too_large(const char *name, struct error *err)
{
	return fail(err, -EFBIG, "%s is over the limit of %d MiB", name, STORE_MAX_MIB);
}

static int read_stream(gzFile stream, const char *name, struct file_text *file, struct error *err)
{
	VEC(struct chunk) chunks = { 0 };
	int got, status;

	do {
		got = gzread(stream, vec_push(&chunks), sizeof(struct chunk));
		file->size += got > 0 ? (size_t)got : 0;
	} while (got == sizeof(struct chunk) && file->size <= MAX_BYTES);

	int code = -errno;

	gzerror(stream, &status);
	file->text = (char *)chunks.at;
	file->cut = status == Z_BUF_ERROR;
	if (status == Z_ERRNO || status == Z_MEM_ERROR)
		return fail_errno(err, code, "cannot read %s", name);
	if (status != Z_OK && !file->cut)
		return fail(err, -EINVAL, "%s is gzipped, and damaged", name);
	return file->size > MAX_BYTES ? too_large(name, err) : 0;
}

int file_read(const char *path, struct file_text *file, struct error *err)
{
	const char *name = file_name(path);
	/* /dev/stdin cannot be opened if it is a socket, or another user's pipe. */
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_NOCTTY | O_CLOEXEC)
				   : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
	gzFile stream = gzdopen(fd, "r");
	struct stat facts;
	int code;

	*file = (struct file_text){ 0 };
	if (!stream || fstat(fd, &facts))
		code = fail_errno(err, -errno, "cannot read %s", name);
	else if ((size_t)facts.st_size > MAX_BYTES)
		code = too_large(name, err);
	else
		code = read_stream(stream, name, file, err);
	if (stream)
		gzclose(stream); /* it closes the descriptor */
	else
		release_fd(&fd);
	return code;
}
