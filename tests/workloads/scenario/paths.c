/* Open files whose paths change or go. Each is known by its number of calls of fcntl. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <unistd.h>

#include "scenario.h"

static int poked(int fd, int times)
{
	CHECK(fd >= 0);
	for (int i = 0; i < times; i++)
		CHECK(fcntl(fd, F_GETFD) >= 0);
	return fd;
}

static int create(const char *name)
{
	return must_open(name, O_RDWR | O_CREAT);
}

static void deleted_files(char **args)
{
	(void)args;
	gate();

	int fd = poked(create("unlinked"), 101);

	CHECK(unlink("unlinked") == 0);
	poked(fd, 102);
	poked(memfd_create("memory", 0), 103);

	/* It has another name still, but not the one by which it was opened. */
	fd = create("linked");
	CHECK(link("linked", "kept") == 0 && unlink("linked") == 0);
	poked(fd, 104);

	fd = create("replaced");
	CHECK(rename("kept", "replaced") == 0);
	poked(fd, 105);

	CHECK(mkdir("folder", 0700) == 0);
	fd = must_open("folder", O_RDONLY);
	CHECK(rmdir("folder") == 0);
	poked(fd, 106);

	/* Two files that /proc spells alike. */
	poked(create("twin (deleted)"), 100);
	fd = create("twin");
	CHECK(unlink("twin") == 0);
	poked(fd, 7);
}

/* Where a file system reuses inode numbers, as ext4 does, both files get the same one. */
static void reused_inode(char **args)
{
	(void)args;
	gate();
	CHECK(close(poked(create("early"), 111)) == 0 && unlink("early") == 0);
	CHECK(close(poked(create("later"), 112)) == 0);
}

static void moved_mount(char **args)
{
	(void)args;
	CHECK(unshare(CLONE_NEWNS) == 0 && mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == 0);
	CHECK(mkdir("here", 0700) == 0 && mkdir("there", 0700) == 0);
	CHECK(mount("none", "here", "tmpfs", 0, NULL) == 0);
	gate();

	int fd = poked(create("here/file"), 121);

	CHECK(mount("here", "there", NULL, MS_MOVE, NULL) == 0);
	poked(fd, 122);
}

const struct scenario path_scenarios[] = {
	{ "deleted-files", deleted_files },
	{ "reused-inode", reused_inode },
	{ "moved-mount", moved_mount },
	{ 0 },
};
