#include "system/symbols/debug_file.h"

#include <string.h>
#include <sys/stat.h>

#include "base/memory.h"
#include "system/symbols/root.h"

#define DEBUG_FOLDER "/usr/lib/debug"

struct search {
	const struct identity *identity;
	const struct origin *origin;
	const char *link; /* NULL if there is none */
	int *fds;
	size_t count;
};

static bool same_file(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Takes over `path`. A debug link may have the program's own name, so that can turn up too. */
static void try_path(struct search *search, int root, enum links links, char *path)
{
	int fd = root_open(root, path, links, MAX_ELF_FILE_BYTES);
	bool is_new = fd >= 0 && !same_file(fd, search->origin->fd);

	free(path);
	for (size_t i = 0; is_new && i < search->count; i++)
		is_new = !same_file(fd, search->fds[i]);
	if (is_new && search->count < MAX_DEBUG_FILES)
		search->fds[search->count++] = fd;
	else
		release_fd(&fd);
}

static void by_id(struct search *search, int root)
{
	const struct identity *identity = search->identity;
	char hex[2 * MAX_ID_BYTES + 1];

	if (identity->id_bytes < 2 || identity->id_bytes > MAX_ID_BYTES)
		return;
	for (size_t i = 0; i < identity->id_bytes; i++)
		snprintf(hex + 2 * i, 3, "%02x", identity->id[i]);
	try_path(search, root, LINKS_WITHIN_ROOT,
		 xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2));
}

/*
 * The target chose the path. Under another's root it leads to the target's own folder only if the
 * program is there, and a link in that folder would not mean what it means to the target.
 */
static void beside(struct search *search, int root, bool own_root, const char *folder)
{
	enum links links = own_root ? LINKS_WITHIN_ROOT : LINKS_NONE;
	AUTO_CLOSE int there =
		own_root ? -1 : root_open(root, search->origin->path, links, MAX_ELF_FILE_BYTES);

	if (!own_root && !same_file(there, search->origin->fd))
		return;
	try_path(search, root, links, xasprintf("%s/%s", folder, search->link));
	try_path(search, root, links, xasprintf("%s/.debug/%s", folder, search->link));
}

static void under_root(struct search *search, int root, bool own_root)
{
	const char *path = search->origin->path, *slash = strrchr(path, '/');

	by_id(search, root);
	if (!slash || !search->link)
		return;

	AUTO_FREE char *folder = xasprintf("%.*s", (int)(slash - path), path);

	beside(search, root, own_root, folder);
	/* For /usr/bin/ls, that is in usr/bin, in bin, and in the debug folder itself. */
	for (const char *rest = folder;; rest = strchrnul(rest + 1, '/')) {
		try_path(search, root, LINKS_WITHIN_ROOT,
			 xasprintf(DEBUG_FOLDER "%s/%s", rest, search->link));
		if (!*rest)
			break;
	}
}

size_t debug_files_open(const struct identity *identity, const struct origin *origin,
			int fds[MAX_DEBUG_FILES])
{
	AUTO_FREE char *link =
		*identity->link || !identity->id_bytes
			? xasprintf("%.*s", (int)sizeof(identity->link), identity->link)
			: xasprintf("%s.debug", basename(origin->path));
	struct search search = { identity, origin, *link && !strchr(link, '/') ? link : NULL };
	AUTO_CLOSE int our_root = root_of_tool();

	search.fds = fds;
	if (!identity->wants_debug_file)
		return 0;
	under_root(&search, origin->root, origin->own_root);
	under_root(&search, our_root, false);
	return search.count;
}
