#include "model/request.h"

#include <string.h>

bool request_shows(const struct trace_request *request, const char *syscall)
{
	vec_each(name, &request->only_calls)
		if (!strcmp(*name, syscall))
			return true;
	return !request->only_calls.len;
}
