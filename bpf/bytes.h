/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How many bytes a call has moved, for the calls whose result is something else. */
#pragma once

#include "bpf/arch/arch.h"

/* From <linux/net.h> and <linux/ipc.h>. */
enum {
	SYS_SEND = 9,
	SYS_RECV = 10,
	SYS_SENDTO = 11,
	SYS_RECVFROM = 12,
	SYS_SENDMSG = 16,
	SYS_RECVMSG = 17,
	SYS_RECVMMSG = 19,
	SYS_SENDMMSG = 20,
	MSGSND = 11,
	MSGRCV = 12,
};

/* A struct mmsghdr is this many of its ABI's words, and the last of them starts with msg_len. */
#define MESSAGE_WORDS 8

/*
 * The verifier walks every turn of a loop, and a global function only once. So three short loops
 * stand for one of their product.
 */
#define MESSAGES_PER_BATCH 32
#define BATCHES_PER_BLOCK 32
#define MESSAGES_PER_BLOCK (BATCHES_PER_BLOCK * MESSAGES_PER_BATCH)
#define MAX_BLOCKS 16

__noinline __u64 batch_bytes(__u64 address, __u64 count, __u64 word_bytes)
{
	__u64 bytes = 0;

	for (__u64 i = 0; i < MESSAGES_PER_BATCH && i < count; i++) {
		__u32 length;

		address += MESSAGE_WORDS * word_bytes;
		if (bpf_probe_read_user(&length, sizeof(length), (void *)address - word_bytes)) {
			atomic_add(status.lost, 1);
			break;
		}
		bytes += length;
	}
	return bytes;
}

__noinline __u64 block_bytes(__u64 address, __u64 count, __u64 word_bytes)
{
	__u64 bytes = 0;

	for (__u64 done = 0; done < MESSAGES_PER_BLOCK && done < count;
	     done += MESSAGES_PER_BATCH) {
		bytes += batch_bytes(address, count - done, word_bytes);
		address += MESSAGES_PER_BATCH * MESSAGE_WORDS * word_bytes;
	}
	return bytes;
}

__noinline __u64 message_bytes(__u64 address, __u64 count, __u64 word_bytes)
{
	__u64 bytes = 0;

	for (__u64 done = 0; done < count; done += MESSAGES_PER_BLOCK) {
		if (done == MAX_BLOCKS * MESSAGES_PER_BLOCK) {
			atomic_add(status.lost, 1);
			break;
		}
		bytes += block_bytes(address, count - done, word_bytes);
		address += MESSAGES_PER_BLOCK * MESSAGE_WORDS * word_bytes;
	}
	return bytes;
}

/* Only 32-bit programs have socketcall(). `arguments` points at those of the real call. */
static __always_inline __u64 socket_call_bytes(__u32 which, __u64 arguments, __u64 result)
{
	__u32 messages;

	if ((which >= SYS_SEND && which <= SYS_RECVFROM) || which == SYS_SENDMSG ||
	    which == SYS_RECVMSG)
		return result;
	if (which != SYS_SENDMMSG && which != SYS_RECVMMSG)
		return 0;
	if (!bpf_probe_read_user(&messages, sizeof(messages), (__u32 *)arguments + 1))
		return message_bytes(messages, result, sizeof(__u32));
	atomic_add(status.lost, 1);
	return 0;
}

/* The running task's call has just succeeded. It is global, so that it is verified once. */
__noinline __u64 bytes_moved(__u64 call, __u64 result)
{
	struct pt_regs *regs = saved_regs(bpf_get_current_task_btf());
	__u32 which = first_call_argument(regs, call);
	bool narrow = call & (CALL_COMPAT | FIRST_HIGH_CALL);

	switch (byte_source_of(call)) {
	case BYTES_IN_MESSAGES:
		return message_bytes(second_call_argument(regs, call), result,
				     narrow ? sizeof(__u32) : sizeof(__u64));
	case BYTES_IN_THIRD_ARGUMENT:
		return third_call_argument(regs, call);
	case BYTES_BY_SOCKET_CALL:
		return socket_call_bytes(which, second_call_argument(regs, call), result);
	case BYTES_BY_IPC_CALL:
		/* The upper half is a version. */
		if ((__u16)which == MSGSND)
			return third_call_argument(regs, call);
		return (__u16)which == MSGRCV ? result : 0;
	default:
		return result;
	}
}
