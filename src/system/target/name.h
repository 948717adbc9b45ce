/* What a report calls its target. The caller frees each text. */
#pragma once

#include "model/request.h"

/*
 * Such as `nginx[812]`, `make`, `the cgroup /a` or `the machine`. The processes must still exist.
 */
char *target_name(const struct target_spec *spec);

/* A launched command as a shell would take it, cut at some hundred bytes; or NULL. */
char *target_command_line(const struct target_spec *spec);
