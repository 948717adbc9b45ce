/*
 * module_client [WORD...]
 *
 * Sends the kernel module one request, right or wrong, and prints the answer as JSON.
 *
 *   fd=N refill=N size=N count=N   the request's fields; by default 0, -1, 1 and 20
 *   buffer=ADDRESS request=ADDRESS in place of a good one; or `readonly`
 *   ioctl=N                        in place of the request's number
 *   alarm                          a signal, with SA_RESTART, arrives after 0.2 s
 *   unprivileged                   gives up CAP_SYS_ADMIN once the device is open
 *   seccomp                        takes a filter that allows everything
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kmod/shared.h"

#define BUFFER_SIZE (1 << 20)

static void must(bool condition, const char *what)
{
	if (!condition) {
		perror(what);
		exit(99);
	}
}

static void *map(int protection)
{
	void *pages = mmap(NULL, BUFFER_SIZE, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	must(pages != MAP_FAILED, "mmap");
	return pages;
}

static bool has_word(char **words, const char *word)
{
	while (*words && strcmp(*words, word))
		words++;
	return *words;
}

static const char *text_of(char **words, const char *key)
{
	for (size_t length = strlen(key); *words; words++)
		if (!strncmp(*words, key, length) && (*words)[length] == '=')
			return *words + length + 1;
	return NULL;
}

static unsigned long value_of(char **words, const char *key, unsigned long otherwise)
{
	const char *text = text_of(words, key);

	return text ? strtoul(text, NULL, 0) : otherwise;
}

/* The address that the words give for `key`; a read-only one holds a copy of `good`. */
static unsigned long address_of(char **words, const char *key, const void *good, size_t size)
{
	const char *text = text_of(words, key);

	if (!text || strcmp(text, "readonly"))
		return value_of(words, key, (unsigned long)good);

	void *copy = memcpy(map(PROT_READ | PROT_WRITE), good, size);

	must(!mprotect(copy, BUFFER_SIZE, PROT_READ), "mprotect");
	return (unsigned long)copy;
}

static void on_alarm(int signal)
{
	(void)signal;
}

static void arrange_alarm(void)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = SA_RESTART };

	must(!sigaction(SIGALRM, &action, NULL), "sigaction");
	ualarm(200000, 0);
}

static void drop_sys_admin(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct data[_LINUX_CAPABILITY_U32S_3];

	must(!syscall(SYS_capget, &header, data), "capget");
	data[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective &= ~CAP_TO_MASK(CAP_SYS_ADMIN);
	must(!syscall(SYS_capset, &header, data), "capset");
}

static void take_filter(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	must(!prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 1, &allow }),
	     "seccomp");
}

static void print_answer(const struct kmod_read *request, const char *buffer)
{
	int unread = -1;

	ioctl(request->fd, FIONREAD, &unread);
	printf("{\"bytes\": [%llu, %llu], \"data\": \"%.16s\", \"offset\": %ld, \"unread\": %d, "
	       "\"rungs\": [",
	       request->fewest_bytes, request->most_bytes, buffer, lseek(request->fd, 0, SEEK_CUR),
	       unread);
	for (int rung = 0; rung < KMOD_RUNG_COUNT; rung++) {
		const struct kmod_timing *timing = &request->rungs[rung];
		double tick_ns = 1e6 / (double)request->tsc_khz;

		fputs(rung ? ", " : "", stdout);
		if (timing->missing)
			fputs("null", stdout);
		else
			printf("{\"best\": %.0f, \"median\": %.0f}",
			       (double)timing->best_ticks * tick_ns,
			       (double)timing->median_ticks * tick_ns);
	}
	puts("]}");
}

int main(int argc, char **words)
{
	char *buffer = map(PROT_READ | PROT_WRITE);
	struct kmod_read request = {
		.buffer = address_of(words, "buffer", buffer, BUFFER_SIZE),
		.size = value_of(words, "size", 1),
		.count = value_of(words, "count", 20),
		.fd = (int)value_of(words, "fd", 0),
		.refill_fd = (int)value_of(words, "refill", -1),
	};
	int device = open(KMOD_DEVICE, O_RDONLY);

	(void)argc;
	must(device >= 0, KMOD_DEVICE);
	if (has_word(words, "alarm"))
		arrange_alarm();
	if (has_word(words, "unprivileged"))
		drop_sys_admin();
	if (has_word(words, "seccomp"))
		take_filter();
	if (ioctl(device, value_of(words, "ioctl", KMOD_TIME_READ),
		  address_of(words, "request", &request, sizeof(request))))
		printf("{\"error\": \"%s\"}\n", strerrorname_np(errno));
	else
		print_answer(&request, buffer);
	return 0;
}
