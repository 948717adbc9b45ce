/* Choosing and attaching the programs' variants, for a kernel that preempts programs. */
#pragma once

#include "capture/core/loader.h"

/* Decides between classic and guarded variants, once `preemption` is known. */
int variants_decide(struct loader *loader, const struct trace_request *request, struct error *err);

/*
 * Just before loading: puts a variant in the place of each program that is to be loaded and needs
 * one, in the skeleton too. Returns 0, or a negative errno with `err` filled.
 */
int variants_substitute(struct loader *loader, struct error *err);

/* Just after loading. Returns likewise. */
int variants_start(struct loader *loader, struct error *err);

/* `name` is as in "raw_syscalls/sys_enter". Returns NULL with errno set if it fails. */
struct bpf_link *variants_attach_classic(const struct loader *loader,
					 const struct bpf_program *program, const char *name);
