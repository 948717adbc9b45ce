/* What has been sent of interpreted functions, from which the reader names their frames. */
#pragma once

#include "system/symbols/answers.h"

/* Its owner sets the first, and zeroes the rest. */
struct codes {
	struct answers *answers;
	struct read_file file;
	void *trees[2]; /* for tsearch(): those sent under the present salt, and under the one
			   before */
	size_t bytes;	/* of the first */
	uint32_t salt; /* that the programs should put into keys; it changes when there are too many
			*/
};

/* Keeps a SENT_CODE. It may hold anything. */
void codes_add(struct codes *codes, const void *record, size_t size);

/* As answers_frame(). A frame without a name is not to be shown. */
const struct frame_answer *codes_frame(struct codes *codes, const struct interpreted_frame *frame);

void codes_free(struct codes *codes);
