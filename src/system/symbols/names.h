/* A stack's frames as a user reads them, with the runtimes' frames in their places. */
#pragma once

#include "system/symbols/codes.h"
#include "system/symbols/frames.h"
#include "system/symbols/perf_maps.h"

struct named_frame {
	char *name; /* safe text */
	enum owner owner;
	bool is_native;
};

struct named_stack {
	VEC(struct named_frame) frames; /* the innermost first */
	bool is_unread[RUNTIME_COUNT];	/* it has frames of this runtime that we could not name */
};

/* Its owner sets all of it. */
struct namer {
	const struct unwinder *unwinder;
	struct perf_maps *perf_maps;
	struct codes *codes;
};

/* The caller frees it. */
struct named_stack names_find(const struct namer *namer, const struct user_stack *stack,
			      const struct frames *frames);

/* The index of the function that is most the program's own, the innermost of equals; or the depth.
 */
size_t names_caller(const struct named_stack *named);

void named_stack_free(struct named_stack *named);
