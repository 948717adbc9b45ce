/* Calls that move data, and return something other than its size. */
#include <fcntl.h>
#include <linux/net.h>
#include <mqueue.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/msg.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scenario.h"

enum {
	IA32_SOCKETCALL = 102,
	IA32_IPC = 117,
	IA32_RECVMMSG = 337,
	IA32_SENDMMSG = 345,
	IA32_RECVMMSG_TIME64 = 417,
	IPC_CALL_MSGSND = 11,
	IPC_CALL_MSGRCV = 12,
	IPC_CALL_MSGCTL = 14,
	IPC_VERSION_1 = 1 << 16,
	MOST_MESSAGES = 100,
	ROUNDS = 1000,
};

/* This program is linked below 4 GiB, so a 32-bit call can take the address of anything static. */
static char payload[256];
static struct {
	long type;
	char text[sizeof(payload)];
} letter = { 1 };

static uint32_t low(const void *address)
{
	CHECK((uintptr_t)address <= UINT32_MAX);
	return (uint32_t)(uintptr_t)address;
}

static void open_pair(int ends[2])
{
	CHECK(socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, ends) == 0);
}

/* Message number n, from 1, has room for n + `spare` bytes. */
static struct mmsghdr *wide_messages(size_t spare)
{
	static struct mmsghdr messages[MOST_MESSAGES];
	static struct iovec parts[MOST_MESSAGES];

	for (size_t i = 0; i < MOST_MESSAGES; i++) {
		parts[i] = (struct iovec){ payload, i + 1 + spare };
		messages[i] = (struct mmsghdr){ { .msg_iov = &parts[i], .msg_iovlen = 1 }, 9999 };
	}
	return messages;
}

/* The same, as a 32-bit program lays them out. */
static uint32_t narrow_messages(uint32_t spare)
{
	static struct narrow_message {
		uint32_t name, name_size, parts, part_count, control, control_size, flags, length;
	} messages[MOST_MESSAGES];
	static uint32_t parts[MOST_MESSAGES][2];

	for (uint32_t i = 0; i < MOST_MESSAGES; i++) {
		parts[i][0] = low(payload);
		parts[i][1] = i + 1 + spare;
		messages[i] = (struct narrow_message){ 0, 0, low(parts[i]), 1, .length = 9999 };
	}
	return low(messages);
}

/* Each way: ROUNDS batches of 1 + 2 + 3 bytes, one of 1 + ... + 100, and a call that fails. */
static void batches(char **args)
{
	int ends[2];

	(void)args;
	open_pair(ends);
	gate();
	for (int round = 0; round <= ROUNDS; round++) {
		int count = round < ROUNDS ? 3 : MOST_MESSAGES;

		CHECK(sendmmsg(ends[0], wide_messages(0), count, 0) == count);
		CHECK(recvmmsg(ends[1], wide_messages(50), MOST_MESSAGES, 0, NULL) == count);
	}
	CHECK(sendmmsg(-1, wide_messages(0), 3, 0) < 0);
	CHECK(recvmmsg(ends[1], wide_messages(50), 3, 0, NULL) < 0);
}

static int socket_call(uint32_t which, int fd, uint32_t data, uint32_t size)
{
	static uint32_t arguments[6];

	arguments[0] = fd;
	arguments[1] = data;
	arguments[2] = size;
	return ia32_call(IA32_SOCKETCALL, which, low(arguments), 0, 0, 0);
}

/*
 * sendmmsg sends 10 + 15 bytes, for one call each of recvmmsg and recvmmsg_time64. socketcall moves
 * 21 and 200 bytes each way, and then returns a descriptor.
 */
static void ia32_batches(char **args)
{
	int ends[2];

	(void)args;
	open_pair(ends);
	gate();
	CHECK(ia32_call(IA32_SENDMMSG, ends[0], narrow_messages(0), 4, 0, 0) == 4);
	CHECK(ia32_call(IA32_RECVMMSG, ends[1], narrow_messages(50), 9, 0, 0) == 4);
	CHECK(ia32_call(IA32_SENDMMSG, ends[0], narrow_messages(0), 5, 0, 0) == 5);
	CHECK(ia32_call(IA32_RECVMMSG_TIME64, ends[1], narrow_messages(50), 9, 0, 0) == 5);
	CHECK(socket_call(SYS_SENDMMSG, ends[0], narrow_messages(0), 6) == 6);
	CHECK(socket_call(SYS_RECVMMSG, ends[1], narrow_messages(50), 9) == 6);
	CHECK(socket_call(SYS_SEND, ends[0], low(payload), 200) == 200);
	CHECK(socket_call(SYS_RECV, ends[1], low(payload), sizeof(payload)) == 200);
	CHECK(socket_call(SYS_SOCKET, AF_UNIX, SOCK_DGRAM, 0) > 0);
}

/* Each way: ROUNDS of 11 bytes on a System V queue and of 13 on a POSIX one, and 17 by ipc(). */
static void queues(char **args)
{
	struct mq_attr sizes = { .mq_maxmsg = 1, .mq_msgsize = sizeof(payload) };
	char name[32];

	(void)args;
	snprintf(name, sizeof(name), "/scenario-%d", getpid());

	mqd_t posix = mq_open(name, O_RDWR | O_CREAT | O_EXCL, 0600, &sizes);

	CHECK(posix >= 0 && mq_unlink(name) == 0);
	gate();

	int queue = msgget(IPC_PRIVATE, 0600);

	for (int round = 0; round < ROUNDS; round++) {
		CHECK(msgsnd(queue, &letter, 11, 0) == 0);
		CHECK(msgrcv(queue, &letter, sizeof(letter.text), 0, 0) == 11);
		CHECK(mq_send(posix, payload, 13, 0) == 0);
		CHECK(mq_receive(posix, payload, sizeof(payload), NULL) == 13);
	}
	CHECK(msgsnd(-1, &letter, 11, 0) < 0);
	CHECK(ia32_call(IA32_IPC, IPC_CALL_MSGSND, queue, 17, 0, low(&letter)) == 0);
	CHECK(ia32_call(IA32_IPC, IPC_CALL_MSGRCV | IPC_VERSION_1, queue, 99, 0, low(&letter)) ==
	      17);
	CHECK(ia32_call(IA32_IPC, IPC_CALL_MSGCTL, queue, IPC_RMID, 0, 0) == 0);
}

/*
 * In each round a datagram of 100 bytes is sized by each call that can, and then 7 of it are read.
 */
static void sized(char **args)
{
	struct mmsghdr message = { .msg_hdr = { .msg_iov = &(struct iovec){ payload, 5 },
						.msg_iovlen = 1 } };
	int ends[2];

	(void)args;
	open_pair(ends);
	for (int round = 0; round < ROUNDS; round++) {
		CHECK(send(ends[0], payload, 100, 0) == 100);
		CHECK(recv(ends[1], NULL, 0, MSG_PEEK | MSG_TRUNC) == 100);
		CHECK(recvmsg(ends[1], &message.msg_hdr, MSG_PEEK | MSG_TRUNC) == 100);
		CHECK(recvmmsg(ends[1], &message, 1, MSG_PEEK | MSG_TRUNC, NULL) == 1);
		CHECK(recv(ends[1], payload, 7, 0) == 7);
	}
}

const struct scenario message_scenarios[] = {
	{ "batches", batches },
	{ "ia32-batches", ia32_batches },
	{ "queues", queues },
	{ "sized", sized },
	{ 0 },
};
