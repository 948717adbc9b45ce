/* The names of system calls, of their ABIs and of errnos. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/text.h"

/* A way of numbering calls. A row names its ABI by an index into `abis`. */
struct abi {
	const char *name;
	const char *seccomp_name; /* libseccomp has the names of its calls */
	int first_number;
	bool native; /* to its processor, so a label need not mention it */
};

/* Those of every processor, because a result that was saved on one can be read on any. */
#define ABI_COUNT 5
extern const struct abi abis[ABI_COUNT];

/* The index of the ABI with this name, or -1. */
int abi_named(const char *name);

/* src/arch supplies this: the ABI of a call that a native or a compat task made. */
const char *arch_abi_name(bool compat, int nr);

/* The calls that libseccomp may be too old to know. The table ends with a name of NULL. */
extern const struct newer_call {
	const char *name;
	const char *abi; /* NULL for all */
	int nr;
} newer_calls[];

#define SYSCALL_NAME_SIZE 40

/* Writes the call's name, or `syscall_N` if it has none. `nr` counts from the ABI's first. */
void syscall_name(int abi, int nr, char name[SYSCALL_NAME_SIZE]);

/* What ia32's socketcall() and ipc() stand for, by the indices of bpf/terms.h. Some are NULL. */
extern const char *const multiplexed_names[];

/* Whether syscall_name() gives this name to any call of any ABI. */
bool syscall_is_known(const char *name);

/* The names of all calls of all ABIs, sorted. The caller frees the list. */
text_list syscall_all_names(void);

/* Gives `mseal` for `syscall_462`, as an earlier release called it. Other names stay. */
const char *syscall_present_name(int abi, const char *name);

#define ERRNO_NAME_SIZE 24

/* Writes a name such as `EAGAIN`, or `errno_N` for a number without one. */
void errno_name(int number, char name[ERRNO_NAME_SIZE]);
