/*
 * An excerpt of the kernel's BTF, with only the types that our programs name. For each of those,
 * libbpf searches all that it is given, and the whole takes it longer than verifying the programs.
 */
#pragma once

#include <bpf/btf.h>
#include <stdbool.h>
#include <stdint.h>

struct kernel_types {
	struct btf *whole;
	int fd;
	char path[32]; /* for libbpf's `btf_custom_path`; empty if it must use the whole */
};

/*
 * Reads the whole, and makes an empty file for the excerpt if it can. Like the next, it returns 0
 * or a negative errno. kernel_types_close() follows in any case.
 */
int kernel_types_open(struct kernel_types *types);

/* Writes the excerpt for an object's own BTF. */
int kernel_types_write(struct kernel_types *types, const struct btf *object);

/* Frees the whole, before libbpf reads a copy of its own. */
void kernel_types_drop_whole(struct kernel_types *types);

/* Also accepts one that is all zeros, or closed. */
void kernel_types_close(struct kernel_types *types);

/* The types of `whole` that `object` names, and all that they hold. Pointers lose their targets. */
struct btf *kernel_types_excerpt(const struct btf *whole, const struct btf *object);

/*
 * The type id of a function that we probe, or a negative errno. BTF describes one function of each
 * name, and that may be a namesake, even one that was inlined. fentry would then save only that
 * one's arguments, and the real function would run with the rest overwritten. So a file's method
 * must have the very prototype of its `slot` in struct file_operations. For other functions `slot`
 * is NULL.
 */
int kernel_types_find_probed(const struct btf *btf, const char *function, const char *slot);

/* The member of struct file_operations of this name, or for NULL at this offset; or else NULL. */
const struct btf_member *kernel_types_method(const struct btf *btf, const char *name,
					     uint32_t offset);

/* Whether a type is a pointer to one of this name, or for "" any pointer. */
bool kernel_types_points_to(const struct btf *btf, uint32_t id, const char *name);
