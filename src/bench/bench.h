/* The experiments: what this machine charges for each way of reaching the kernel. */
#pragma once

#include "bench/harness.h"

/* A new experiment is a file with its function, and a row in bench.c. */
struct experiment {
	const char *name;
	int (*run)(const struct bench *bench, struct error *err);
};

/* Ends with a row whose name is NULL. */
extern const struct experiment experiments[];

/* Fills `sheet`, which the caller frees. Returns 0, or a negative errno with `err` filled. */
int bench_run(const struct experiment *experiment, const struct bench_request *request,
	      struct sheet *sheet, struct error *err);

/* Each fills the bench's sheet. Returns 0, or a negative errno with `err` filled. */
int bench_read(const struct bench *bench, struct error *err);
int bench_gates(const struct bench *bench, struct error *err);
int bench_clock(const struct bench *bench, struct error *err);
int bench_ring0(const struct bench *bench, struct error *err);
int bench_chain(const struct bench *bench, struct error *err);
