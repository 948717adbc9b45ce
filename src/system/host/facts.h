/* Facts about this machine, from /proc and /sys. */
#pragma once

#include <stdbool.h>

#include "model/result.h"

/* The first line of a file, without its newline, or NULL. The caller frees it. */
char *host_read_line(const char *path);

/* The number at the start of a text or a file, or `otherwise` if there is none that fits. */
long host_parse_number(const char *text, long otherwise);
long host_read_number(const char *path, long otherwise);

/* The value in the next "KEY: value" line of a file, or NULL. The caller frees it. */
char *host_find_field(FILE *file, const char *key);

/* The page faults of all processes since boot, or 0. */
long host_page_faults(void);

/* Fills `machine`, which the caller frees. */
void host_describe(struct machine *machine);

/* Whether this process runs under a seccomp filter. */
bool host_filters_us(void);

#define HOST_BTF_PATH "/sys/kernel/btf/vmlinux"

bool host_has_btf(void);
bool host_has_kprobes(void);
bool host_has_counters(void);
bool host_has_offline_cpus(void);

/* Whether user space can read this clock source, which the vDSO needs, and it is quick. */
bool host_clock_is_fast(const char *source);

/* Where to make files: TMPDIR, or else a folder that is seldom a tmpfs. */
const char *host_scratch_folder(void);
bool host_is_on_disk(const char *path);

/* This process's vDSO, as an ELF file. Returns NULL if it has none. */
const char *host_vdso(size_t *size);
