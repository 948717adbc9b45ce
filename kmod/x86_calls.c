// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "calls.h"

#include <linux/ptrace.h>
#include <linux/static_call.h>
#include <linux/uio.h>
#include <asm/tsc.h>
#include <asm/unistd.h>

#include "symbols.h"

static long no_dispatcher(const struct pt_regs *regs, unsigned int nr)
{
	return -EOPNOTSUPP;
}

static long no_stub(const struct pt_regs *regs)
{
	return -EOPNOTSUPP;
}

static ssize_t no_read(struct file *file, char __user *buffer, size_t size, loff_t *position)
{
	return -EOPNOTSUPP;
}

/*
 * A static call is patched into a direct one, as the kernel's own calls of these functions are.
 * With IBT, an indirect call to a function whose address the kernel never takes would fault.
 */
DEFINE_STATIC_CALL(split_dispatcher, no_dispatcher);
DEFINE_STATIC_CALL(split_read, no_stub);
DEFINE_STATIC_CALL(split_write, no_stub);
DEFINE_STATIC_CALL(split_lseek, no_stub);
DEFINE_STATIC_CALL(split_vfs_read, no_read);
DEFINE_STATIC_CALL(split_empty, no_stub);

static bool missing[ALL_RUNGS] __ro_after_init;

#define FIND(call, name)                                                                           \
	({                                                                                         \
		void *function = symbol_find(name);                                                \
                                                                                                   \
		if (function)                                                                      \
			static_call_update(call, function);                                        \
		function != NULL;                                                                  \
	})

void __init calls_find(void)
{
	missing[KMOD_DISPATCHER] = !FIND(split_dispatcher, "x64_sys_call");
	missing[KMOD_STUB] = !FIND(split_read, "__x64_sys_read");
	missing[KMOD_VFS] = !FIND(split_vfs_read, "vfs_read");
	FIND(split_write, "__x64_sys_write");
	FIND(split_lseek, "__x64_sys_lseek");
}

bool rung_is_missing(int rung)
{
	return missing[rung];
}

int rung_harness(int rung)
{
	return rung < KMOD_METHOD ? EMPTY_DIRECT : EMPTY_INDIRECT;
}

/* The fences keep the timed instructions between two readings, and the clobber the compiler. */
static __always_inline u64 read_ticks(void)
{
	u32 low, high;

	asm volatile("lfence; rdtsc; lfence" : "=a"(low), "=d"(high) : : "memory");
	return (u64)high << 32 | low;
}

#define TIMED(ticks, call)                                                                         \
	({                                                                                         \
		u64 start = read_ticks();                                                          \
		long result = (call);                                                              \
                                                                                                   \
		*(ticks) = read_ticks() - start;                                                   \
		result;                                                                            \
	})

static long from_registers(int rung, const struct read_call *call, u64 *ticks)
{
	struct pt_regs regs = {
		.orig_ax = __NR_read,
		.di = call->fd,
		.si = (unsigned long)call->buffer,
		.dx = call->size,
	};

	if (rung == KMOD_DISPATCHER)
		return TIMED(ticks, static_call(split_dispatcher)(&regs, __NR_read));
	if (rung == KMOD_STUB)
		return TIMED(ticks, static_call(split_read)(&regs));
	return TIMED(ticks, static_call(split_empty)(&regs));
}

static long from_read(int rung, const struct read_call *call, loff_t *position, u64 *ticks)
{
	struct file *file = call->file;
	typeof(no_read) *method = rung == EMPTY_INDIRECT ? no_read : file->f_op->read;

	if (rung == KMOD_METHOD)
		return TIMED(ticks, file->f_op->read(file, call->buffer, call->size, position));
	OPTIMIZER_HIDE_VAR(method);
	return TIMED(ticks, method(file, call->buffer, call->size, position));
}

/* The set-up is that of new_sync_read(). It is the file layer's work, so it is not timed. */
static long from_read_iter(int rung, const struct read_call *call, loff_t *position, u64 *ticks)
{
	struct file *file = call->file;
	typeof(file->f_op->read_iter) method = file->f_op->read_iter;
	struct iov_iter iter;
	struct kiocb kiocb;

	init_sync_kiocb(&kiocb, file);
	kiocb.ki_pos = position ? *position : 0;
	iov_iter_ubuf(&iter, READ, call->buffer, call->size);
	if (rung == KMOD_METHOD)
		return TIMED(ticks, file->f_op->read_iter(&kiocb, &iter));
	return TIMED(ticks, method(&kiocb, &iter));
}

long rung_read(int rung, const struct read_call *call, u64 *ticks)
{
	struct file *file = call->file;
	loff_t offset = READ_ONCE(file->f_pos);
	loff_t *position = file->f_mode & FMODE_STREAM ? NULL : &offset; /* as in ksys_read() */

	if (rung == KMOD_DISPATCHER || rung == KMOD_STUB || rung == EMPTY_DIRECT)
		return from_registers(rung, call, ticks);
	if (rung == KMOD_VFS)
		return TIMED(ticks,
			     static_call(split_vfs_read)(file, call->buffer, call->size, position));
	if (rung != EMPTY_INDIRECT) {
		/* With the very offset that the method gets: another thread can move the file's. */
		int code = rw_verify_area(READ, file, position, call->size);

		if (code)
			return code;
		if (!file->f_op->read)
			return from_read_iter(rung, call, position, ticks);
	}
	return from_read(rung, call, position, ticks);
}

long call_write(int fd, const char __user *buffer, size_t size)
{
	struct pt_regs regs = { .di = fd, .si = (unsigned long)buffer, .dx = size };

	return static_call(split_write)(&regs);
}

long call_lseek(int fd, loff_t offset, int whence)
{
	struct pt_regs regs = { .di = fd, .si = offset, .dx = whence };

	return static_call(split_lseek)(&regs);
}

u64 ticks_per_ms(void)
{
	return tsc_khz;
}
