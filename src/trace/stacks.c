#include "trace/stacks.h"

#include <search.h>
#include <string.h>

#include "base/text.h"
#include "system/symbols/user.h"

#define CLOCK_SLACK 0.05
#define MAX_STACKS 100000
#define OVERFLOW_FRAME "[too many stacks]" FRAME_END

struct tracked {
	char *frames;
	char syscall[SYSCALL_NAME_SIZE];
	enum column column;
	double samples;
	double wait_ns;
};

struct waiter {
	uint32_t task;
	uint64_t since_ns;
	struct tracked *entry;
};

struct stack_book {
	struct loader *loader;
	struct ledger *ledger;
	struct user_symbols *symbols;
	void *entries; /* trees of tsearch() */
	void *waiters;
	size_t entry_count;
	double stacks;
	double short_stacks;
};

int stack_book_open(struct stack_book **result, struct loader *loader, struct ledger *ledger,
		    struct error *err)
{
	struct user_symbols *symbols;
	int code = user_symbols_open(&symbols);

	if (code)
		return fail_errno(err, code, "cannot follow the target's mappings");
	*result = xcalloc(1, sizeof(**result));
	**result = (struct stack_book){ .loader = loader, .ledger = ledger, .symbols = symbols };
	return 0;
}

static void entry_free(void *entry)
{
	free(((struct tracked *)entry)->frames);
	free(entry);
}

void stack_book_close(struct stack_book *book)
{
	if (!book)
		return;
	tdestroy(book->entries, entry_free);
	tdestroy(book->waiters, free);
	user_symbols_close(book->symbols);
	free(book);
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct tracked *)a)->frames, ((const struct tracked *)b)->frames);
}

static int compare_waiters(const void *a, const void *b)
{
	return COMPARE(((const struct waiter *)a)->task, ((const struct waiter *)b)->task);
}

static void name_frames(struct stack_book *book, const struct stack_sample *stack,
			struct tracked *entry)
{
	AUTO_FREE char *comm = text_safe(stack->comm);
	size_t size;
	FILE *out = xmemstream(&entry->frames, &size);

	fprintf(out, "%s" FRAME_END, comm);
	book->stacks++;
	book->short_stacks += !user_symbols_print(book->symbols, &stack->user, out);
	fprintf(out, "%s" FRAME_END "[%s]" FRAME_END, entry->syscall, column_names[entry->column]);
	ledger_print_frames(book->ledger, &stack->kernel, out);
	fclose(out);
}

static struct tracked *entry_for(struct stack_book *book, const struct stack_sample *stack,
				 enum column column)
{
	struct tracked *entry = xcalloc(1, sizeof(*entry));

	loader_row_call(book->loader, stack->kernel.row, entry->syscall);
	entry->column = column;
	name_frames(book, stack, entry);
	if (book->entry_count >= MAX_STACKS && !tfind(entry, &book->entries, compare_entries)) {
		free(entry->frames);
		entry->frames = xasprintf(OVERFLOW_FRAME "%s" FRAME_END "[%s]" FRAME_END,
					  entry->syscall, column_names[column]);
	}

	struct tracked *kept = *(struct tracked **)tsearch(entry, &book->entries, compare_entries);

	if (kept == entry)
		book->entry_count++;
	else
		entry_free(entry);
	return kept;
}

static void add_wait(struct waiter *waiter, uint64_t until_ns)
{
	if (until_ns > waiter->since_ns) {
		waiter->entry->wait_ns += (double)(until_ns - waiter->since_ns);
		waiter->since_ns = until_ns;
	}
}

static void end_wait(struct stack_book *book, const struct stack_sample *stack)
{
	struct waiter **found =
		tfind(&(struct waiter){ .task = stack->task }, &book->waiters, compare_waiters);
	struct waiter *waiter = found ? *found : NULL;

	if (!waiter)
		return;
	/* If its end was lost, how long it lasted is not known. */
	if (stack->event == STACK_OF_WAKING)
		add_wait(waiter, stack->user.time_ns);
	tdelete(waiter, &book->waiters, compare_waiters);
	free(waiter);
}

static void take_stack(void *context, const struct stack_sample *stack)
{
	struct stack_book *book = context;

	if (stack->event != STACK_OF_SAMPLE)
		end_wait(book, stack);
	if (stack->event == STACK_OF_WAKING || stack->kernel.row == NO_ROW)
		return;
	if (stack->event == STACK_OF_WAITING) {
		struct waiter *waiter = xcalloc(1, sizeof(*waiter));

		*waiter = (struct waiter){ stack->task, stack->user.time_ns,
					   entry_for(book, stack, COL_WAIT) };
		tsearch(waiter, &book->waiters, compare_waiters);
		return;
	}

	struct place place = ledger_place(book->ledger, &stack->kernel);

	if (place.part == CPU_SYSCALLS)
		entry_for(book, stack, place.column)->samples++;
}

void stack_book_update(struct stack_book *book)
{
	user_symbols_update(book->symbols);
	loader_take_stacks(book->loader, take_stack, book);
}

struct harvest {
	struct stack_weights weights;
	uint64_t now_ns;
	const struct trace_request *request;
	struct result *result;
};

static bool is_visit(VISIT order)
{
	return order == postorder || order == leaf;
}

static void harvest_waiter(const void *node, VISIT order, void *context)
{
	if (is_visit(order))
		add_wait(*(struct waiter *const *)node, ((struct harvest *)context)->now_ns);
}

static void harvest_entry(const void *node, VISIT order, void *context)
{
	struct tracked *entry = *(struct tracked *const *)node;
	const struct harvest *harvest = context;
	double weight_ns =
		entry->column == COL_ENTRY ? harvest->weights.entry_ns : harvest->weights.sample_ns;
	double ns = entry->samples * weight_ns + entry->wait_ns;

	if (!is_visit(order))
		return;
	if (ns >= 1 && request_shows(harvest->request, entry->syscall))
		*vec_push(&harvest->result->stacks) =
			(struct flame_stack){ xstrdup(entry->frames), ns };
	entry->samples = entry->wait_ns = 0;
}

/* A call that was blocked before tracing began never showed its stack. */
static void add_earlier_waits(struct result *result)
{
	struct result earlier = { 0 };

	vec_each(row, &result->rows)
		*vec_push(&earlier.stacks) =
			(struct flame_stack){ xasprintf(FRAME_END "%s" FRAME_END "[%s]" FRAME_END,
							row->syscall, column_names[COL_WAIT]),
					      row->sum_ns[COL_WAIT] };
	result_fold_stacks(&earlier);
	vec_each(call, &earlier.stacks) {
		double all_ns = call->ns;

		vec_each(stack, &result->stacks)
			if (strstr(stack->frames, call->frames))
				call->ns -= stack->ns;
		/* Stacks and sums read the clock a moment apart, which leaves a little over. */
		if (call->ns > CLOCK_SLACK * all_ns)
			*vec_push(&result->stacks) =
				(struct flame_stack){ xasprintf("[stack not seen]%s", call->frames),
						      call->ns };
	}
	result_free(&earlier);
}

void stack_book_take(struct stack_book *book, struct stack_weights weights, uint64_t now_ns,
		     const struct trace_request *request, struct result *result)
{
	struct harvest harvest = { weights, now_ns, request, result };

	stack_book_update(book);
	twalk_r(book->waiters, harvest_waiter, &harvest);
	twalk_r(book->entries, harvest_entry, &harvest);
	if (request->wait_stacks)
		add_earlier_waits(result);
	result_fold_stacks(result);
	result->has_stacks = true;
	if (!request->dwarf && book->short_stacks > book->stacks / 2)
		note_add(&result->notes, NOTE_SHORT_STACKS, NULL, 0);
}
