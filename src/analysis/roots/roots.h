/* From who waited for whom at each instant to the bottlenecks. */
#pragma once

#include "model/evidence.h"

void add_bottlenecks(const struct evidence *evidence, struct result *result);
