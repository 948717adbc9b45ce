/* A launched command: forked and held, released into its execve, and waited for. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "base/error.h"

struct launched {
	const char *name;
	pid_t pid;  /* 0 if none was launched */
	int socket; /* releases the child, and brings back the errno of a failed execve */
	int status; /* as a shell gives it; -1 until the child has been waited for */
};

/* Whether there is such a program to run, for a command that another will launch. */
int command_check(const char *name, struct error *err);

/* Forks a child that waits. It makes no call between its release and its one execve. */
int command_fork(struct launched *command, char *const *argv, struct error *err);

/* Returns once execve has succeeded, or with its errno. */
int command_release(struct launched *command, struct error *err);

void command_signal(const struct launched *command, int signal);

/* The status. If the command still runs: waits for it when `block`, and otherwise returns -1. */
int command_status(struct launched *command, bool block);

/* Ends a child that is still held. One that was released runs on. */
void command_close(struct launched *command);
