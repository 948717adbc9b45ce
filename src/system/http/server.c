/* The helper of --listen, on libevent. */
#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/event.h>
#include <event2/http.h>
#include <signal.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "system/host/helper.h"
#include "system/http/listener.h"

#define MOST_CONNECTIONS 32
#define MOST_DESCRIPTORS 96
#define LONGEST_CONNECTION_NS (10 * NS_PER_S)
#define MOST_REQUEST_BYTES 8192L
#define MOST_MEMORY_BYTES (512UL << 20)
#define FIRST_PAGE "# The first interval has not ended yet.\n"

struct connection {
	ino_t inode; /* of the socket; 0 for none */
	uint64_t since_ns;
	bool is_cut;
};

struct server {
	struct event_base *events;
	struct evbuffer *page; /* a reply keeps the one that it began with alive */
	int listening_fd;
	struct connection connections[MOST_DESCRIPTORS]; /* by descriptor */
};

/* libevent then meets the end of the stream, and frees all that it has for it. */
static void cut(struct server *self, int fd)
{
	setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){ 1, 0 }, sizeof(struct linger));
	shutdown(fd, SHUT_RDWR);
	self->connections[fd].is_cut = true;
}

/*
 * libevent 2.1 limits neither the number of connections nor their whole time. The oldest goes
 * first, so that clients which say nothing cannot lock a scraper out.
 */
static void limit_connections(struct server *self)
{
	uint64_t now_ns = monotonic_ns();
	int count = 0, oldest = 0;

	for (int fd = self->listening_fd + 1; fd < MOST_DESCRIPTORS; fd++) {
		struct connection *connection = &self->connections[fd];
		struct stat file;

		if (fstat(fd, &file) || !S_ISSOCK(file.st_mode))
			continue;
		if (connection->inode != file.st_ino)
			*connection = (struct connection){ file.st_ino, now_ns };
		if (!connection->is_cut && now_ns - connection->since_ns > LONGEST_CONNECTION_NS)
			cut(self, fd);
		if (connection->is_cut)
			continue;
		if (!count++ || connection->since_ns < self->connections[oldest].since_ns)
			oldest = fd;
	}
	if (count > MOST_CONNECTIONS)
		cut(self, oldest);
}

static void on_second(evutil_socket_t fd UNUSED, short what UNUSED, void *server)
{
	limit_connections(server);
}

/* Without the mark, libevent would keep all that a client sends while it does not read. */
static struct bufferevent *on_connection(struct event_base *events, void *server)
{
	struct bufferevent *stream = bufferevent_socket_new(events, -1, 0);

	limit_connections(server);
	if (stream)
		bufferevent_setwatermark(stream, EV_READ, 0, 2 * MOST_REQUEST_BYTES);
	return stream;
}

static void on_request(struct evhttp_request *request, void *server)
{
	struct evkeyvalq *headers = evhttp_request_get_output_headers(request);

	evhttp_add_header(headers, "Content-Type", "text/plain; version=0.0.4; charset=utf-8");
	evhttp_add_header(headers, "Connection", "close");
	evbuffer_add_buffer_reference(evhttp_request_get_output_buffer(request),
				      ((struct server *)server)->page);
	evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

static void on_page(evutil_socket_t socket UNUSED, short what UNUSED, void *server)
{
	struct server *self = server;
	AUTO_CLOSE int fd = -1;
	size_t size;

	if (!helper_receive(&size, sizeof(size), &fd, 1)) {
		event_base_loopbreak(self->events);
		return;
	}

	AUTO_FREE char *text = xcalloc(size + 1, 1);

	/* A page is lost if a crowd of connections has left no descriptor for it. */
	if (pread(fd, text, size, 0) != (ssize_t)size)
		return;
	evbuffer_free(self->page);
	self->page = evbuffer_new();
	evbuffer_add(self->page, text, size);
}

/* It has no standard error, and that number may be a client's. */
static void ignore_log(int severity UNUSED, const char *message UNUSED)
{
}

static bool start(struct server *self)
{
	size_t size;

	event_set_log_callback(ignore_log);
	self->events = event_base_new();
	self->page = evbuffer_new();

	struct evhttp *http = self->events ? evhttp_new(self->events) : NULL;

	if (!http || !self->page || !helper_receive(&size, sizeof(size), &self->listening_fd, 1))
		return false;
	evbuffer_add_printf(self->page, FIRST_PAGE);
	evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
	evhttp_set_max_headers_size(http, MOST_REQUEST_BYTES);
	evhttp_set_max_body_size(http, 0);
	evhttp_set_bevcb(http, on_connection, self);
	return !evhttp_set_cb(http, "/metrics", on_request, self) &&
	       !evhttp_accept_socket(http, self->listening_fd) &&
	       !event_add(
		       event_new(self->events, STDIN_FILENO, EV_READ | EV_PERSIST, on_page, self),
		       NULL) &&
	       !event_add(event_new(self->events, -1, EV_PERSIST, on_second, self),
			  &(struct timeval){ 1 });
}

int server_serve(void)
{
	static struct server self;

	signal(SIGPIPE, SIG_IGN);
	helper_limit(RLIMIT_DATA, MOST_MEMORY_BYTES);
	helper_limit(RLIMIT_NOFILE, MOST_DESCRIPTORS);
	if (!helper_drop_privileges("split-server") || !start(&self) ||
	    !helper_filter_calls(NAMES("accept4", "readv", "writev", "epoll_ctl", "epoll_wait",
				       "epoll_pwait", "shutdown", "setsockopt", "getsockopt",
				       "gettimeofday")))
		return EXIT_FAILURE;
	return event_base_dispatch(self.events) ? EXIT_FAILURE : EXIT_SUCCESS;
}
