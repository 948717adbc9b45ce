/* Makes each call by its number, under a filter that fails them all, so that none has an effect. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NUMBERS 451 /* those of Linux 6.1, which Debian 12's strace knows */
#define PASSWORD 0x5eed

int main(void)
{
	struct sock_filter code[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, PASSWORD, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 1),
	};

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, code }))
		return 1;
	for (long nr = 0; nr < NUMBERS; nr++) {
#ifdef __x86_64__
		/* uretprobe and uprobe pass every filter, and the first kills its caller. */
		if (nr == 335 || nr == 336)
			continue;
#endif
		syscall(nr, 0, 0, 0, 0, 0, 0);
	}
	return (int)syscall(SYS_exit_group, 0, PASSWORD);
}
