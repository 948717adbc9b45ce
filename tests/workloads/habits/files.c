/* Opening, finding and writing files. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "habits.h"

#define PAGE_BYTES 4096
#define LINE_BYTES 100
#define LINES_IN_A_BUFFER 640

static char bytes[LINES_IN_A_BUFFER * LINE_BYTES];

bool make_file(const char *name, long size)
{
	int fd = open(name, O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (; size > 0; size -= PAGE_BYTES)
		if (write(fd, bytes, PAGE_BYTES) != PAGE_BYTES)
			return false;
	return !close(fd);
}

static int open_and_examine(const char *name)
{
	struct stat status;
	int fd = open(name, O_RDONLY);

	return fstat(fd, &status) ? -1 : fd;
}

bool serve_page(long count, bool good)
{
	int kept = make_file("page", PAGE_BYTES) ? open_and_examine("page") : -1;

	while (count--) {
		int fd = good ? kept : open_and_examine("page");

		if (pread(fd, bytes, PAGE_BYTES, 0) != PAGE_BYTES || (!good && close(fd)))
			return false;
	}
	return true;
}

/* The files are new each time, though they have one name, and often one inode number. */
bool open_each_once(long count, bool good)
{
	(void)good;
	while (count--)
		if (mknod("once", S_IFREG | 0600, 0) || close(open_and_examine("once")) ||
		    unlink("once"))
			return false;
	return true;
}

/* The file is in the last folder, and a good search begins there. */
static bool search(long count, bool good, int folders)
{
	char paths[8][32];
	struct stat status;

	for (int i = 0; i < folders; i++) {
		snprintf(paths[i], sizeof(paths[i]), "lib%d", i);
		if (mkdir(paths[i], 0700) && errno != EEXIST)
			return false;
		snprintf(paths[i], sizeof(paths[i]), "lib%d/module%d", i, folders);
	}
	if (!make_file(paths[folders - 1], 0))
		return false;
	while (count--)
		for (int i = good ? folders - 1 : 0; stat(paths[i], &status); i++)
			if (i == folders - 1)
				return false;
	return true;
}

/* Every other search finds its file at once, so a third of the calls fail. */
bool search_two_folders(long count, bool good)
{
	return search(count / 2, good, 2) && search(count / 2, true, 2);
}

bool search_eight_folders(long count, bool good)
{
	return search(count, good, 8);
}

static bool append_lines(long count, long at_once, bool sync)
{
	int fd = open("lines", O_WRONLY | O_CREAT | O_TRUNC | O_APPEND, 0600);

	for (; count > 0; count -= at_once)
		if (write(fd, bytes, at_once * LINE_BYTES) < 0 || (sync && fdatasync(fd)))
			return false;
	return !unlink("lines");
}

bool write_log(long count, bool good)
{
	return append_lines(count, good ? LINES_IN_A_BUFFER : 1, false);
}

bool write_journal(long count, bool good)
{
	(void)good;
	return append_lines(count, 1, true);
}
