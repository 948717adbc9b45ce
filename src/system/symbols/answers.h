/* The files that the reader has been given, and what it has said of their addresses. */
#pragma once

#include "base/text.h"
#include "system/symbols/reader.h"

/* A program or a perf map, as the reader knows it. All zeros is none. */
struct read_file {
	uint64_t serial;
	uint32_t slot;
	unsigned int life;	/* 1 more than that of the reader which holds it, or 0 */
	uint64_t named_version; /* answers with a name hold while this stays the same */
	uint64_t version;	/* and the others while this does */
};

struct frame_answer {
	char *name; /* NULL if there is none */
	struct frame_facts facts;
};

/* All zeros is an empty one. */
struct answers {
	struct reader reader;
	uint64_t serials;
	void *tree; /* for tsearch() */
	size_t bytes;
	text_list failed_paths; /* of files that the reader did not survive; its owner adds them */
};

/* A file that the reader has not seen. It replaces whichever had the slot. */
struct read_file answers_new_file(struct answers *answers, uint32_t slot);

/* Whether the reader that runs now has read the file. */
static inline bool answers_hold(const struct answers *answers, const struct read_file *file)
{
	return file->life == answers->reader.life + 1;
}

/* Asks a question about a file, which is called `path` if it proves fatal. */
enum reply answers_ask(struct answers *answers, const struct read_file *file, const char *path,
		       struct question question, const int *fds, size_t count);

/* What is at an address, or NULL if that is not known now. It holds until the next call. */
const struct frame_answer *answers_frame(struct answers *answers, const struct read_file *file,
					 const char *path, uint64_t address, bool with_rule);

/* What a runtime has said under this key, or NULL. It holds as that does. */
const struct frame_answer *answers_recall(struct answers *answers, const struct read_file *file,
					  uint64_t key);

/* Asks a question that gives `frame` and comes with one descriptor, and keeps the answer. */
const struct frame_answer *answers_learn(struct answers *answers, const struct read_file *file,
					 const char *path, uint64_t key, struct question question,
					 int fd);

/* Reads a thread's memory through the reader, since a fault there can hang. Returns how much. */
size_t answers_read_memory(struct answers *answers, pid_t tid, uint64_t address, void *to,
			   size_t size);

void answers_free(struct answers *answers);
