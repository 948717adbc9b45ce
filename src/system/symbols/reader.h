/* Running the reader, and asking it questions. src/system/reader/shared.h describes it. */
#pragma once

#include <sys/types.h>

#include "base/memory.h"
#include "system/reader/shared.h"

/* All zeros is one that has not started. */
struct reader {
	uint64_t until_ns; /* its owner sets this: how long a question may wait for its answer */
	bool was_late;	   /* one has not been answered by then; its owner clears this */
	unsigned int life; /* counts the processes that have ended, and lost what they had read */

	pid_t pid; /* 0 while none runs */
	int socket;
	struct question asked;
	uint64_t asked_ns;	     /* 0 once that has been answered */
	VEC(uint64_t) fatal_serials; /* of the files over which a process died or was killed */
	struct answer answer;
	size_t answer_size;
};

enum reply {
	REPLY_KNOWN, /* see `answer`, which holds until the next question */
	REPLY_UNKNOWN,
	REPLY_LATE,   /* ask again */
	REPLY_FAILED, /* the reader did not survive a question about this file */
};

/* Starts it ahead of the first question. */
void reader_start(struct reader *reader);

/* The descriptors stay the caller's. */
enum reply reader_ask(struct reader *reader, struct question question, const int *fds,
		      size_t count);

/* Kills a reader that is overdue. Call it several times a second. */
void reader_check(struct reader *reader);

void reader_close(struct reader *reader);
