#include "capture/roots/names.h"

#include <sys/stat.h>

#include "base/clock.h"
#include "capture/rows/labels.h"
#include "system/symbols/root.h"

/* The rings fill meanwhile, so all questions together get little time. */
#define MOST_LOCKS 32
#define LONGEST_QUESTION_NS (50 * NS_PER_MS)
#define MOST_ASKED_NS (250 * NS_PER_MS)

void wait_names_add_file(struct wait_names *names, const struct root_file *file)
{
	struct known_file *known = &names->files[file->id / 2 % KNOWN_FILES];
	struct group named = { 0 };

	if (known->id == file->id)
		return;
	describe_subject(&file->name.label, NULL, &named);
	free(known->path);
	*known = (struct known_file){ file->id, file->inode, xstrdup_or_null(named.path) };
	group_free(&named);
}

char *wait_names_path(const struct wait_names *names, uint64_t id)
{
	const struct known_file *known = &names->files[id / 2 % KNOWN_FILES];

	return known->id == id ? known->path : NULL;
}

/* In a container the path may be another file's, which the inode shows. The caller frees it. */
static char *ask_for_variable(const struct known_file *program, uint64_t offset)
{
	AUTO_CLOSE int root = root_of_tool();
	AUTO_CLOSE int fd = root_open(root, program->path, LINKS_NONE, MAX_ELF_FILE_BYTES);
	CLEANUP(reader_close) struct reader reader = { monotonic_ns() + LONGEST_QUESTION_NS };
	struct question question = { ASK_VARIABLE, .address = offset };
	size_t start = offsetof(struct answer, frame.name);
	struct stat facts;

	if (fd < 0 || fstat(fd, &facts) || facts.st_ino != program->inode ||
	    reader_ask(&reader, question, &fd, 1) != REPLY_KNOWN || reader.answer_size <= start)
		return NULL;

	AUTO_FREE char *name =
		xasprintf("%.*s", (int)(reader.answer_size - start), reader.answer.frame.name);

	return text_safe(name);
}

char *wait_names_lock(struct wait_names *names, uint64_t program, uint64_t offset)
{
	uint64_t began_ns = monotonic_ns();

	vec_each(lock, &names->locks)
		if (lock->program == program && lock->offset == offset)
			return lock->name;
	if (names->locks.len >= MOST_LOCKS || names->asked_ns > MOST_ASKED_NS ||
	    !wait_names_path(names, program))
		return NULL;

	char *name = ask_for_variable(&names->files[program / 2 % KNOWN_FILES], offset);

	*vec_push(&names->locks) = (struct known_lock){ program, offset, name };
	names->asked_ns += monotonic_ns() - began_ns;
	return name;
}

void wait_names_free(struct wait_names *names)
{
	for (int i = 0; i < KNOWN_FILES; i++)
		free(names->files[i].path);
	vec_each(lock, &names->locks)
		free(lock->name);
	vec_free(&names->locks);
}
