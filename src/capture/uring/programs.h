/* Fitting the programs of bpf/uring/requests.h to the kernel's tracepoints. */
#pragma once

#include "capture/core/loader.h"

struct uring_shape {
	const char *submit; /* the name of that tracepoint; NULL if the programs do not fit */
	bool passes_cqe;
	uint64_t multishot_flags;
};

struct uring_shape uring_shape_of(const struct btf *btf);

/* Before loading. The programs stay off unless they fit this kernel. */
void uring_programs_prepare(struct loader *loader);

/* Returns 0, or a negative errno with `err` filled. */
int uring_programs_attach(struct loader *loader, struct error *err);
