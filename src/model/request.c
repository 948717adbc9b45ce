#include "model/request.h"

const char *const diff_unit_names[DIFF_UNIT_COUNT] = {
	[PER_RUN] = "run",	   [PER_CALL] = "call",
	[PER_SECOND] = "second",   [PER_NAMED_CALL] = "call:NAME",
	[PER_GIVEN_UNIT] = "unit",
};

bool call_is_shown(const text_list *only_calls, const char *syscall)
{
	return calls_are_excluded(only_calls) != text_list_has(only_calls, syscall);
}

bool request_leaves_engine_open(const struct trace_request *request)
{
	return request->engine == CHOOSE_AUTO && request->probe_type == PROBE_AUTO;
}
