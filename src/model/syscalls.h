/* What is known about system calls without asking the machine: names, and traits by name. */
#pragma once

#include <stdbool.h>

enum abi {
	ABI_X64,
	ABI_IA32,
	ABI_X32,
	ABI_COUNT
};

extern const char *const abi_names[ABI_COUNT];

#define SYSCALL_NAME_SIZE 40

/* Writes the call's name, or `syscall_N` for a number without one. `nr` has no x32 bit. */
void syscall_name(enum abi abi, int nr, char name[SYSCALL_NAME_SIZE]);

/* The inverse of syscall_name(). Returns false if this ABI has no such call. */
bool syscall_number(enum abi abi, const char *name, int *nr);

/* Whether a successful call of this name returns a number of bytes moved. */
bool syscall_moves_bytes(const char *name);

/* Whether the first argument of a call of this name is a descriptor. */
bool syscall_takes_descriptor(const char *name);

#define ERRNO_NAME_SIZE 24

/* Writes a name such as `EAGAIN`, or `errno_N` for a number without one. */
void errno_name(int number, char name[ERRNO_NAME_SIZE]);
