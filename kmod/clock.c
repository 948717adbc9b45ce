// SPDX-License-Identifier: MIT OR GPL-2.0-only
#include "clock.h"

#include <linux/uaccess.h>

#include "calls.h"

long clock_request(struct kmod_clock __user *user_request)
{
	struct kmod_clock request;

	if (copy_from_user(&request, user_request, sizeof(request)))
		return -EFAULT;
	if (!request.count || request.count > KMOD_MAX_COUNT)
		return -EINVAL;
	request.seconds = time_of_day(request.count, &request.ticks);
	return copy_to_user(user_request, &request, sizeof(request)) ? -EFAULT : 0;
}
