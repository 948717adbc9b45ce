/* Writing the slow calls. */
#pragma once

#include "model/slow.h"
#include "store/json.h"

/* An item of `slowest`, which the caller owns. */
json_object *slow_call_json(const struct slow_call *call);

/* `root` is the result's. */
void put_slow_calls(json_object *root, const struct slow_calls *slow);
