#include "system/symbols/names.h"

#include <string.h>

#include "system/symbols/weave.h"

#define UNNAMED_IN "[in "
#define UNKNOWN "[unknown]"

struct naming {
	const struct namer *namer;
	const struct user_stack *stack;
	struct named_stack named;
};

static void add_name(struct naming *self, const char *name, enum owner owner, bool is_native)
{
	*vec_push(&self->named.frames) = (struct named_frame){ text_safe(name), owner, is_native };
}

/* Adds a runtime's lines, which may hold anything. Returns whether it had any. */
static bool add_lines(struct naming *self, const struct frame_answer *answer)
{
	AUTO_FREE char *lines = xstrdup(answer && answer->name ? answer->name : "");
	char *rest = lines;

	for (const char *line; (line = strsep(&rest, "\n")) && *line && line[1];)
		add_name(self, line + 1,
			 (enum owner)((unsigned char)(*line - '0') % (OWNER_PROGRAM + 1)), false);
	return answer && answer->name;
}

static void add_generated(struct naming *self, const struct frame *frame)
{
	const struct unwinder *unwinder = self->namer->unwinder;
	const struct user_stack *stack = self->stack;
	struct question subject = { ASK_SUBJECT, .address = frame->subject };

	if (add_lines(self, frame->subject ? generators_ask(unwinder->generators, stack, subject,
							    frame->subject)
					   : frame_by_runtime(unwinder, stack, frame)))
		return;

	uint64_t start_ns =
		mappings_program_start_ns(unwinder->files->mappings, stack->pid, stack->time_ns);
	const char *name =
		perf_maps_function(self->namer->perf_maps, stack->pid, start_ns, frame->address);

	add_name(self, name ?: UNKNOWN, name ? OWNER_PROGRAM : OWNER_PLATFORM, !name);
	if (!name && unwinder->choice == UNWIND_AUTO)
		self->named.is_unread[generators_runtime(unwinder->generators, stack)] = true;
}

static enum owner owner_of_file(const char *path)
{
	const char *name = basename(path);

	if (!strstr(name, ".so"))
		return *name == '[' ? OWNER_PLATFORM : OWNER_PROGRAM;
	return names_match(NAMES("libc[.-]*", "ld-*", "libpthread*", "libstdc++*", "libgcc_s*"),
			   name)
		       ? OWNER_PLATFORM
		       : OWNER_LIBRARY;
}

/* A run of frames without names says no more than one does. */
static void add_unnamed(struct naming *self, const struct mapping *mapping)
{
	AUTO_FREE char *name = mapping->inode ? xasprintf(UNNAMED_IN "%s]", basename(mapping->path))
					      : xstrdup(mapping->path);
	__auto_type frames = &self->named.frames;

	add_name(self, name, OWNER_PLATFORM, true);
	if (frames->len > 1 &&
	    !strcmp(frames->at[frames->len - 2].name, frames->at[frames->len - 1].name))
		free(frames->at[--frames->len].name);
}

static void add_native(struct naming *self, const struct frame *frame)
{
	if (frame->is_signal) {
		add_name(self, "[signal]", OWNER_PLATFORM, true);
		return;
	}
	if (frame_is_generated(frame)) {
		add_generated(self, frame);
		return;
	}

	const struct frame_answer *known =
		frame_in_file(self->namer->unwinder, self->stack, frame, false);

	if (!known || !known->name) {
		add_unnamed(self, &frame->mapping);
		return;
	}

	/* The function that holds the instruction is a wrapper, also in a static program. */
	bool is_wrapper = frame->in_call && !self->named.frames.len;

	add_name(self, known->name,
		 known->facts.is_platform || is_wrapper ? OWNER_PLATFORM
							: owner_of_file(frame->mapping.path),
		 true);
	if (runtime_facts(known->facts.loop_of) && !self->stack->interpreted_depth &&
	    self->stack->bytes && self->namer->unwinder->choice == UNWIND_AUTO)
		self->named.is_unread[known->facts.loop_of] = true;
}

static void add_interpreted(struct naming *self, const struct interpreted_frame *frame)
{
	const struct frame_answer *known = codes_frame(self->namer->codes, frame);

	if (!add_lines(self, known) && !known)
		add_name(self, UNKNOWN, OWNER_PLATFORM, true);
}

static void find_hosts(const struct naming *self, const struct frames *frames, size_t *hosts)
{
	bool is_loop[MAX_UNWOUND_FRAMES];

	for (size_t i = 0; i < frames->depth; i++) {
		const struct frame_answer *known =
			frame_in_file(self->namer->unwinder, self->stack, &frames->at[i], false);

		is_loop[i] = known && known->facts.loop_of;
	}
	weave(self->stack, frames, is_loop, hosts);
}

/* Inside an interpreted frame, the interpreter's own functions would only hide the program's. */
struct named_stack names_find(const struct namer *namer, const struct user_stack *stack,
			      const struct frames *frames)
{
	struct naming self = { namer, stack };
	size_t hosts[MAX_INTERPRETED_FRAMES] = { frames->depth }, next = 0;

	if (stack->interpreted_depth)
		find_hosts(&self, frames, hosts);

	uint64_t interpreter = hosts[0] < frames->depth ? frames->at[hosts[0]].mapping.inode : 0;

	for (size_t i = 0; i <= frames->depth; i++) {
		if (i < frames->depth && !(next < stack->interpreted_depth && interpreter &&
					   frames->at[i].mapping.inode == interpreter))
			add_native(&self, &frames->at[i]);
		while (next < stack->interpreted_depth && hosts[next] == i)
			add_interpreted(&self, &stack->interpreted[next++]);
	}
	return self.named;
}

/* Any frame of a runtime says more than the native code that runs it. */
static int standing(const struct named_frame *frame)
{
	return (int)frame->owner +
	       (frame->is_native || *frame->name == '[' ? 0 : OWNER_PROGRAM + 1);
}

size_t names_caller(const struct named_stack *named)
{
	size_t best = named->frames.len;
	int highest = 0;

	vec_each(frame, &named->frames) {
		if (standing(frame) > highest) {
			highest = standing(frame);
			best = (size_t)(frame - named->frames.at);
		}
	}
	return best;
}

void named_stack_free(struct named_stack *named)
{
	vec_each(frame, &named->frames)
		free(frame->name);
	vec_free(&named->frames);
}
