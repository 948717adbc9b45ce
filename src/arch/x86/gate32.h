/* What the 32-bit program and its parent agree on. Its output fits one write to a pipe. */
#pragma once

#define GATE32_CALLS 200
#define GATE32_BATCHES 1001
