/* The target's use of io_uring. What ran inside RING_CALL is in that call's row as well. */
#pragma once

#include "model/row.h"

#define RING_CALL "io_uring_enter"

/* How requests went. The first two are apart, and those in neither ran inline. */
struct request_routes {
	uint64_t polled;    /* they waited for readiness */
	uint64_t offloaded; /* they went to a worker */
	uint64_t multishot; /* the completions that a request posted before its last */
};

/* The requests of one opcode, in one group. It owns all that it points to. */
struct request_row {
	char opcode[SYSCALL_NAME_SIZE];
	struct group group;
	uint64_t requests;
	double requests_ci95; /* half the width of an estimate's interval; 0 for an exact count */
	bool has_bytes;	      /* false for an opcode that moves no data */
	uint64_t bytes;
	uint64_t errors;
	errno_list errnos; /* the most frequent first */
	struct request_routes routes;
	double cpu_sum_ns;   /* this and the next three are NAN if there were too few samples */
	double enter_sum_ns; /* of that, their share of RING_CALL's fixed cost */
	double cpu_mean_ns;
	double cpu_ci95_ns;	/* half the width of the mean's interval */
	part_list op_parts;	/* of the rest of their CPU time, the largest first */
	struct latency latency; /* from submission to completion */
};

typedef VEC(struct request_row) request_list;

extern const struct figure_field request_figures[];

struct uring {
	bool counted; /* without, the rest is empty */
	request_list rows;
	double task_work_ns; /* the part of CPU_OTHER that was spent on requests */
	double sqpoll_ns;    /* the part of CPU_IO_WORKERS that was SQPOLL threads' */
	double spinning_ns;  /* of that, with nothing to do */
};

/* A row with no requests, and every time NAN. */
struct request_row request_blank(const char *opcode);

/* A request may wait in a later interval than it came in, so this stops at 0. */
uint64_t request_inline_count(const struct request_row *row);

/* How many calls the requests replace. A multishot one does a call's work for each completion. */
double request_work(const struct request_row *row);

/* Their CPU time without `enter_sum_ns`. */
double request_op_ns(const struct request_row *row);

/*
 * For a view that sets requests beside the calls that they replace: a call named as in `read/ring`,
 * whose `entry` is what it costs to get into the kernel. It points into `row`, and owns nothing.
 */
struct row request_as_call(const struct request_row *row);

/* For qsort(): by opcode and group, which together tell a row from all others. */
int request_compare_keys(const void *left, const void *right);

/* Orders a row's lists, the largest first. */
void request_rank(struct request_row *row);

/* Releases what a row owns. */
void request_free(struct request_row *row);
void requests_free(request_list *rows);
