/* Slow calls as people read them. The caller frees each text, which is not yet safe. */
#pragma once

#include "model/result.h"

/* `81 calls took 500us or longer`, or `The 10 calls with the most CPU time plus stall`. */
char *slow_heading(const struct slow_calls *slow);

/* The time of day in UTC at which it began, as `14:03:07.120`; or else as `+1.2s`. */
char *slow_time_of_day(const struct result *result, const struct slow_call *call);

/* `48ms`, or `>48ms` if its start or its end was not seen. */
char *slow_duration(const struct slow_call *call);

/* `= 0`, `= -ENOENT`, `in progress` or `ended its thread`. */
char *slow_outcome(const struct slow_call *call);

/* `waited 47ms (disk, ended by an interrupt)`, or `on a CPU throughout`. */
char *slow_cause(const struct slow_call *call);

/* The innermost frames, as `fsync < commit < main`; empty for none. */
char *slow_stack(const struct slow_call *call, size_t most_frames);

/* Its peer, its path, or NULL. This one is not to be freed. */
const char *slow_subject(const struct slow_call *call);

/* Why a call that was made once has two figures, if one of the first `shown` has; or else "". */
const char *slow_caveat(const struct result *result, size_t shown);
