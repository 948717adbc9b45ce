/*
 * Keeps the target's hierarchy up to date from the kernel's events, and tells the programs which
 * cgroups are the target's.
 */
#pragma once

#include "capture/core/loader.h"
#include "model/evidence.h"

/* All zeros is one that is not open. */
struct cgroups {
	struct loader *loader;
	struct target *target;
	struct ring_buffer *ring;
	unsigned int awaited; /* how many names the programs have been given */
	uint64_t walked_ns;
	bool came_late; /* in this interval, a cgroup joined the target with processes in it */
};

/* Before the programs are loaded. */
void cgroups_prepare(struct loader *loader, const struct trace_request *request);

/* Before counting begins. Returns 0, or a negative errno with `err` filled. */
int cgroups_open(struct cgroups *cgroups, struct loader *loader, struct target *target,
		 const struct trace_request *request, struct error *err);

/* Call cgroups_update() as soon as one of these two can be read. Either may be -1. */
int cgroups_event_fd(const struct cgroups *cgroups);
int cgroups_name_fd(const struct cgroups *cgroups);
void cgroups_update(struct cgroups *cgroups);

/* NULL if it is not known. It holds until the next call of any of these functions. */
const char *cgroups_path(struct cgroups *cgroups, uint64_t id);

/* Gives a group that has a `cgroup` the fields of these keys in its place. */
void cgroups_add_owners(struct cgroups *cgroups, unsigned int keys, struct group *group);

/* At an interval's end, before the sources are drained. */
void cgroups_drain(struct cgroups *cgroups, struct evidence *evidence);

/* As hierarchy_present(), but empty if not all cgroups can be seen from here. */
group_list cgroups_present(struct cgroups *cgroups, uint64_t since_ns);

void cgroups_close(struct cgroups *cgroups);
