/* Building JSON. As always in json-c, null is NULL, and an object owns what is put into it. */
#pragma once

#include <json-c/json.h>
#include <stdint.h>

#include "model/waits.h"

#define SUM_DECIMALS 0
#define MEAN_DECIMALS 2

json_object *figure_json(double value, int decimals); /* null for NAN */
json_object *count_json(uint64_t value);
json_object *id_json(int value);	      /* null for 0 */
json_object *string_json(const char *text);   /* as safe text; null for NULL */
json_object *frames_json(const char *frames); /* each has its FRAME_END; empty for NULL */
json_object *waker_json(const struct waker *waker, bool with_pid); /* without its sum */

/* These return what they were given to add. */
json_object *put_member(json_object *object, const char *key, json_object *value);
json_object *append_item(json_object *array, json_object *item);
