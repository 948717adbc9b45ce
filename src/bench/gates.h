/* What the rows of `bench gates` share. */
#pragma once

#include <sys/types.h>
#include <time.h>

#include "bench/harness.h"

#define GATE_BUDGET_NS (200 * NS_PER_MS)

/*
 * Each gate is reached through a function, as programs reach it. That matters: mitigations empty
 * the return predictor in the kernel, which makes the first return after a call slow.
 */
struct cost time_parent_pid(const struct bench *bench, pid_t (*get)(void), uint64_t budget_ns);
struct cost time_clock(const struct bench *bench, time_t (*get)(time_t *));

/* src/arch has the gates that only x86 has. Another processor says that it lacks them. */
struct cost time_int80(const struct bench *bench);
struct cost time_vsyscall32(const struct bench *bench);
struct cost time_legacy_vsyscall(const struct bench *bench);
