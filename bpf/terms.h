/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* The definitions that the BPF programs share with src/model. This header includes nothing. */
#pragma once

/* What can tell the rows of one call apart. */
enum group_key {
	BY_CALL,
	BY_KIND,
	BY_FILE,
	BY_THREAD,
	BY_PROCESS,
	BY_PATH,
	BY_PEER,
	BY_COMM,
	BY_CGROUP,
	BY_UNIT,
	BY_CONTAINER,
	BY_POD,
	GROUP_KEY_COUNT
};

/* Sets of keys. */
#define KEY(key) (1U << (key))
#define TASK_KEYS (KEY(BY_THREAD) | KEY(BY_PROCESS))
#define PATH_KEYS (KEY(BY_FILE) | KEY(BY_PATH))
#define KIND_KEYS (KEY(BY_KIND) | PATH_KEYS)
#define OWNER_KEYS (KEY(BY_UNIT) | KEY(BY_CONTAINER) | KEY(BY_POD))
#define CGROUP_KEYS (KEY(BY_CGROUP) | OWNER_KEYS) /* the programs know only the cgroup */
#define CALL_KEYS (KIND_KEYS | KEY(BY_PEER) | KEY(BY_COMM) | CGROUP_KEYS) /* asked of each call */

/* A Bloom filter holds the tags of the rows that have lost calls to `(other)`. */
#define FOLDED_WORDS (1 << 17)
#define FOLDED_WORD(tag) ((tag) % FOLDED_WORDS)
#define FOLDED_BITS(tag) (1ULL << ((tag) >> 17) % 64 | 1ULL << ((tag) >> 23) % 64)

/* Where a call that has succeeded tells how many bytes it moved. */
enum byte_source {
	BYTES_IN_RESULT,
	BYTES_IN_MESSAGES,	 /* the result counts the struct mmsghdr at its second argument */
	BYTES_IN_THIRD_ARGUMENT, /* it moves all or nothing */
	/* The result, except that with MSG_TRUNC it is at most what fits into */
	BYTES_INTO_BUFFER,  /* the buffer whose size is the third argument */
	BYTES_INTO_MESSAGE, /* the struct msghdr at the second */
};

/* Where a call has the address of its peer, if the program gives one. */
enum peer_source {
	PEER_NONE,
	PEER_IN_SECOND_ARGUMENT, /* with its size in the next */
	PEER_IN_FIFTH_ARGUMENT,
	PEER_IN_MESSAGE,  /* in the struct msghdr at the second */
	PEER_IN_MESSAGES, /* in each struct mmsghdr there */
};

/*
 * The calls that ia32's socketcall() and ipc() stand for have indices: the first argument, and for
 * ipc() that plus FIRST_IPC_CALL. One without a number of its own gets FIRST_MULTIPLEXED plus that.
 */
#define FIRST_IPC_CALL 32
#define MULTIPLEXED_CALLS 64
#define FIRST_MULTIPLEXED 960

/* What a timed call was seen to do. It fits one pattern at most. */
enum pattern {
	PATTERN_FAILED,
	PATTERN_REOPENED, /* it opened a file that its process keeps opening */
	PATTERN_REMAPPED, /* it mapped memory where its process keeps mapping some */
	/* The next five move bytes. */
	PATTERN_BULK_READ,     /* it read much of a large file */
	PATTERN_FORWARDED,     /* it sent much to a socket, from the buffer of such a read */
	PATTERN_RECEIVED,      /* it got data from a socket */
	PATTERN_LOGGED,	       /* it added a line's worth to the end of a file */
	PATTERN_SYNCED,	       /* it wrote to a file that gets synced */
	PATTERN_RESTATTED,     /* it examined a name that its process keeps examining */
	PATTERN_FILE_REMAPPED, /* it mapped a file that its process keeps mapping */
	PATTERN_GIVEN_BACK, /* it freed or moved the end of memory where its process keeps doing so
			     */
	PATTERN_SCANNED,    /* it polled many descriptors, of which few were ready */
	PATTERN_COUNT,
	PATTERN_NONE = PATTERN_COUNT
};

/* What a call does, as far as the patterns care. Those from USE_READ on return a size. */
enum call_use {
	USE_NONE,
	USE_OPEN,
	USE_MAP,
	USE_SYNC,
	USE_EXAMINE,
	USE_ADVISE,
	USE_BREAK,
	USE_POLL,
	USE_SELECT,
	USE_ACCEPT,
	USE_READ,
	USE_READ_VECTOR,
	USE_WRITE,
	USE_WRITE_VECTOR,
	USE_WRITE_MESSAGE,
	USE_COUNT
};

/* Under --light, threads are put into this many strata, which have counters of their own. */
#define STRATA 64

/* Why a thread is not on a CPU. */
enum off_cpu_state {
	OFF_CPU_ASLEEP,
	OFF_CPU_QUEUED,
	OFF_CPU_THROTTLED,
	OFF_CPU_STATES
};

/* The kernel counts the time that a thread spends in these states, and not in the others. */
#define is_on_run_queue(state) ((state) != OFF_CPU_ASLEEP)

/* What is known of a thread at the moment of a stack. The programs set those that they can see. */
enum stack_flag {
	STACK_IN_USER = 1 << 0,	  /* the thread ran its own code, so there are no frames */
	STACK_RETURNING = 1 << 1, /* that was the first instruction after the row's call */
	STACK_IN_CALL = 1 << 2,	  /* it was between the sys_enter and sys_exit tracepoints */
	STACK_LANDING = 1 << 3,	  /* the innermost function had only just been called */
	STACK_AUDITED = 1 << 4,	  /* the thread would run audit's hooks even if nobody traced */
	STACK_PROBED = 1 << 5,	  /* function probes were attached */
	STACK_IN_WINDOW = 1 << 6, /* a window of --light was open */
	STACK_WAITING = 1 << 7,	  /* it is of a wait, not of a sample */
	STACK_SHORT = 1 << 8,	  /* `program` seems to stop short of the thread's first function */
	STACK_BY_FRAME_POINTERS = 1 << 9, /* the kernel unwinds that way */

	/* `program` lacks its outer frames, because it reached a limit. */
	STACK_CUT_WALK = 1 << 10,      /* on frames, by frame pointers */
	STACK_CUT_UNWINDING = 1 << 11, /* on frames, by DWARF */
	STACK_CUT_COPY = 1 << 12,      /* on the memory that is copied for DWARF */

	STACK_UNINTERRUPTIBLE = 1 << 13, /* it sleeps, and an ordinary signal would not wake it */
	STACK_FUTEX_LOCK = 1 << 14,	 /* its call waits for a futex that is a lock */
	STACK_IO_THREAD = 1 << 15,	 /* it is a worker or an SQPOLL thread of io_uring */
	STACK_HIDDEN = 1 << 16,		 /* the sample hit one of our classic programs */
	STACK_LATE = 1 << 17,		 /* `program` lacks what the reader did not give in time */
	STACK_STOPPED = 1 << 18,	 /* by a signal, a debugger or the freezer */
	STACK_AFTER_FAULT = 1 << 19,	 /* in user code, before it retried what had just faulted */

	/* More that a sleeper's frames do not show. */
	STACK_MAYBE_LOCK = 1 << 20,	 /* only the futex's value at the waking can tell */
	STACK_AFTER_REFUSAL = 1 << 21,	 /* it has just failed to take a lock */
	STACK_NO_DESCRIPTORS = 1 << 22,	 /* with that: its call's first argument is 0 */
	STACK_BEGAN_READ = 1 << 23,	 /* from storage, since its last sleep */
	STACK_BEGAN_WRITE = 1 << 24,	 /* likewise */
	STACK_HELD_BY_TCP = 1 << 25,	 /* its socket had to wait for a timer to send */
	STACK_AFTER_TCP_TIMER = 1 << 26, /* it was woken just after one of those expired */
	STACK_TCP_NAGLE = 1 << 27,	 /* with either: that was for a delayed ACK */
	STACK_TCP_SYN = 1 << 28,	 /* or to send a SYN again */

	/* These end `program` early too. */
	STACK_CUT_RULES = 1 << 29,  /* nothing tells where the next frame is */
	STACK_NOT_COPIED = 1 << 30, /* the ring had no room for a copy */
};

/* The flags that make a sleep likely to be a stall. */
#define STACK_STALLS (STACK_UNINTERRUPTIBLE | STACK_FUTEX_LOCK | STACK_HELD_BY_TCP)

/* It stands in place of a row's number for a wait that is in no call. */
#define ROW_OUTSIDE 0xffffffffU

/*
 * A fault's site is what was touched, and how. These flags are in its low bits. The rest tells the
 * mapped file from others, and is 0 if there is none.
 */
enum site_flag {
	SITE_KNOWN = 1 << 0,
	SITE_SHARED = 1 << 1,
	SITE_PRESENT = 1 << 2, /* the page was mapped, so it was only protected */
	SITE_STORE = 1 << 3,
	SITE_UNSURE = 1 << 4, /* the kernel had not yet looked whether the page was mapped */
	SITE_ODD = 1 << 5,    /* the access was not allowed, or userfaultfd handles it */
	SITE_TMPFS = 1 << 6,
	SITE_RETRIED = 1 << 7, /* so the fault counts as major */
};

#define SITE_FILE 0xfffffffffff00ULL /* few enough bits for a double */

#define MAX_FRAMES 127 /* the default of kernel.perf_event_max_stack */

/* How many of a thread's registers DWARF unwinding gets. The first is the instruction pointer. */
#define UNWIND_REGISTERS 6

/* The buckets of every latency histogram: four of 4 ns, and then four to each power of two. */
static inline __attribute__((always_inline)) unsigned long long
latency_bucket(unsigned long long ns)
{
	unsigned long long rest = ns >> 2, octave = 0;

	/* It has no branches, because each one would double the verifier's work. */
	for (int width = 32; width; width /= 2) {
		unsigned long long step = (-(rest >> width >> 2) >> 63) * width;

		rest >>= step;
		octave += step;
	}
	return 4 * octave + rest;
}

/* The least time that falls into a bucket. */
static inline __attribute__((always_inline)) unsigned long long
latency_bucket_start_ns(unsigned long long bucket)
{
	return bucket < 4 ? 4 * bucket : (4 + bucket % 4) << (bucket / 4 + 1);
}
