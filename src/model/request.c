#include "model/request.h"

#include <string.h>

const char *const diff_unit_names[DIFF_UNIT_COUNT] = {
	[PER_RUN] = "run",
	[PER_CALL] = "call",
	[PER_SECOND] = "second",
};

bool request_shows(const struct trace_request *request, const char *syscall)
{
	vec_each(name, &request->only_calls)
		if (!strcmp(*name, syscall))
			return true;
	return !request->only_calls.len;
}

bool request_leaves_engine_open(const struct trace_request *request)
{
	return request->engine == CHOOSE_AUTO && request->probe_type == PROBE_AUTO;
}
