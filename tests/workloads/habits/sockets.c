/* Sending and connecting, on loopback. One thread plays both ends, so nothing waits. */
#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <unistd.h>

#include "habits.h"

#define PIECE_BYTES (32 << 10)
#define LARGE_PIECES 16
#define MESSAGE_BYTES 2048

static char piece[PIECE_BYTES], other_piece[PIECE_BYTES];

struct connection {
	int client;
	int server;
};

static int listen_on_loopback(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	return bind(fd, (struct sockaddr *)&address, sizeof(address)) || listen(fd, 1) ? -1 : fd;
}

/* After a failure, the first use of the connection fails too. */
static struct connection connect_to(int listener)
{
	struct sockaddr_in address;
	socklen_t size = sizeof(address);
	struct connection made = { socket(AF_INET, SOCK_STREAM, 0), -1 };

	if (!getsockname(listener, (struct sockaddr *)&address, &size) &&
	    !connect(made.client, (struct sockaddr *)&address, size))
		made.server = accept(listener, NULL, NULL);
	setsockopt(made.server, IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
	return made;
}

/* With MSG_TRUNC, TCP drops the bytes without copying them. */
static bool discard(int fd, long size)
{
	return recv(fd, other_piece, size, MSG_TRUNC | MSG_WAITALL) == size;
}

/* Sends `from` after each read into `piece`, or uses sendfile() if that is NULL. */
static bool send_pieces(long count, long pieces_in_file, const char *from)
{
	struct connection to = connect_to(listen_on_loopback());
	int fd = make_file("download", pieces_in_file * PIECE_BYTES) ? open("download", O_RDONLY)
								     : -1;

	while (count--) {
		off_t offset = count % pieces_in_file * PIECE_BYTES;

		if (from && pread(fd, piece, PIECE_BYTES, offset) != PIECE_BYTES)
			return false;
		if ((from ? write(to.server, from, PIECE_BYTES)
			  : sendfile(to.server, fd, &offset, PIECE_BYTES)) != PIECE_BYTES ||
		    !discard(to.client, PIECE_BYTES))
			return false;
	}
	return true;
}

bool send_large_file(long count, bool good)
{
	return send_pieces(count, LARGE_PIECES, good ? NULL : piece);
}

bool send_small_file(long count, bool good)
{
	return send_pieces(count, 1, good ? NULL : piece);
}

/* As a server does that compresses or encrypts what it reads. */
bool send_other_bytes(long count, bool good)
{
	(void)good;
	return send_pieces(count, LARGE_PIECES, other_piece);
}

bool relay(long count, bool good)
{
	int listener = listen_on_loopback();
	struct connection in = connect_to(listener), out = connect_to(listener);

	(void)good;
	while (count--)
		if (write(in.server, other_piece, PIECE_BYTES) != PIECE_BYTES ||
		    recv(in.client, piece, PIECE_BYTES, MSG_WAITALL) != PIECE_BYTES ||
		    write(out.server, piece, PIECE_BYTES) != PIECE_BYTES ||
		    !discard(out.client, PIECE_BYTES))
			return false;
	return true;
}

static bool pass_message(int from, int to)
{
	return write(from, piece, MESSAGE_BYTES) == MESSAGE_BYTES &&
	       recv(to, piece, MESSAGE_BYTES, MSG_WAITALL) == MESSAGE_BYTES;
}

bool make_requests(long count, bool good)
{
	int listener = listen_on_loopback();
	struct connection kept = connect_to(listener);

	while (count--) {
		struct connection used = good ? kept : connect_to(listener);

		if (!pass_message(used.client, used.server) ||
		    !pass_message(used.server, used.client))
			return false;
		if (!good && (close(used.server) || close(used.client)))
			return false;
	}
	return true;
}
