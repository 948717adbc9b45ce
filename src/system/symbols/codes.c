#include "system/symbols/codes.h"

#include <search.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define MOST_BYTES (12 << 20) /* under one salt */
#define SLOT (READER_SLOTS - 1)

struct code {
	uint64_t key;
	size_t size;
	char record[];
};

static int compare_keys(const void *a, const void *b)
{
	return COMPARE(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* Stacks with the old keys may still be on their way, so their code is kept for one more turn. */
static void change_salt(struct codes *self)
{
	tdestroy(self->trees[1], free);
	self->trees[1] = self->trees[0];
	self->trees[0] = NULL;
	self->bytes = 0;
	self->salt++;
}

void codes_add(struct codes *codes, const void *record, size_t size)
{
	struct code_head head;

	if (size < sizeof(head) || size > MAX_CODE_BYTES)
		return;
	memcpy(&head, record, sizeof(head));
	if (tfind(&head.key, &codes->trees[0], compare_keys))
		return;
	if (codes->bytes > MOST_BYTES)
		change_salt(codes);

	struct code *code = xcalloc(1, sizeof(*code) + size);

	*code = (struct code){ head.key, size };
	memcpy(code->record, record, size);
	tsearch(code, &codes->trees[0], compare_keys);
	codes->bytes += size;
}

const struct frame_answer *codes_frame(struct codes *codes, const struct interpreted_frame *frame)
{
	uint64_t key = frame->code + frame->position;

	if (!codes->file.serial)
		codes->file = answers_new_file(codes->answers, SLOT);

	const struct frame_answer *known = answers_recall(codes->answers, &codes->file, key);

	if (known)
		return known;

	struct code **found = tfind(&frame->code, &codes->trees[0], compare_keys)
				      ?: tfind(&frame->code, &codes->trees[1], compare_keys);
	AUTO_CLOSE int fd = found ? memfd_create("code", MFD_CLOEXEC) : -1;

	if (fd < 0 || write(fd, (*found)->record, (*found)->size) < 0)
		return NULL;
	/* The key tells this question from another that is still unanswered. */
	return answers_learn(codes->answers, &codes->file, "an interpreter's code", key,
			     (struct question){ ASK_CODE, .address = frame->position, .size = key },
			     fd);
}

void codes_free(struct codes *codes)
{
	for (size_t i = 0; i < ARRAY_SIZE(codes->trees); i++)
		tdestroy(codes->trees[i], free);
}
