/*
 * Evidence as a JSON file, so that a capture from any machine can be replayed in a unit test. It is
 * no promised format. Zeros are left out, so a file outlives the adding of a field.
 */
#pragma once

#include "model/evidence.h"

/* Both return whether they could. The caller frees what was read. */
bool evidence_write(const char *path, struct evidence *evidence);
bool evidence_read(const char *path, struct evidence *evidence);
