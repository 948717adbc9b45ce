#include "system/host/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

#include "base/memory.h"

/* The limit belongs to the process, and so does the memory of it. */
static struct rlimit inherited;

void descriptors_raise_limit(void)
{
	if (!getrlimit(RLIMIT_NOFILE, &inherited))
		setrlimit(RLIMIT_NOFILE,
			  &(struct rlimit){ inherited.rlim_max, inherited.rlim_max });
}

void descriptors_restore_limit(void)
{
	if (inherited.rlim_max)
		setrlimit(RLIMIT_NOFILE, &inherited);
}

int descriptors_require(size_t count, struct error *err)
{
	AUTO_FREE int *fds = xcalloc(count, sizeof(*fds));
	struct rlimit limit = { 0 };
	size_t opened = 0;

	while (opened < count && (fds[opened] = open("/", O_PATH | O_CLOEXEC)) >= 0)
		opened++;

	int code = opened < count ? -errno : 0;

	while (opened)
		release_fd(&fds[--opened]);
	if (code != -EMFILE)
		return code ? fail_errno(err, code, "cannot open more files") : 0;
	getrlimit(RLIMIT_NOFILE, &limit);
	return fail(err, code, "the limit of %llu open files is too low: raise it with ulimit -n",
		    (unsigned long long)limit.rlim_cur);
}
