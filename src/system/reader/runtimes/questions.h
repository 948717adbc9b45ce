/* The reader's answers to the questions about runtimes. */
#pragma once

#include "system/reader/allowance.h"
#include "system/reader/runtimes/runtime.h"

/* A process that generates code. All zeros is none. */
struct runtime_process {
	const struct runtime *runtime;
	void *state;
};

/* For ASK_RUNTIME. It takes over the second descriptor. Returns whether the process can be read. */
bool runtime_process_open(struct runtime_process *process, const struct question *question,
			  int *fds, struct allowance *allowance);
void runtime_process_close(struct runtime_process *process);

/* For the questions that give `frame`. */
void runtime_describe(const struct runtime_process *process, const struct question *question,
		      int fd, struct answer *answer);

/* For ASK_INTERPRETED. It takes over the second descriptor. */
void runtime_walk(const struct question *question, int *fds);
