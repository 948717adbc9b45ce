/* Why a call waits, and which reason a kernel function stands for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "model/parts.h"

/* Where the frames of one stack stand for several, the first in this order holds. */
enum reason {
	REASON_CPU,
	REASON_THROTTLED,
	REASON_STOPPED,
	REASON_MEMORY,
	REASON_SCANNER,
	REASON_LOCK,
	REASON_KERNEL,
	REASON_NETWORK,
	REASON_BACKOFF,
	REASON_DISK,
	REASON_MUTEX,
	REASON_FULL,
	REASON_INPUT,
	REASON_POLL,
	REASON_FUTEX,
	REASON_TIMER,
	REASON_CHILD,
	REASON_SIGNAL,
	REASON_OTHER,
	REASON_COUNT
};

#define for_each_reason(reason) for (enum reason(reason) = 0; (reason) < REASON_COUNT; (reason)++)

extern const char *const reason_names[REASON_COUNT];

/* REASON_OTHER for a name that this release does not have. */
enum reason reason_named(const char *name);

/* Whether work that was asked for is held up. Otherwise the thread waits for an event. */
bool reason_is_stall(enum reason reason);

/* REASON_OTHER if no rule knows the function, and for NULL. */
enum reason reason_of_function(const char *function);

/* What a function on a sleeper's stack shows besides its reason. */
enum sleep_mark {
	MARK_STORAGE =
		1 << 0,	    /* it is a block device's, or of a file system that is stored on one */
	MARK_AIO = 1 << 1,  /* it waits for requests of io_submit(), whether any are out or not */
	MARK_RING = 1 << 2, /* likewise for those of io_uring, which may be on sockets */
	MARK_SELECT = 1 << 3,
	MARK_MAPPINGS = 1 << 4, /* this and the next six tell what a kernel lock guards */
	MARK_INODE = 1 << 5,
	MARK_POSITION = 1 << 6,
	MARK_SOCKET = 1 << 7,
	MARK_PIPE = 1 << 8,
	MARK_FILE_LOCK = 1 << 9,
	MARK_SEMAPHORE = 1 << 10,
	MARK_FD_TABLE = 1 << 11, /* it grows the table of descriptors */
	MARK_DIRTYING = 1 << 12, /* it makes a page of a shared file writable */
};

/* What the frames of a sleeper's stack have shown so far. */
struct sleep_signs {
	uint16_t named; /* an enum reason */
	uint16_t marks;
};

#define NO_SLEEP_SIGNS ((struct sleep_signs){ REASON_OTHER })

/* Of one frame. `function` may be NULL. */
struct sleep_signs sleep_signs_of(const char *function);
void sleep_signs_add(struct sleep_signs *signs, struct sleep_signs frame);

/* For a sleep whose reason is `lock`: `mmap_lock`, say, or NULL. */
const char *kernel_lock_name(struct sleep_signs signs);

/* `flags` are the stack's. */
enum reason sleep_reason(struct sleep_signs signs, uint32_t flags);

/* What a stall waits for, where that is known more closely than by its reason. */
enum awaited {
	AWAITED_UNKNOWN,
	AWAITED_MMAP_LOCK,
	AWAITED_POSITION_LOCK,
	AWAITED_SOCKET_LOCK,
	AWAITED_PIPE_LOCK,
	AWAITED_INODE_LOCK,
	AWAITED_FD_TABLE,
	AWAITED_WRITE_BACK,
	AWAITED_DELAYED_ACK,
	AWAITED_SYN,
	AWAITED_COUNT
};

extern const char *const awaited_names[AWAITED_COUNT];

enum awaited sleep_awaited(struct sleep_signs signs, uint32_t flags, enum reason reason);

/* Whether a waking under this function is the work of a timer that has expired. */
bool runs_timers(const char *function);

/* What else a function on a waker's stack shows. */
enum waking_frame {
	WAKING_PLAIN,
	WAKING_SOFTIRQ,	 /* it does work that interrupts have left, which may be anybody's */
	WAKING_LOOPBACK, /* it receives a packet that this machine has sent */
};

enum waking_frame waking_frame_of(const char *function);
