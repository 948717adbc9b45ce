/* The verdict of a comparison: how the CPU time in calls changed for each unit of work. */
#pragma once

#include "analysis/series.h"
#include "model/request.h"
#include "model/sheet.h"

enum side {
	SIDE_OLD,
	SIDE_NEW,
	SIDE_COUNT
};

/* The results to compare. Each side has at least one. */
struct sides {
	const struct result *results; /* the old ones first */
	size_t count;
	size_t old_count;
};

static inline enum side side_of(const struct sides *sides, size_t index)
{
	return index < sides->old_count ? SIDE_OLD : SIDE_NEW;
}

struct verdict {
	bool fails;
	bool needs_unit; /* the target was saturated, and nothing says how much work it did */
};

/* What a result lacks that a gate needs, to follow "has no". NULL if it lacks nothing. */
const char *gate_lack(const struct result *result);

/* How many of the request's units the result at `index` holds. */
struct divisor gate_units(const struct sides *sides, size_t index,
			  const struct diff_request *request);

/* `run`, `accept4 call` and so on, to follow "per". The caller frees it. */
char *gate_unit_label(const struct sides *sides, const struct diff_request *request);

/* The change in the CPU time of all calls. */
struct change gate_change(struct series cpu[SIDE_COUNT]);

/* Judges that change, and adds the facts and sentences of the verdict to `sheet`. */
struct verdict gate_judge(const struct sides *sides, const struct diff_request *request,
			  struct change change, struct sheet *sheet);
