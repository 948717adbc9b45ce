#include "system/symbols/debug_file.h"

#include <elfutils/libdwelf.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "base/memory.h"
#include "system/symbols/root.h"

#define DEBUG_FOLDER "/usr/lib/debug"
#define MAX_ID_BYTES 64
#define MAX_CHECKSUM_BYTES (1 << 30)

struct search {
	struct elf_file *program;
	const char *path;
	const unsigned char *id;
	ssize_t id_bytes; /* 0 or less if there is none */
	const char *link; /* NULL if there is none */
	GElf_Word checksum;
};

static bool has_checksum(const struct elf_file *file, GElf_Word wanted)
{
	unsigned char piece[1 << 16];
	struct stat facts;
	uLong sum = 0;

	if (fstat(file->fd, &facts) || facts.st_size > MAX_CHECKSUM_BYTES ||
	    !allowance_take(&file->allowance->read_bytes, facts.st_size))
		return false;
	for (off_t at = 0, length; at < facts.st_size; at += length) {
		length = pread(file->fd, piece, sizeof(piece), at);
		if (length <= 0)
			return false;
		sum = crc32(sum, piece, (uInt)length);
	}
	return sum == wanted;
}

static bool belongs(const struct search *search, const struct elf_file *file)
{
	const void *id;

	if (search->id_bytes <= 0)
		return has_checksum(file, search->checksum);
	return dwelf_elf_gnu_build_id(file->elf, &id) == search->id_bytes &&
	       !memcmp(id, search->id, search->id_bytes);
}

static bool same_file(int a, int b)
{
	struct stat first, second;

	return !fstat(a, &first) && !fstat(b, &second) && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

/* Takes over `path`. A debug link may have the program's own name, so that can turn up too. */
static struct elf_file *try_path(const struct search *search, int root, enum links links,
				 char *path)
{
	struct elf_file *file = elf_file_open(root_open(root, path, links, MAX_ELF_FILE_BYTES),
					      search->program->allowance);

	free(path);
	if (file && !same_file(file->fd, search->program->fd) && belongs(search, file))
		return file;
	elf_file_close(file);
	return NULL;
}

static struct elf_file *by_id(const struct search *search, int root)
{
	char hex[2 * MAX_ID_BYTES + 1];

	if (search->id_bytes < 2 || search->id_bytes > MAX_ID_BYTES)
		return NULL;
	for (ssize_t i = 0; i < search->id_bytes; i++)
		snprintf(hex + 2 * i, 3, "%02x", search->id[i]);
	return try_path(search, root, LINKS_WITHIN_ROOT,
			xasprintf(DEBUG_FOLDER "/.build-id/%.2s/%s.debug", hex, hex + 2));
}

/*
 * The target chose the path. Under another's root it leads to the target's own folder only if the
 * program is there, and a link in that folder would not mean what it means to the target.
 */
static struct elf_file *beside(const struct search *search, int root, bool own_root,
			       const char *folder)
{
	enum links links = own_root ? LINKS_WITHIN_ROOT : LINKS_NONE;
	AUTO_CLOSE int there =
		own_root ? -1 : root_open(root, search->path, links, MAX_ELF_FILE_BYTES);

	if (!own_root && !same_file(there, search->program->fd))
		return NULL;
	return try_path(search, root, links, xasprintf("%s/%s", folder, search->link))
		       ?: try_path(search, root, links,
				   xasprintf("%s/.debug/%s", folder, search->link));
}

static struct elf_file *under_root(const struct search *search, int root, bool own_root)
{
	const char *slash = strrchr(search->path, '/');
	struct elf_file *file = by_id(search, root);

	if (file || !slash || !search->link)
		return file;

	AUTO_FREE char *folder = xasprintf("%.*s", (int)(slash - search->path), search->path);

	file = beside(search, root, own_root, folder);
	/* For /usr/bin/ls, that is in usr/bin, in bin, and in the debug folder itself. */
	for (const char *rest = folder; !file; rest = strchrnul(rest + 1, '/')) {
		file = try_path(search, root, LINKS_WITHIN_ROOT,
				xasprintf(DEBUG_FOLDER "%s/%s", rest, search->link));
		if (!*rest)
			break;
	}
	return file;
}

struct elf_file *debug_file_find(struct elf_file *program, const struct origin *origin)
{
	struct search search = { program, origin->path };
	AUTO_CLOSE int our_root = root_of_tool();
	AUTO_FREE char *usual_link = xasprintf("%s.debug", basename(origin->path));
	const void *id = NULL;

	search.id_bytes = dwelf_elf_gnu_build_id(program->elf, &id);
	search.id = id;
	search.link = dwelf_elf_gnu_debuglink(program->elf, &search.checksum);
	if (!search.link && search.id_bytes > 0)
		search.link = usual_link;
	if (search.link && strchr(search.link, '/'))
		search.link = NULL;
	return under_root(&search, origin->root, origin->own_root)
		       ?: under_root(&search, our_root, false);
}
