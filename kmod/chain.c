// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "chain.h"

#include <linux/nospec.h>
#include <linux/sched/signal.h>
#include <linux/seccomp.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "calls.h"

/* Yielding at every step would cost more than most atoms do. */
#define STEPS_BETWEEN_YIELDS 64

static bool is_sound(const struct kmod_atom *atom, u32 count)
{
	if (atom->action >= KMOD_ACTION_COUNT || (atom->stop_if | atom->jump_if) & ~KMOD_ALWAYS ||
	    atom->target > count || atom->from_results >> KMOD_ARGUMENTS)
		return false;
	for (int i = 0; atom->from_results >> i; i++)
		if (atom->from_results & BIT(i) && atom->arguments[i] >= count)
			return false;
	return true;
}

static long add(const u64 *arguments, long *sum)
{
	long __user *counter = u64_to_user_ptr(arguments[0]);

	if (get_user(*sum, counter))
		return -EFAULT;
	*sum += arguments[1];
	return put_user(*sum, counter);
}

static long run_atom(const struct kmod_atom *atom, long *results, u32 count, long *result)
{
	u64 arguments[KMOD_ARGUMENTS];

	memcpy(arguments, atom->arguments, sizeof(arguments));
	for (int i = 0; atom->from_results >> i; i++)
		if (atom->from_results & BIT(i))
			arguments[i] = results[array_index_nospec(arguments[i], count)];
	if (atom->action == KMOD_ADD)
		return add(arguments, result);
	*result = call_allowed(atom->action, arguments);
	if (!is_restart(*result))
		return 0;
	/* A restart happens on the way back to user space, so it would rerun the whole chain. */
	return *result = -EINTR;
}

static long run(const struct kmod_atom *atoms, long *results, struct kmod_chain *chain)
{
	for (u32 next = 0; next < chain->count; chain->steps++) {
		if (chain->steps == chain->max_steps)
			return -ELOOP;
		if (chain->steps % STEPS_BETWEEN_YIELDS == STEPS_BETWEEN_YIELDS - 1)
			cond_resched();
		if (signal_pending(current))
			return -EINTR;
		/* Another thread can put a filter on this one at any time. */
		if (seccomp_mode(&current->seccomp))
			return -EPERM;

		u32 index = array_index_nospec(next, chain->count);
		const struct kmod_atom *atom = &atoms[index];
		long code = run_atom(atom, results, chain->count, &results[index]);
		long result = results[index];
		u8 sign = result < 0 ? KMOD_NEGATIVE : result ? KMOD_POSITIVE : KMOD_ZERO;

		chain->last = index;
		chain->result = result;
		if (code)
			return code;
		if (atom->stop_if & sign)
			next = chain->count;
		else
			next = atom->jump_if & sign ? atom->target : index + 1;
	}
	return 0;
}

static long copy_and_run(struct kmod_chain *chain)
{
	size_t size = chain->count * sizeof(struct kmod_atom);
	struct kmod_atom *atoms = kmalloc(size + chain->count * sizeof(long), GFP_KERNEL);
	long *results = (void *)atoms + size;
	long code = 0;

	if (!atoms)
		return -ENOMEM;
	if (copy_from_user(atoms, u64_to_user_ptr(chain->atoms), size))
		code = -EFAULT;
	for (u32 i = 0; i < chain->count && !code; i++) {
		results[i] = 0;
		if (!is_sound(&atoms[i], chain->count))
			code = -EINVAL;
	}
	code = code ?: run(atoms, results, chain);
	kfree(atoms);
	return code;
}

long chain_request(struct kmod_chain __user *user_request)
{
	struct kmod_chain chain;
	long code;

	if (copy_from_user(&chain, user_request, sizeof(chain)))
		return -EFAULT;
	if (chain.count > KMOD_MAX_ATOMS || chain.max_steps > KMOD_MAX_STEPS)
		return -EINVAL;
	chain.steps = chain.last = chain.result = 0;
	code = copy_and_run(&chain);
	return copy_to_user(user_request, &chain, sizeof(chain)) ? -EFAULT : code;
}
