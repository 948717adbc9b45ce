/*
 * Programs whose system calls are known exactly. A scenario sets itself up, calls gate(), and then
 * makes the calls that a test expects. It checks what each returns, so a test that passes has also
 * shown that tracing did not disturb it.
 */
#pragma once

#include <stdint.h>

#include <sys/types.h>

struct scenario {
	const char *name;
	void (*run)(char **args); /* `args` ends with NULL */
};

/* One table for each topic, ending with an empty entry. */
extern const struct scenario blocking_scenarios[];
extern const struct scenario call_scenarios[];
extern const struct scenario entry_scenarios[];
extern const struct scenario fault_scenarios[];
extern const struct scenario file_scenarios[];
extern const struct scenario life_scenarios[];
extern const struct scenario message_scenarios[];
extern const struct scenario network_scenarios[];
extern const struct scenario pace_scenarios[];
extern const struct scenario path_scenarios[];
extern const struct scenario process_scenarios[];
extern const struct scenario queue_scenarios[];
extern const struct scenario slow_scenarios[];
extern const struct scenario stall_scenarios[];
extern const struct scenario subject_scenarios[];
extern const struct scenario thread_scenarios[];
extern const struct scenario time_scenarios[];
extern const struct scenario turnover_scenarios[];
extern const struct scenario wait_scenarios[];

/*
 * Under --hold: writes `target`, the id for a test to attach to, to the file `ready`, and waits for
 * SIGUSR1. Otherwise returns at once.
 */
void gate_for(pid_t target);

/* gate_for() this process. */
void gate(void);

/* Returns the argument as a number, and exits if it is missing or is none. */
long number(const char *arg);

/* Returns the descriptor, or exits. */
int must_open(const char *path, int flags);

/* As fork, but exits if it fails. */
pid_t must_fork(void);

/* Waits for the child, and exits unless it succeeded. */
void must_reap(pid_t child);

/* Returns once the process is blocked in that call. */
void await_call(pid_t pid, long call);

/* The monotonic clock. */
long now_ns(void);

/* Calls getuid, which nothing else in this program does, so that its count is the scenario's. */
void mark(long times);

/* Exits with a status that no test expects. */
_Noreturn void fail(const char *file, int line, const char *what);

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, #condition))

/* Makes a 32-bit call by int 0x80. On another processor it ends the program. */
int ia32_call(int nr, uint32_t a, uint32_t b, uint32_t c, uint32_t d, uint32_t e);
