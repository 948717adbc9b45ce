#include "capture/core/cgroups.h"

#include "base/clock.h"
#include "capture/core/sums.h"
#include "system/target/cgroup.h"

#define RING_BYTES (256U << 10)
#define WALK_GAP_NS (60 * NS_PER_S) /* walks make up for events that found the ring full */

void cgroups_prepare(struct loader *loader, const struct trace_request *request)
{
	const struct btf *types = loader->types.whole;
	bool has_cgroups =
		btf__find_by_name_kind(types, "btf_trace_cgroup_mkdir", BTF_KIND_TYPEDEF) > 0;

	loader->skeleton->rodata->awaits_cgroups = request->target.named_by;
	bpf_map__set_max_entries(loader->skeleton->maps.cgroup_events, RING_BYTES);
	bpf_program__set_autoload(loader->skeleton->progs.on_cgroup_made, has_cgroups);
	bpf_program__set_autoload(loader->skeleton->progs.on_cgroup_removed, has_cgroups);
}

static int add_event(void *context, void *data, size_t size UNUSED)
{
	const struct cgroup_event *event = data;

	hierarchy_add(context, event->id, event->path, event->removed);
	return 0;
}

/* Returns whether it is new. */
static bool add_to_target(struct control *control, uint64_t id)
{
	for (int i = 0; i < TARGET_CGROUPS; i++)
		if (control->cgroup_ids[i] == id)
			return false;
	control->cgroup_ids[__atomic_fetch_add(&control->cgroups_added, 1, __ATOMIC_SEQ_CST) %
			    TARGET_CGROUPS] = id;
	__atomic_add_fetch(&control->generation, 1, __ATOMIC_SEQ_CST);
	return true;
}

static void await_name(struct cgroups *self, const char *text)
{
	__u64 *hashes = self->loader->skeleton->bss->awaited_cgroups.hashes;
	union cgroup_name name = { .words = { 0 } };

	snprintf(name.text, sizeof(name.text), "%s", text);

	__u64 hash = cgroup_name_hash(&name);

	for (int i = 0; i < AWAITED_NAMES; i++)
		if (hashes[i] == hash)
			return;
	__atomic_store_n(&hashes[self->awaited++ % AWAITED_NAMES], hash, __ATOMIC_SEQ_CST);
}

/*
 * A runtime writes a container's name some time before it makes the cgroup, so the programs mostly
 * know what to wait for. A cgroup that they have missed joins here.
 */
static void follow_name(struct cgroups *self)
{
	const struct named_target *named = &self->target->named;
	struct hierarchy *hierarchy = &self->target->hierarchy;
	int room = TARGET_CGROUPS;

	if (named->key != BY_UNIT)
		containers_read(&hierarchy->containers);
	hierarchy->has_fresh_names = true;

	CLEANUP(text_list_free) text_list names = named_cgroup_names(named, hierarchy);

	vec_each(name, &names)
		await_name(self, *name);
	ring_buffer__consume(self->ring);
	for (size_t i = hierarchy->cgroups.len; i-- && room;) {
		const struct known_cgroup *cgroup = &hierarchy->cgroups.at[i];

		if (cgroup->removed_ns || !named_begins_at(named, hierarchy, cgroup->path))
			continue;
		room--;
		if (add_to_target(self->loader->control, cgroup->id))
			self->came_late |= cgroup_is_populated(hierarchy->root, cgroup->path);
	}
}

static void walk(struct cgroups *self)
{
	self->walked_ns = monotonic_ns();
	hierarchy_walk(&self->target->hierarchy);
}

int cgroups_open(struct cgroups *cgroups, struct loader *loader, struct target *target,
		 const struct trace_request *request, struct error *err)
{
	struct awaited_cgroups *awaited = &loader->skeleton->bss->awaited_cgroups;

	*cgroups = (struct cgroups){ loader, target };

	int code = loader_open_ring(&cgroups->ring, loader->skeleton->maps.cgroup_events, add_event,
				    &target->hierarchy, err);

	code = code ?: ATTACH(loader, on_cgroup_made, err) ?: ATTACH(loader, on_cgroup_removed, err);
	if (code)
		return code;
	if (target->cgroup_id)
		add_to_target(loader->control, target->cgroup_id);
	if (grouping_keys(request->by) & OWNER_KEYS)
		containers_read(&target->hierarchy.containers);
	if (!target->named.key)
		return 0;
	walk(cgroups);
	vec_each(cgroup, &target->hierarchy.cgroups)
		if (!strcmp(cgroup->path, "/"))
			awaited->root_id = cgroup->id;
	awaited->depth = named_depth(&target->named);
	follow_name(cgroups);
	cgroups->came_late = false;
	return 0;
}

int cgroups_event_fd(const struct cgroups *cgroups)
{
	return cgroups->ring ? ring_buffer__epoll_fd(cgroups->ring) : -1;
}

int cgroups_name_fd(const struct cgroups *cgroups)
{
	return cgroups->ring && cgroups->target->hierarchy.containers.watches
		       ? cgroups->target->hierarchy.containers.inotify_fd
		       : -1;
}

void cgroups_update(struct cgroups *cgroups)
{
	cgroups->target->hierarchy.has_fresh_names = false;
	if (cgroups->target->named.key)
		follow_name(cgroups);
	else
		ring_buffer__consume(cgroups->ring);
}

static void walk_if_due(struct cgroups *self)
{
	if (self->walked_ns && monotonic_ns() < self->walked_ns + WALK_GAP_NS)
		return;
	ring_buffer__consume(self->ring);
	walk(self);
}

const char *cgroups_path(struct cgroups *cgroups, uint64_t id)
{
	const struct hierarchy *hierarchy = &cgroups->target->hierarchy;

	if (id && !hierarchy_find(hierarchy, id))
		ring_buffer__consume(cgroups->ring);
	if (id && !hierarchy_find(hierarchy, id))
		walk_if_due(cgroups);

	const struct known_cgroup *found = hierarchy_find(hierarchy, id);

	return found ? found->path : NULL;
}

void cgroups_add_owners(struct cgroups *cgroups, unsigned int keys, struct group *group)
{
	if (!group->cgroup || !(keys & OWNER_KEYS))
		return;

	CLEANUP(group_free)
	struct group all = hierarchy_describe(&cgroups->target->hierarchy, group->cgroup);
	struct group part = group_part(&all, keys);

	free(group->cgroup);
	group->cgroup = xstrdup_or_null(part.cgroup);
	group->unit = xstrdup_or_null(part.unit);
	group->container = xstrdup_or_null(part.container);
	group->pod_namespace = xstrdup_or_null(part.pod_namespace);
	group->pod = xstrdup_or_null(part.pod);
}

static void add_quota(struct cgroups *self, struct spent_quota *slot, sign_list *quotas)
{
	struct sign sign = { SIGN_QUOTA, .count = 1, .ns = (double)take(&slot->held_ns),
			     .amount = (double)slot->thousandths };
	const char *path = cgroups_path(self, take(&slot->cgroup_id));

	if (!path)
		return;

	CLEANUP(group_free) struct group group = hierarchy_describe(&self->target->hierarchy, path);
	AUTO_FREE char *place = group_place(&group);
	AUTO_FREE char *name = place && *place != '/' ? xstrdup(place)
			       : group.unit && !strcmp(group.unit, basename(path))
				       ? xasprintf("unit %s", group.unit)
				       : xasprintf("cgroup %s", path);

	sign.name = name;
	signs_add(quotas, &sign);
}

void cgroups_drain(struct cgroups *cgroups, struct evidence *evidence)
{
	struct spent_quota *slots = cgroups->loader->skeleton->bss->spent_quotas;

	cgroups_update(cgroups);
	for (struct spent_quota *slot = slots; slot < slots + QUOTA_SLOTS; slot++)
		if (slot->cgroup_id)
			add_quota(cgroups, slot, &evidence->quotas);
	if (cgroups->came_late)
		note_add(&evidence->notes, NOTE_JOINED_LATE, NULL, 0);
	cgroups->came_late = false;
}

group_list cgroups_present(struct cgroups *cgroups, uint64_t since_ns)
{
	walk_if_due(cgroups);
	if (!cgroups->target->hierarchy.is_whole)
		return (group_list){ 0 };
	return hierarchy_present(&cgroups->target->hierarchy, since_ns);
}

void cgroups_close(struct cgroups *cgroups)
{
	ring_buffer__free(cgroups->ring);
	*cgroups = (struct cgroups){ 0 };
}
