#include "system/symbols/generators.h"

#include "base/clock.h"
#include "system/target/live_thread.h"

#define MAX_GENERATORS 64
#define FIRST_SLOT (READER_SLOTS - 1 - MAX_GENERATORS)
#define PATH "a runtime's memory"

/* Code is freed and its place is used again, so an answer holds only for so long. */
#define NAMED_LIFE_NS (5 * NS_PER_S)
#define UNNAMED_LIFE_NS (250 * NS_PER_MS)

struct generator {
	pid_t pid;
	uint64_t start_ns;
	enum runtime_id runtime;
	int memory_fd; /* -1 unless the runtime can be asked */
	struct read_file file;
	uint64_t used_ns;
	uint64_t named_ns;   /* when its answers with a name last expired */
	uint64_t unnamed_ns; /* and the others */
};

static struct generator *known_generator(struct generators *self, const struct user_stack *stack)
{
	uint64_t start_ns =
		mappings_program_start_ns(self->files->mappings, stack->pid, stack->time_ns);

	vec_each(generator, &self->list)
		if (generator->pid == stack->pid && generator->start_ns == start_ns)
			return generator;
	return NULL;
}

bool generators_know(struct generators *generators, const struct user_stack *stack)
{
	return generators->list.len && known_generator(generators, stack);
}

/* When all places are taken, the one that has gone unused for longest gives up its own. */
static struct generator *free_place(struct generators *self)
{
	struct generator *oldest = self->list.at;

	if (self->list.len < MAX_GENERATORS)
		return vec_push(&self->list);
	vec_each(generator, &self->list)
		if (generator->used_ns < oldest->used_ns)
			oldest = generator;
	release_fd(&oldest->memory_fd);
	return oldest;
}

static const struct mapping *
runtime_mapping(struct generators *self, const struct user_stack *stack, enum runtime_id runtime)
{
	const struct runtime_facts *facts = runtime_facts(runtime);

	return facts && facts->files ? mapping_named(self->files->mappings, stack->pid,
						     facts->files, stack->time_ns)
				     : NULL;
}

/* The descriptor stays with the program that ran when it was opened, so that must be the stack's.
 */
static int open_memory(struct generators *self, const struct user_stack *stack)
{
	int fd = thread_open_memory(live_thread_of(stack->pid));

	if (mappings_program_end_ns(self->files->mappings, stack->pid, stack->time_ns) !=
	    UINT64_MAX)
		release_fd(&fd);
	return fd;
}

static struct generator *generator_of(struct generators *self, const struct user_stack *stack)
{
	struct generator *generator = known_generator(self, stack);

	if (!generator) {
		enum runtime_id runtime = RUNTIME_COUNT - 1;

		while (runtime && !runtime_mapping(self, stack, runtime))
			runtime--;
		generator = free_place(self);
		*generator = (struct generator){
			stack->pid,
			mappings_program_start_ns(self->files->mappings, stack->pid,
						  stack->time_ns),
			runtime,
			runtime ? open_memory(self, stack) : -1,
			answers_new_file(self->files->answers,
					 FIRST_SLOT + (uint32_t)(generator - self->list.at)),
			.named_ns = monotonic_ns(),
		};
	}
	generator->used_ns = stack->time_ns;
	return generator;
}

enum runtime_id generators_runtime(struct generators *generators, const struct user_stack *stack)
{
	return generator_of(generators, stack)->runtime;
}

/* Returns whether the reader that runs now knows the process. */
static bool introduce(struct generators *self, struct generator *generator,
		      const struct user_stack *stack)
{
	struct answers *answers = self->files->answers;

	if (answers_hold(answers, &generator->file))
		return true;

	const struct mapping *found = runtime_mapping(self, stack, generator->runtime);

	if (!found)
		return false;

	struct mapping mapping = *found;
	int fds[] = { generator->memory_fd, mapped_descriptor(self->files, stack->pid, &mapping) };
	struct question question = { ASK_RUNTIME, .runtime = generator->runtime,
				     .address = mapping.start, .size = mapping.offset };
	enum reply reply = fds[1] < 0 ? REPLY_UNKNOWN
				      : answers_ask(answers, &generator->file, PATH, question, fds,
						    ARRAY_SIZE(fds));

	if (reply == REPLY_KNOWN)
		generator->file.life = answers->reader.life + 1;
	else if (reply != REPLY_LATE)
		release_fd(&generator->memory_fd);
	return reply == REPLY_KNOWN;
}

const struct frame_answer *generators_ask(struct generators *generators,
					  const struct user_stack *stack, struct question question,
					  uint64_t key)
{
	struct generator *generator = generator_of(generators, stack);
	struct answers *answers = generators->files->answers;

	key = key * QUESTION_KINDS + question.kind;

	const struct frame_answer *known = answers_recall(answers, &generator->file, key);

	if (known || generator->memory_fd < 0 || !introduce(generators, generator, stack))
		return known;
	return answers_learn(answers, &generator->file, PATH, key, question, generator->memory_fd);
}

/* What is known of a process that has ended is all that will be, so that stays. */
void generators_tick(struct generators *generators)
{
	struct answers *answers = generators->files->answers;
	uint64_t now_ns = monotonic_ns();

	vec_each(generator, &generators->list) {
		if (generator->memory_fd < 0 || now_ns < generator->unnamed_ns + UNNAMED_LIFE_NS)
			continue;
		if (mappings_program_end_ns(generators->files->mappings, generator->pid,
					    generator->used_ns) != UINT64_MAX) {
			release_fd(&generator->memory_fd);
			continue;
		}
		generator->file.version = ++answers->serials;
		generator->unnamed_ns = now_ns;
		if (now_ns >= generator->named_ns + NAMED_LIFE_NS) {
			generator->file.named_version = generator->file.version;
			generator->named_ns = now_ns;
		}
	}
}

void generators_free(struct generators *generators)
{
	vec_each(generator, &generators->list)
		release_fd(&generator->memory_fd);
	vec_free(&generators->list);
}
