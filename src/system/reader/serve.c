/* The reader's side of the socket. */
#include <stddef.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/text.h"
#include "system/reader/binary.h"
#include "system/host/helper.h"
#include "system/reader/confine.h"
#include "system/reader/jit.h"
#include "system/reader/runtimes/questions.h"
#include "system/reader/shared.h"
#include "system/reader/variables.h"

#define TICK_NS (50 * NS_PER_MS) /* at which the allowances come back */
#define NOTHING_KNOWN offsetof(struct answer, identity)

struct slot {
	uint64_t serial;
	struct binary *binary;
	struct runtime_process process;
};

struct reader {
	struct allowance allowance;
	uint64_t renewed_ns;
	struct jit_maps jit; /* by slot */
	struct slot slots[READER_SLOTS];

	struct question question;
	int fds[1 + MAX_DEBUG_FILES]; /* -1 where none came, or it has been taken over */
	struct answer answer;
};

static bool receive(struct reader *self)
{
	return helper_receive(&self->question, sizeof(self->question), self->fds,
			      ARRAY_SIZE(self->fds)) &&
	       self->question.slot < READER_SLOTS;
}

static void renew_allowances(struct reader *self)
{
	for (uint64_t now_ns = monotonic_ns(); self->renewed_ns + TICK_NS <= now_ns;
	     self->renewed_ns += TICK_NS) {
		allowance_renew(&self->allowance);
		jit_maps_tick(&self->jit);
	}
}

/* The slot of the question's file. */
static struct slot *claim_slot(struct reader *self)
{
	struct slot *slot = &self->slots[self->question.slot];

	if (slot->serial != self->question.serial) {
		binary_close(slot->binary);
		runtime_process_close(&slot->process);
		jit_maps_forget(&self->jit, self->question.slot);
		*slot = (struct slot){ self->question.serial };
	}
	return slot;
}

/* Each handler returns the size of the answer. */
static size_t identify(struct reader *self)
{
	return binary_identify(take_fd(&self->fds[0]), &self->allowance, &self->answer.identity)
		       ? NOTHING_KNOWN + sizeof(struct identity)
		       : 0;
}

static size_t read_program(struct reader *self)
{
	struct slot *slot = claim_slot(self);

	confine_memory(true);
	if (!slot->binary)
		slot->binary = binary_open(self->fds, ARRAY_SIZE(self->fds), &self->allowance);
	confine_memory(false);
	return slot->binary ? NOTHING_KNOWN : 0;
}

static size_t read_perf_map(struct reader *self)
{
	AUTO_FCLOSE FILE *file = fdopen(take_fd(&self->fds[0]), "r");

	claim_slot(self);
	confine_memory(true);
	self->answer.growth = jit_maps_read(&self->jit, self->question.slot, file);
	confine_memory(false);
	return NOTHING_KNOWN + sizeof(self->answer.growth);
}

/* Static programs hold their platform's functions, and the files that those came from do not show.
 */
static struct frame_facts facts_by_name(const char *name)
{
	const char *const *platform =
		NAMES("_*", "syscall", "std::*", "core::*", "<std::*", "<core::*", "runtime.*",
		      "syscall.*", "internal/*", "os.*", "net.*", "net/*", "io.*", "bufio.*",
		      "fmt.*", "time.*", "sync.*");

	return (struct frame_facts){
		.loop_of = runtime_of_loop(name),
		.is_platform = names_match(platform, name),
		.is_root = names_match(NAMES("runtime.goexit*", "runtime.mstart",
					     "runtime.mstart.abi0", "runtime.rt0_go*",
					     "runtime.mcall"),
				       name),
	};
}

static size_t describe_frame(struct reader *self)
{
	struct binary *binary = claim_slot(self)->binary;
	uint64_t address = self->question.address;
	const char *name = binary ? binary_function(binary, address)
				  : jit_function(&self->jit, self->question.slot, address);

	self->answer.frame.facts = facts_by_name(name ?: "");
	if (binary && self->question.kind == ASK_FRAME)
		self->answer.frame.facts.rule = binary_rule(binary, address);
	snprintf(self->answer.frame.name, MAX_NAME_BYTES, "%s", name ?: "");
	return offsetof(struct answer, frame.name) + strlen(self->answer.frame.name);
}

static size_t name_variable(struct reader *self)
{
	char *name = self->answer.frame.name;

	confine_memory(true);

	bool found = variable_name(take_fd(&self->fds[0]), self->question.address, &self->allowance,
				   name);

	confine_memory(false);
	return found ? offsetof(struct answer, frame.name) + strlen(name) : 0;
}

static size_t read_memory(struct reader *self)
{
	size_t size =
		self->question.size < MAX_MEMORY_BYTES ? self->question.size : MAX_MEMORY_BYTES;
	ssize_t got = pread(self->fds[0], self->answer.memory, size, (off_t)self->question.address);

	return got > 0 ? NOTHING_KNOWN + (size_t)got : 0;
}

static size_t open_runtime(struct reader *self)
{
	confine_memory(true);

	bool done = runtime_process_open(&claim_slot(self)->process, &self->question, self->fds,
					 &self->allowance);

	confine_memory(false);
	return done ? NOTHING_KNOWN : 0;
}

static size_t ask_runtime(struct reader *self)
{
	runtime_describe(&claim_slot(self)->process, &self->question, self->fds[0], &self->answer);
	return offsetof(struct answer, frame.name) + strlen(self->answer.frame.name);
}

static size_t walk_interpreted(struct reader *self)
{
	runtime_walk(&self->question, self->fds);
	return NOTHING_KNOWN;
}

int reader_serve(void)
{
	static size_t (*const handlers[QUESTION_KINDS])(struct reader *) = {
		[ASK_IDENTITY] = identify,	[ASK_PROGRAM] = read_program,
		[ASK_PERF_MAP] = read_perf_map, [ASK_NAME] = describe_frame,
		[ASK_FRAME] = describe_frame,	[ASK_MEMORY] = read_memory,
		[ASK_VARIABLE] = name_variable, [ASK_RUNTIME] = open_runtime,
		[ASK_GENERATED] = ask_runtime,	[ASK_SUBJECT] = ask_runtime,
		[ASK_THREAD] = ask_runtime,	[ASK_INTERPRETED] = walk_interpreted,
		[ASK_CODE] = ask_runtime,
	};
	static struct reader self;

	if (!confine())
		return EXIT_FAILURE;
	self.allowance = FULL_ALLOWANCE;
	self.renewed_ns = monotonic_ns();
	while (receive(&self) && self.question.kind < QUESTION_KINDS) {
		renew_allowances(&self);

		size_t size = handlers[self.question.kind](&self);

		for (size_t i = 0; i < ARRAY_SIZE(self.fds); i++)
			release_fd(&self.fds[i]);
		self.answer.is_known = size > 0;
		send(STDIN_FILENO, &self.answer, size ?: NOTHING_KNOWN, 0);
	}
	return EXIT_SUCCESS;
}
