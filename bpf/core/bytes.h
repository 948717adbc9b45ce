/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* How many bytes a call has moved, for the calls whose result is something else. */
#pragma once

#include "bpf/arch/arch.h"

/* With this flag a receive returns the datagram's size, however little of it fitted. */
#define MSG_TRUNC 0x20

/* The places of members in a struct msghdr, in its ABI's words. */
#define MESSAGE_NAME 0
#define MESSAGE_NAME_SIZE 1
#define MESSAGE_VECTOR 2
#define MESSAGE_VECTOR_COUNT 3
#define MESSAGE_LENGTH 7 /* this is in a struct mmsghdr, after the msghdr */
#define MESSAGE_WORDS 8

/*
 * The verifier walks every turn of a loop, and a global function only once. So three short loops
 * stand for one of their product.
 */
#define MESSAGES_PER_BATCH 32
#define BATCHES_PER_BLOCK 32
#define MESSAGES_PER_BLOCK (BATCHES_PER_BLOCK * MESSAGES_PER_BATCH)
#define MAX_BLOCKS 16
#define MAX_VECTOR_PIECES 16 /* of a longer vector, the rest is taken to have room */

static __always_inline __u64 word_bytes_of(__u64 call)
{
	return call & (CALL_COMPAT | FIRST_HIGH_CALL) ? sizeof(__u32) : sizeof(__u64);
}

/* A word of the running task's memory, or 0 if it cannot be read. */
static __always_inline __u64 user_word(__u64 address, __u64 index, __u64 word_bytes)
{
	__u64 word = 0;

	if (word_bytes == sizeof(__u32))
		bpf_probe_read_user(&word, sizeof(__u32), (__u32 *)address + index);
	else
		bpf_probe_read_user(&word, sizeof(__u64), (__u64 *)address + index);
	return word;
}

/* How many of `bytes` fit into the buffers of the struct msghdr at `address`. */
__noinline __u64 fitting_bytes(__u64 address, __u64 bytes, __u64 word_bytes)
{
	__u64 vector = user_word(address, MESSAGE_VECTOR, word_bytes);
	__u64 count = user_word(address, MESSAGE_VECTOR_COUNT, word_bytes), room = 0;

	if (count > MAX_VECTOR_PIECES)
		return bytes;
#pragma nounroll
	for (__u64 i = 0; i < MAX_VECTOR_PIECES && i < count; i++)
		room += user_word(vector, 2 * i + 1, word_bytes);
	return room < bytes ? room : bytes;
}

__noinline __u64 batch_bytes(__u64 address, __u64 count, __u64 word_bytes, int truncates)
{
	__u64 bytes = 0;

	for (__u64 i = 0; i < MESSAGES_PER_BATCH && i < count; i++) {
		__u32 length;

		if (bpf_probe_read_user(&length, sizeof(length),
					(void *)address + MESSAGE_LENGTH * word_bytes)) {
			atomic_add(status.lost, 1);
			break;
		}
		bytes += truncates ? fitting_bytes(address, length, word_bytes) : length;
		address += MESSAGE_WORDS * word_bytes;
	}
	return bytes;
}

__noinline __u64 block_bytes(__u64 address, __u64 count, __u64 word_bytes, int truncates)
{
	__u64 bytes = 0;

	for (__u64 done = 0; done < MESSAGES_PER_BLOCK && done < count;
	     done += MESSAGES_PER_BATCH) {
		bytes += batch_bytes(address, count - done, word_bytes, truncates);
		address += MESSAGES_PER_BATCH * MESSAGE_WORDS * word_bytes;
	}
	return bytes;
}

static __always_inline __u64 message_bytes(__u64 address, __u64 count, __u64 word_bytes,
					   int truncates)
{
	__u64 bytes = 0;

#pragma nounroll
	for (__u64 done = 0; done < count; done += MESSAGES_PER_BLOCK) {
		if (done == MAX_BLOCKS * MESSAGES_PER_BLOCK) {
			atomic_add(status.lost, 1);
			break;
		}
		bytes += block_bytes(address, count - done, word_bytes, truncates);
		address += MESSAGES_PER_BLOCK * MESSAGE_WORDS * word_bytes;
	}
	return bytes;
}

static __always_inline bool may_truncate(__u64 call)
{
	return byte_source_of(call) >= BYTES_INTO_BUFFER;
}

/* Whether a call's result will do for its bytes, as long as it does not ask for MSG_TRUNC. */
static __always_inline bool has_bytes_in_result(__u64 call)
{
	return byte_source_of(call) == BYTES_IN_RESULT || may_truncate(call);
}

/*
 * Of the running task's call, which receives or sends. It is global, so that it is verified once.
 */
__noinline int truncates(__u64 call)
{
	struct pt_regs *regs = saved_regs(bpf_get_current_task_btf());

	if (byte_source_of(call) == BYTES_INTO_MESSAGE)
		return call_argument(regs, call, 2) & MSG_TRUNC;
	return call_argument(regs, call, 3) & MSG_TRUNC;
}

/* The running task's call has just succeeded. */
static __always_inline __u64 bytes_moved(__u64 call, __u64 result)
{
	struct pt_regs *regs = saved_regs(bpf_get_current_task_btf());
	enum byte_source source = byte_source_of(call);
	__u64 second = call_argument(regs, call, 1), third = call_argument(regs, call, 2);

	if (source == BYTES_IN_THIRD_ARGUMENT)
		return third;
	if (source == BYTES_IN_MESSAGES)
		return message_bytes(second, result, word_bytes_of(call), truncates(call));
	if (!truncates(call))
		return result;
	if (source == BYTES_INTO_MESSAGE)
		return fitting_bytes(second, result, word_bytes_of(call));
	return third < result ? third : result;
}
