/* Reading paths by folder: many small rows are summed up under the folder that they share. */
#pragma once

#include "model/result.h"

/*
 * A copy of the rows, ordered by `key`. A path that has less than a few percent of that figure is
 * replaced by the deepest folder in which such paths add up to as much, with a star after it.
 * Unless it `keeps_calls`, rows differ only by path. It is empty if nothing would be summed up. The
 * caller frees it.
 */
row_list rows_by_folder(const struct result *result, enum sort_key key, bool keeps_calls);
