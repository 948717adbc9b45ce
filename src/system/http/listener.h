/*
 * Serves one page at /metrics. A helper has the socket and talks to the clients, so that none of
 * them can reach our privileges or keep us waiting.
 */
#pragma once

#include <stdbool.h>
#include <sys/socket.h>

#include "base/error.h"

#define SERVER_ARGUMENT "--server" /* with this, the program is that helper */

/* All zeros is one that is not open. */
struct listener {
	pid_t server;
	int socket;
	char url[96];
};

/* Reads `ADDRESS:PORT`, `[ADDRESS]:PORT`, `:PORT` for every address, or `PORT` for loopback. */
bool listener_parse(const char *text, struct sockaddr_storage *address);

/* These two return 0, or a negative errno with `err` filled. `text` is one that parses. */
int listener_open(struct listener *listener, const char *text, struct error *err);
int listener_publish(struct listener *listener, const char *page, size_t size, struct error *err);

void listener_close(struct listener *listener);

/*
 * The helper's main(), in server.c. Each message to it is a size and a descriptor: first the socket
 * that listens, and then a file with each page.
 */
int server_serve(void);
