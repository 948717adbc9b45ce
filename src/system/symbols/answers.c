#include "system/symbols/answers.h"

#include <search.h>
#include <string.h>

#include "system/target/live_thread.h"

#define MOST_BYTES (32 << 20) /* of all answers; then they are dropped, and asked for again */
#define NODE_BYTES 64	      /* what the tree and malloc() add to one */
#define MOST_FAILED_PATHS 8

struct known {
	uint64_t named_version;
	uint64_t address;
	uint64_t version;
	bool has_rule;
	struct frame_answer frame;
};

static int compare_known(const void *left, const void *right)
{
	const struct known *a = left, *b = right;

	return COMPARE(a->address, b->address) ?: COMPARE(a->named_version, b->named_version);
}

static void entry_free(void *entry)
{
	free(((struct known *)entry)->frame.name);
	free(entry);
}

static void drop_all(struct answers *self)
{
	tdestroy(self->tree, entry_free);
	self->tree = NULL;
	self->bytes = 0;
}

struct read_file answers_new_file(struct answers *answers, uint32_t slot)
{
	uint64_t serial = ++answers->serials;

	return (struct read_file){ serial, slot, 0, serial, serial };
}

enum reply answers_ask(struct answers *answers, const struct read_file *file, const char *path,
		       struct question question, const int *fds, size_t count)
{
	question.serial = file->serial;
	question.slot = (uint16_t)file->slot;

	enum reply reply = reader_ask(&answers->reader, question, fds, count);

	if (reply == REPLY_FAILED && answers->failed_paths.len < MOST_FAILED_PATHS)
		text_list_add_once(&answers->failed_paths, xstrdup(path));
	return reply;
}

static struct known *keep_answer(struct answers *self, struct known entry)
{
	const struct reader *reader = &self->reader;
	size_t length = reader->answer_size - offsetof(struct answer, frame.name);

	if (length >= MAX_NAME_BYTES)
		return NULL;
	entry.frame.facts = reader->answer.frame.facts;
	entry.frame.name =
		length ? xasprintf("%.*s", (int)length, reader->answer.frame.name) : NULL;
	if (self->bytes > MOST_BYTES)
		drop_all(self);
	self->bytes += sizeof(entry) + length + NODE_BYTES;

	struct known *copy = xmemdup(&entry, sizeof(entry));
	struct known **place = tsearch(copy, &self->tree, compare_known);

	if (*place != copy) {
		entry_free(*place);
		*place = copy;
	}
	return copy;
}

static const struct known *recall(struct answers *self, const struct read_file *file, uint64_t key)
{
	struct known **found =
		tfind(&(struct known){ file->named_version, key }, &self->tree, compare_known);

	return found && ((*found)->frame.name || (*found)->version == file->version) ? *found
										     : NULL;
}

const struct frame_answer *answers_recall(struct answers *answers, const struct read_file *file,
					  uint64_t key)
{
	const struct known *known = recall(answers, file, key);

	return known ? &known->frame : NULL;
}

const struct frame_answer *answers_learn(struct answers *answers, const struct read_file *file,
					 const char *path, uint64_t key, struct question question,
					 int fd)
{
	if (answers_ask(answers, file, path, question, &fd, fd >= 0) != REPLY_KNOWN)
		return NULL;

	struct known *entry =
		keep_answer(answers, (struct known){ file->named_version, key, file->version,
						     question.kind != ASK_NAME });

	return entry ? &entry->frame : NULL;
}

const struct frame_answer *answers_frame(struct answers *answers, const struct read_file *file,
					 const char *path, uint64_t address, bool with_rule)
{
	const struct known *known = recall(answers, file, address);
	struct question question = { with_rule ? ASK_FRAME : ASK_NAME, .address = address };

	if (known && known->has_rule >= with_rule)
		return &known->frame;
	return answers_hold(answers, file)
		       ? answers_learn(answers, file, path, address, question, -1)
		       : NULL;
}

size_t answers_read_memory(struct answers *answers, pid_t tid, uint64_t address, void *to,
			   size_t size)
{
	struct reader *reader = &answers->reader;
	struct question question = { ASK_MEMORY, .serial = ++answers->serials, address, size };
	AUTO_CLOSE int fd = thread_open_memory(tid);

	if (fd < 0 || reader_ask(reader, question, &fd, 1) != REPLY_KNOWN)
		return 0;

	size_t got = reader->answer_size - offsetof(struct answer, memory);

	size = got < size ? got : size;
	memcpy(to, reader->answer.memory, size);
	return size;
}

void answers_free(struct answers *answers)
{
	reader_close(&answers->reader);
	drop_all(answers);
	text_list_free(&answers->failed_paths);
}
