/*
 * A symbol of a few dozen bytes can stand for a name of terabytes, or make libiberty count to 2^64
 * without a word of output. It has no way to be stopped, so we jump out of it. Its functions with a
 * callback hold nothing meanwhile, but for a buffer while they decode a Rust name that is not
 * ASCII.
 *
 * libiberty's header declares an xcalloc() of its own, so this file cannot use base/memory.h.
 */
#include "system/reader/demangle.h"

#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#define PATIENCE_NS (250 * NS_PER_MS) /* of CPU time; a real name takes microseconds */

static sigjmp_buf way_out;
static volatile sig_atomic_t overdue;

struct output {
	char *name;
	size_t length;
	bool overflowed;
};

/*
 * A jump from here must not land in the middle of malloc(). So the first signal only asks append()
 * to jump, and the second can then come only in a loop that prints nothing, and allocates nothing.
 */
static void on_timer(int signal)
{
	(void)signal;
	if (overdue)
		siglongjmp(way_out, 1);
	overdue = true;
}

static bool is_ascii(const char *text, size_t length)
{
	while (length && !(text[length - 1] & 0x80))
		length--;
	return !length;
}

static void append(const char *piece, size_t length, void *state)
{
	struct output *output = state;

	output->overflowed |= length >= MAX_NAME_BYTES - output->length;
	if (!output->overflowed && length) {
		memcpy(output->name + output->length, piece, length);
		output->length += length;
	}
	if ((output->overflowed || overdue) && is_ascii(piece, length))
		siglongjmp(way_out, 1);
}

/* Rust's older scheme is also valid C++, so Rust is tried first. */
static bool try_each_scheme(const char *symbol, char *name)
{
	struct output output = { name };

	if (!rust_demangle_callback(symbol, DMGL_NO_OPTS, append, &output)) {
		output = (struct output){ name };
		if (!cplus_demangle_v3_callback(symbol, DMGL_PARAMS | DMGL_ANSI, append, &output))
			return false;
	}
	name[output.length] = '\0';
	return output.length && !output.overflowed;
}

/* The timer runs only within this, so no signal can jump to a function that has returned. */
static bool try_in_time(const char *symbol, char *name, timer_t timer)
{
	const struct itimerspec period = { { 0, PATIENCE_NS }, { 0, PATIENCE_NS } }, never = { 0 };
	volatile bool done = false;

	overdue = false;
	if (!sigsetjmp(way_out, false))
		done = !timer_settime(timer, 0, &period, NULL) && try_each_scheme(symbol, name);
	timer_settime(timer, 0, &never, NULL);
	return done;
}

bool demangle(const char *symbol, char name[MAX_NAME_BYTES], struct allowance *allowance)
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = SIGVTALRM };
	struct sigaction action = { .sa_handler = on_timer }, usual_action;
	sigset_t ours, usual_mask;
	timer_t timer;

	if ((strncmp(symbol, "_Z", 2) && strncmp(symbol, "_R", 2)) ||
	    allowance->demangling_ns < PATIENCE_NS)
		return false;
	event._sigev_un._tid = gettid();
	if (timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer))
		return false;
	sigemptyset(&ours);
	sigaddset(&ours, SIGVTALRM);
	sigaction(SIGVTALRM, &action, &usual_action);
	pthread_sigmask(SIG_UNBLOCK, &ours, &usual_mask);

	uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	bool done = try_in_time(symbol, name, timer);

	timer_delete(timer);
	pthread_sigmask(SIG_SETMASK, &usual_mask, NULL);
	sigaction(SIGVTALRM, &usual_action, NULL);
	if (!allowance_take(&allowance->demangling_ns,
			    clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns))
		allowance->demangling_ns = 0;
	return done;
}
