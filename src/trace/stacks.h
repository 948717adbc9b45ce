/* The stacks of a run: each is named from the user's code, through its call, into the kernel. */
#pragma once

#include "base/error.h"
#include "trace/ledger.h"

struct stack_book;

/* `loader` and `ledger` must outlive it. Returns 0, or a negative errno with `err` filled. */
int stack_book_open(struct stack_book **result, struct loader *loader, struct ledger *ledger,
		    struct error *err);
void stack_book_close(struct stack_book *book); /* accepts NULL */

/* Names the stacks that have come, while their processes' files can still be found. */
void stack_book_update(struct stack_book *book);

/* What one sample stands for. */
struct stack_weights {
	double sample_ns;
	double entry_ns; /* one in `entry`, of which some is tracing's */
};

/* Adds the stacks since the last call to `result`, of the calls that `request` shows. */
void stack_book_take(struct stack_book *book, struct stack_weights weights, uint64_t now_ns,
		     const struct trace_request *request, struct result *result);
