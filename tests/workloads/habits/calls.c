/* Calls that need not be made. */
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "habits.h"

#define BUFFER_BYTES (64 << 10)
#define PAGE_BYTES 4096

bool read_clock(long count, bool good)
{
	struct timespec now;

	while (count--)
		if (good ? clock_gettime(CLOCK_MONOTONIC, &now)
			 : syscall(SYS_clock_gettime, CLOCK_MONOTONIC, &now))
			return false;
	return true;
}

/* Nothing ever comes, as for a server between requests. */
bool await_data(long count, bool good)
{
	int ends[2];
	char byte;

	if (pipe2(ends, O_NONBLOCK))
		return false;
	if (good)
		return poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, 10) == 0;
	while (count--)
		if (read(ends[0], &byte, 1) >= 0)
			return false;
	return true;
}

bool ask_user(long count, bool good)
{
	for (long i = 0; i < count; i += good ? count : 1)
		if (syscall(SYS_getuid) < 0)
			return false;
	return true;
}

bool take_naps(long count, bool good)
{
	for (long i = 0; i < count; i += good ? count : 1)
		if (usleep(good ? (useconds_t)count : 1))
			return false;
	return true;
}

/* Each message is there when poll() says so, and the read after it finds nothing. */
bool drain_messages(long count, bool good)
{
	char buffer[PAGE_BYTES] = { 0 };
	int ends[2];

	if (pipe2(ends, O_NONBLOCK))
		return false;
	while (count--) {
		if (write(ends[1], buffer, PAGE_BYTES / 2) < 0 ||
		    poll(&(struct pollfd){ ends[0], POLLIN, 0 }, 1, -1) != 1 ||
		    read(ends[0], buffer, sizeof(buffer)) <= 0)
			return false;
		if (!good && read(ends[0], buffer, sizeof(buffer)) >= 0)
			return false;
	}
	return true;
}

bool fill_buffers(long count, bool good)
{
	volatile char *buffer = NULL;

	while (count--) {
		if (!buffer)
			buffer = mmap(NULL, BUFFER_BYTES, PROT_READ | PROT_WRITE,
				      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
		if (buffer == MAP_FAILED)
			return false;
		for (int at = 0; at < BUFFER_BYTES; at += PAGE_BYTES)
			buffer[at] = 1;
		if (!good) {
			munmap((void *)buffer, BUFFER_BYTES);
			buffer = NULL;
		}
	}
	return true;
}
