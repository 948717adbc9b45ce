// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "calls.h"

#include <linux/static_call.h>
#include <linux/timekeeping.h>
#include <linux/uio.h>
#include <asm/unistd.h>

#include "symbols.h"

#ifdef CONFIG_ARM64
#include "arm64.h"
#else
#include "x86.h"
#endif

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
 * On x86 a static call is patched into a direct one, as the kernel's own calls of these are.
 * With IBT, an indirect call to a function whose address the kernel never takes would fault.
 */
DEFINE_STATIC_CALL(split_dispatcher, no_dispatcher);
DEFINE_STATIC_CALL(split_vfs_read, no_read);
DEFINE_STATIC_CALL(split_empty, no_stub);

/* The only system calls that the module makes. */
// clang-format off
#define ALLOWED_CALLS(X) \
	X(KMOD_OPEN, openat) X(KMOD_CLOSE, close) X(KMOD_READ, read) X(KMOD_WRITE, write) \
	X(KMOD_LSEEK, lseek) X(KMOD_DUP, dup) X(KMOD_LINK, linkat) X(KMOD_UNLINK, unlinkat) \
	X(KMOD_SIGACTION, rt_sigaction) X(KMOD_GETPID, getpid) X(KMOD_GETPPID, getppid) \
	X(KMOD_GETUID, getuid)
// clang-format on

#define DEFINE_STUB(action, name) DEFINE_STATIC_CALL(split_##name, no_stub);
#define FIND_STUB(action, name) found[action] = FIND(split_##name, STUB_PREFIX #name);
#define CALL_STUB(action, name)                                                                    \
	case action:                                                                               \
		return static_call(split_##name)(&regs);

ALLOWED_CALLS(DEFINE_STUB)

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
	bool found[KMOD_ACTION_COUNT];

	ALLOWED_CALLS(FIND_STUB)
	missing[KMOD_DISPATCHER] = !FIND(split_dispatcher, DISPATCHER);
	missing[KMOD_STUB] = !found[KMOD_READ];
	missing[KMOD_VFS] = !FIND(split_vfs_read, "vfs_read");
}

bool rung_is_missing(int rung)
{
	return missing[rung];
}

int rung_harness(int rung)
{
	return rung < KMOD_METHOD ? EMPTY_DIRECT : EMPTY_INDIRECT;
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
	struct pt_regs regs = { 0 };

	set_arguments(&regs,
		      (struct kmod_call){ { call->fd, (unsigned long)call->buffer, call->size } });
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
		/* Check the method's own offset, since another thread can move the file's. */
		int code = rw_verify_area(READ, file, position, call->size);

		if (code)
			return code;
		if (!file->f_op->read)
			return from_read_iter(rung, call, position, ticks);
	}
	return from_read(rung, call, position, ticks);
}

long call_allowed(enum kmod_action action, const u64 arguments[KMOD_ARGUMENTS])
{
	struct pt_regs regs = { 0 };

	set_arguments(&regs, kmod_call_of(action, arguments));
	switch (action) {
		ALLOWED_CALLS(CALL_STUB)
	default:
		return -EINVAL;
	}
}

long call_write(int fd, const char __user *buffer, size_t size)
{
	return call_allowed(KMOD_WRITE, (u64[KMOD_ARGUMENTS]){ fd, (unsigned long)buffer, size });
}

long call_lseek(int fd, loff_t offset, int whence)
{
	return call_allowed(KMOD_LSEEK, (u64[KMOD_ARGUMENTS]){ fd, offset, whence });
}

long time_of_day(u64 count, u64 *ticks)
{
	struct timespec64 now = { 0 };
	u64 start = read_ticks();

	while (count--)
		ktime_get_real_ts64(&now);
	*ticks = read_ticks() - start;
	return now.tv_sec;
}

u64 ticks_per_s(void)
{
	return counter_hz();
}
