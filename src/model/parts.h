/* The subsystems that `op` is divided into, and which of them a kernel function belongs to. */
#pragma once

enum part {
	PART_UNKNOWN, /* of a function: no rule knows it */
	PART_CALLERS, /* of a function: everyone uses it, so it belongs to its caller */

	PART_COPY,
	PART_MEMORY,
	PART_LOCKS,
	PART_SCHEDULER,
	PART_SECURITY,
	PART_TIMERS,
	PART_CRYPTO,
	PART_BPF,
	PART_PATH,
	PART_PAGE_CACHE,
	PART_FILESYSTEM,
	PART_BLOCK,
	PART_PIPE,
	PART_SOCKET,
	PART_TCP,
	PART_UDP,
	PART_UNIX,
	PART_IP,
	PART_NETFILTER,
	PART_NETDEV,
	PART_POLL,
	PART_FUTEX,
	PART_PROCESS,
	PART_IO_URING,
	PART_DRIVER,
	PART_OTHER,
	PART_COUNT
};

#define FIRST_PART PART_COPY
#define for_each_part(part) for (enum part(part) = FIRST_PART; (part) < PART_COUNT; (part)++)

extern const char *const part_names[PART_COUNT];

/* PART_OTHER for a name that this release does not have. */
enum part part_named(const char *name);

#define FUNCTION_STEM_SIZE 128

/*
 * Writes a function's name without a compiler's suffix. Returns where in that the rules begin to
 * look: past any leading underscores, or at the `sys_` of a call's stub.
 */
const char *function_stem(const char *function, char whole[FUNCTION_STEM_SIZE]);

/* By the rules alone. `function` may carry a compiler's suffix, such as `.isra.0`. */
enum part part_of_function(const char *function);

/* For a function of a module, if no rule knows the function itself. */
enum part part_of_module(const char *module);
