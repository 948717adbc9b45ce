/* Attaching the probe programs to kernel functions, as kprobes or through fentry. */
#pragma once

#include "model/calls.h"
#include "capture/core/loader.h"

enum probe_site {
	PROBE_DISPATCH,
	PROBE_VFS,
	PROBE_METHOD
};

struct probe_point {
	enum probe_site site;
	const char *function;
	const char *module; /* NULL for the kernel itself */
	uint64_t address;
	const struct call_facts *family; /* for PROBE_VFS */
	const char *slot; /* for PROBE_METHOD: its member of struct file_operations */
};

/* Its owner sets `loader`, and zeroes the rest. */
struct probe_links {
	struct loader *loader;
	VEC(struct attached_probe) probes;
	VEC(int) fentry_programs; /* they outlive their probes, for the kernel's counts of skips */
	uint32_t functions;
	struct btf *kernel_btf; /* once a probe has needed it */
};

static inline struct probe_control *probe_control_of(const struct loader *loader)
{
	return &loader->skeleton->bss->probe_control;
}

/*
 * The negative errno with which the kernel turns down every probe of this type, or 0 if it may take
 * some. It attaches nothing, and takes microseconds.
 */
int probe_type_refusal(enum probe_type type);

/* Probes a function, and its return unless it is the dispatcher. Returns 0 or a negative errno. */
int probe_links_add(struct probe_links *links, enum probe_type type,
		    const struct probe_point *point);

/* The name of the member of struct file_operations at this offset, or NULL. */
const char *probe_links_slot_at(const struct probe_links *links, uint32_t offset);

/* How often the kernel has skipped an fentry program, having preempted it in another thread. */
uint64_t probe_links_skips(const struct probe_links *links);

/* How often they have fired, for the target or anybody else. 0 unless the programs count that. */
uint64_t probe_links_hits(const struct probe_links *links);

/*
 * Ends the splitting by probes, and takes off the one that has cost most. Returns whether any are
 * left. Another thread may go on taking sums meanwhile.
 */
bool probe_links_drop_busiest(struct probe_links *links);

/* Takes all probes off, which takes seconds. */
void probe_links_drop_all(struct probe_links *links);

/* After the probes are off. */
void probe_links_free(struct probe_links *links);
