#include "system/symbols/reader.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "system/host/helper.h"

/* After so long over one question, it is killed. Both leave room for a busy machine. */
#define FILE_LIMIT_NS (30 * NS_PER_S)
#define LIMIT_NS (5 * NS_PER_S)

_Static_assert(1 + MAX_DEBUG_FILES <= HELPER_MOST_FDS, "a question's files fit into a message");

void reader_start(struct reader *reader)
{
	pid_t pid = reader->pid ?: helper_start(READER_ARGUMENT, &reader->socket);

	reader->pid = pid < 0 ? 0 : pid;
}

static void stop(struct reader *self)
{
	if (!self->pid)
		return;
	helper_stop(self->pid, &self->socket);
	self->pid = 0;
	self->asked_ns = 0;
	self->life++;
}

/* Waits for the answer to the question that is out. */
static enum reply await_answer(struct reader *self, uint64_t until_ns)
{
	bool reads_file = self->asked.kind == ASK_PROGRAM || self->asked.kind == ASK_PERF_MAP;
	uint64_t limit_ns = self->asked_ns + (reads_file ? FILE_LIMIT_NS : LIMIT_NS);
	uint64_t end_ns = until_ns < limit_ns ? until_ns : limit_ns, now_ns = monotonic_ns();
	uint64_t left_ns = end_ns > now_ns ? end_ns - now_ns : 0;

	ppoll(&(struct pollfd){ self->socket, POLLIN }, 1,
	      &(struct timespec){ left_ns / NS_PER_S, left_ns % NS_PER_S }, NULL);

	ssize_t size = recv(self->socket, &self->answer, sizeof(self->answer), MSG_DONTWAIT);

	if (size >= (ssize_t)sizeof(self->answer.is_known)) {
		self->asked_ns = 0;
		self->answer_size = (size_t)size;
		return self->answer.is_known ? REPLY_KNOWN : REPLY_UNKNOWN;
	}
	if (size < 0 && errno == EAGAIN && monotonic_ns() < limit_ns)
		return REPLY_LATE;
	*vec_push(&self->fatal_serials) = self->asked.serial;
	stop(self);
	return REPLY_FAILED;
}

static bool was_fatal(const struct reader *self, uint64_t serial)
{
	vec_each(fatal, &self->fatal_serials)
		if (*fatal == serial)
			return true;
	return false;
}

static enum reply exchange(struct reader *self, struct question question, const int *fds,
			   size_t count)
{
	unsigned int life = self->life;

	if (was_fatal(self, question.serial))
		return REPLY_FAILED;
	if (self->asked_ns && !memcmp(&question, &self->asked, sizeof(question)))
		return await_answer(self, self->until_ns);
	/*
	 * The answer to another question is dropped. A new process has to be given the file first.
	 */
	if ((self->asked_ns && await_answer(self, self->until_ns) == REPLY_LATE) ||
	    self->life != life)
		return REPLY_LATE;
	reader_start(self);
	if (!self->pid)
		return REPLY_FAILED;
	self->asked = question;
	self->asked_ns = monotonic_ns();
	if (!helper_send(self->socket, &self->asked, sizeof(self->asked), fds, count))
		return await_answer(self, self->until_ns);
	/* It has died with no question out, so no file is to blame. */
	stop(self);
	return REPLY_LATE;
}

enum reply reader_ask(struct reader *reader, struct question question, const int *fds, size_t count)
{
	enum reply reply = exchange(reader, question, fds, count);

	reader->was_late |= reply == REPLY_LATE;
	return reply;
}

/* An answer that has come is left for whoever asks again. */
void reader_check(struct reader *reader)
{
	if (reader->asked_ns && !poll(&(struct pollfd){ reader->socket, POLLIN }, 1, 0))
		await_answer(reader, 0);
}

void reader_close(struct reader *reader)
{
	stop(reader);
	vec_free(&reader->fatal_serials);
}
