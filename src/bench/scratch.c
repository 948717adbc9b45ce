#include "bench/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/host/facts.h"

int scratch_enter(struct scratch *scratch, struct error *err)
{
	const char *folder = host_scratch_folder();
	AUTO_FREE char *path = xasprintf("%s/syscall-split-XXXXXX", folder);
	sigset_t stops;

	*scratch = (struct scratch){ .previous = open(".", O_PATH | O_CLOEXEC),
				     .on_disk = host_is_on_disk(folder) };
	sigemptyset(&stops);
	sigaddset(&stops, SIGINT);
	sigaddset(&stops, SIGTERM);
	sigaddset(&stops, SIGHUP);
	sigprocmask(SIG_BLOCK, &stops, &scratch->mask);
	if (!mkdtemp(path))
		return fail_errno(err, -errno,
				  "cannot make a folder in %s (TMPDIR chooses another)", folder);
	scratch->path = xstrdup(path);
	return chdir(path) ? fail_errno(err, -errno, "cannot enter %s", path) : 0;
}

static int remove_entry(const char *path, const struct stat *facts UNUSED, int type UNUSED,
			struct FTW *place UNUSED)
{
	return remove(path);
}

void scratch_leave(struct scratch *scratch)
{
	(void)!fchdir(scratch->previous);
	release_fd(&scratch->previous);
	if (scratch->path)
		nftw(scratch->path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
	free(scratch->path);
	sigprocmask(SIG_SETMASK, &scratch->mask, NULL);
}
