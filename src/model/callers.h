/* The parts of a saved stack, and the functions of the program that make a call. */
#pragma once

#include "model/result.h"

/* A stack's frames as texts of their own. */
struct split_stack {
	char *text;		  /* that they lie in */
	VEC(const char *) frames; /* the outermost first */
	const char *call;	  /* this and the next are NULL where the frames are not ours */
	const char *column;	  /* one of column_names */
	enum reason reason;	  /* REASON_COUNT outside `wait` */
};

/* The caller frees it. */
struct split_stack stack_split(const struct flame_stack *stack);
void split_stack_free(struct split_stack *split);

struct caller {
	char *name;   /* NULL if no stack tells; its user frees it */
	double share; /* of the time in that call */
};

/*
 * The function that has the most time in a call. With `of_stalls` that is its waits, and of those
 * only the stalls if it has any, unless the result has no stacks of waits.
 */
struct caller leading_caller(const struct result *result, const char *call, bool of_stalls);

/* Likewise for the root of a bottleneck. The caller frees it. NULL unless one has most of the time.
 */
char *bottleneck_caller(const struct result *result, const struct activity *root);
