/*
 * A helper is a child without privileges, for input that cannot be trusted. It runs this program
 * afresh, so that it has none of our memory and none of our BPF maps. Its standard input is a
 * socket that carries messages with descriptors.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#define HELPER_MOST_FDS 16 /* in one message */

/* Gives it `argument` as its only one. Returns its pid and our socket, or a negative errno. */
pid_t helper_start(const char *argument, int *socket);

/* Never waits. Returns 0 or a negative errno. */
int helper_send(int socket, const void *data, size_t size, const int *fds, size_t count);

/* Kills it, and closes the socket. One that sleeps uninterruptibly is not waited for. */
void helper_stop(pid_t pid, int *socket);

/* ---- In the helper ---- */

/* Fills `fds`, with -1 for those that did not come. Returns false unless `size` bytes did. */
bool helper_receive(void *data, size_t size, int *fds, size_t count);

/* Lowers both the soft and the hard limit of a resource. */
void helper_limit(int resource, size_t most);

/* Gives up the user, the capabilities and all other descriptors. Returns whether it could. */
bool helper_drop_privileges(const char *name);

/* Leaves it these calls, and those for memory and for descriptors that it has. Likewise. */
bool helper_filter_calls(const char *const *calls);
