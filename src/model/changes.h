/* What a comparison found, for a format that draws it. It owns all that it points to. */
#pragma once

#include "model/result.h"

/* A line that changed by more than its error, and by enough to matter. */
struct change_line {
	char *call;
	char *figure;  /* `cpu time`, or a column, a part or a reason */
	double old_ns; /* for each unit of work, like the next */
	double new_ns;
	double old_calls;
	double new_calls;
	double error_percent;
	bool is_detail; /* of the line before it that is none */
	bool is_wait;
	bool within_error; /* it is the total, or is there for its details */
};

struct changes {
	text_list names[2]; /* of the old results, and of the new */
	char *unit;
	VEC(struct change_line) lines; /* the largest first, each with its details after it */
	size_t left_out;	       /* the calls with no such line */
	struct result flame; /* only its stacks: for each unit of work, and with `change_ns` */
};

/* Accepts NULL, and frees `changes` itself too. */
void changes_free(struct changes *changes);
