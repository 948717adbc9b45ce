/* Tasks that change their program, their name or their leader. */
#include <poll.h>
#include <pthread.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scenario.h"

static void *run_program(void *argv)
{
	execvp(*(char **)argv, argv);
	fail(__FILE__, __LINE__, "execvp");
}

/* Arguments: a command, which a child runs. */
static void spawn(char **args)
{
	gate();

	pid_t child = must_fork();

	if (!child)
		run_program(args);
	must_reap(child);
}

static void run_thread(void *(*body)(void *), void *arg)
{
	pthread_t thread;

	CHECK(pthread_create(&thread, NULL, body, arg) == 0);
	CHECK(pthread_join(thread, NULL) == 0);
}

/* Arguments: a command, which a thread other than the leader replaces this program with. */
static void thread_exec(char **args)
{
	gate();
	run_thread(run_program, args);
}

/* The pause is time for a tracer to take the leader's exit for the end. */
static void *outlive(void *leader)
{
	CHECK(pthread_join(*(pthread_t *)leader, NULL) == 0);
	gate();
	CHECK(poll(NULL, 0, 150) == 0);
	mark(1000);
	_exit(0);
}

/* The gate comes after the leader's exit. */
static void leader_exits(char **args)
{
	static pthread_t leader;
	pthread_t heir;

	(void)args;
	leader = pthread_self();
	CHECK(pthread_create(&heir, NULL, outlive, &leader) == 0);
	pthread_exit(NULL);
}

/* The name comes last, when the thread's row is already there. */
static void *mark_and_rename(void *arg)
{
	char **args = arg;

	mark(number(args[1]));
	CHECK(prctl(PR_SET_NAME, args[0]) == 0);
	return NULL;
}

/* Arguments: a name for a new thread, and its number of marks. */
static void named_thread(char **args)
{
	CHECK(args[0]);
	gate();
	run_thread(mark_and_rename, args);
}

static void *rename_and_mark(void *args)
{
	CHECK(prctl(PR_SET_NAME, ((char **)args)[0]) == 0);
	mark(number(((char **)args)[1]));
	return NULL;
}

/* Likewise, but the thread takes its name first. */
static void thread_called(char **args)
{
	gate();
	run_thread(rename_and_mark, args);
}

static void *mark_once(void *arg)
{
	mark(1);
	return arg;
}

/* Argument: a number of threads, which make one mark each, in turn. */
static void serial_threads(char **args)
{
	gate();
	for (long left = number(args[0]); left > 0; left--)
		run_thread(mark_once, NULL);
}

/* Leaves a child unreaped, and offers its pid at the gate. */
static void zombie(char **args)
{
	siginfo_t info;
	pid_t child = must_fork();

	(void)args;
	if (!child)
		_exit(0);
	CHECK(waitid(P_PID, child, &info, WEXITED | WNOWAIT) == 0);
	gate_for(child);
}

const struct scenario life_scenarios[] = {
	{ "spawn", spawn },
	{ "thread-exec", thread_exec },
	{ "leader-exits", leader_exits },
	{ "named-thread", named_thread },
	{ "thread-called", thread_called },
	{ "serial-threads", serial_threads },
	{ "zombie", zombie },
	{ 0 },
};
