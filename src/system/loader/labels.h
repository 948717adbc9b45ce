/* From the programs' labels to the names of groups. The caller frees each group that is filled. */
#pragma once

#include "system/loader/loader.h"

/* For the row with this key. */
void describe_group(const struct loader *loader, const struct row_key *key, struct group *group);

/* Sets the kind, path and peer. `long_name` is for a label of FORM_LONG_NAME, and may be NULL. */
void describe_subject(const struct label *label, const struct name *long_name, struct group *group);
