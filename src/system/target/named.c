#include "system/target/named.h"

#include <errno.h>
#include <string.h>

#include "model/cgroup_path.h"

#define LISTED_BYTES 300 /* of candidates, in one line */
#define ALIKE_LETTERS 3

/* How well a candidate fits what the user gave. Only the best count. */
enum fit {
	FIT_NONE,
	FIT_ALIKE,
	FIT_ID,
	FIT_END, /* it is the name without its pod or its namespace */
	FIT_WHOLE
};

struct candidate {
	struct named_target named;
	enum fit fit;
};

typedef VEC(struct candidate) candidate_list;

static char *name_in(const struct group *group, enum group_key key)
{
	struct group part = group_part(group, KEY(key));

	return key == BY_CONTAINER && !group->container ? NULL : group_label(&part);
}

/* The name of this kind that a cgroup goes by, or NULL. The caller frees it. */
static char *name_at(struct hierarchy *hierarchy, enum group_key key, const char *path)
{
	CLEANUP(group_free) struct group group = hierarchy_describe(hierarchy, path);

	if (key == BY_UNIT && !group.unit && names_match(NAMES("*.slice"), path))
		return xstrdup(basename(path));
	return name_in(&group, key);
}

/* The id of the container whose own cgroup this is, or NULL. The caller frees it. */
static char *id_at(const char *path)
{
	CLEANUP(text_list_free) text_list ids = cgroup_path_container_ids(path);

	return ids.len && strstr(basename(path), ids.at[ids.len - 1]) ? xstrdup(ids.at[ids.len - 1])
								      : NULL;
}

/* As name_at(), but NULL where the parent goes by the same. */
static char *name_from(struct hierarchy *hierarchy, enum group_key key, const char *path)
{
	AUTO_FREE char *parent = xasprintf("%.*s", (int)(basename(path) - path) - 1, path);
	AUTO_FREE char *above = name_at(hierarchy, key, parent);
	AUTO_FREE char *name = name_at(hierarchy, key, path);

	return name && strcmp(name, above ?: "") ? xstrdup(name) : NULL;
}

bool named_begins_at(const struct named_target *named, struct hierarchy *hierarchy,
		     const char *path)
{
	AUTO_FREE char *found = named->id ? id_at(path) : name_from(hierarchy, named->key, path);

	return found && !strcmp(found, named->id ?: named->name);
}

static enum fit fit_of(const struct named_target *named, const char *given)
{
	size_t length = strlen(named->name), wanted = strlen(given);
	const char *end = named->name + (length > wanted ? length - wanted : 0);

	if (!strcmp(named->name, given))
		return FIT_WHOLE;
	if (end > named->name && end[-1] == '/' && !strcmp(end, given))
		return FIT_END;
	if (named->id && !strncmp(named->id, given, wanted))
		return FIT_ID;

	AUTO_FREE char *start = xasprintf("%.*s", ALIKE_LETTERS, basename(given));

	return strcasestr(named->name, start) ? FIT_ALIKE : FIT_NONE;
}

static int compare_candidates(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return COMPARE(b->fit, a->fit) ?: strcmp(a->named.name, b->named.name);
}

static candidate_list find_candidates(struct hierarchy *hierarchy, enum group_key key,
				      const char *given)
{
	/* A pod may have its name only from its containers, which come after it. */
	CLEANUP(groups_free) group_list all UNUSED = hierarchy_present(hierarchy, UINT64_MAX);
	candidate_list candidates = { 0 };

	vec_each(cgroup, &hierarchy->cgroups) {
		char *name = name_from(hierarchy, key, cgroup->path);

		if (!name)
			continue;

		struct candidate *candidate = vec_push(&candidates);

		candidate->named =
			(struct named_target){ key, name,
					       key == BY_CONTAINER ? id_at(cgroup->path) : NULL,
					       xstrdup(cgroup->path) };
		candidate->fit = fit_of(&candidate->named, given);
	}
	vec_sort(&candidates, compare_candidates);
	return candidates;
}

/* Those that fit at least so well. The caller frees the text. */
static char *list_candidates(const candidate_list *candidates, enum fit least)
{
	char *text;
	FILE *out = xmemstream(&text, NULL);
	size_t more = 0;

	vec_each(candidate, candidates) {
		const struct named_target *named = &candidate->named;

		if (candidate->fit < least)
			break;
		if (candidate > candidates->at &&
		    (more || (size_t)ftell(out) + strlen(named->name) > LISTED_BYTES)) {
			more++;
			continue;
		}
		fprintf(out, "%s%s", candidate > candidates->at ? ", " : "", named->name);
		if (least && named->id && !strstr(named->id, named->name))
			fprintf(out, " (%.12s)", named->id);
	}
	if (more)
		fprintf(out, " and %zu more", more);
	fclose(out);
	return text;
}

/* While a pod or a container is being replaced, two cgroups go by its name. */
static bool is_ambiguous(const candidate_list *candidates)
{
	const struct candidate *best = candidates->at;

	vec_each(other, candidates)
		if (other > best && other->fit == best->fit &&
		    (best->fit == FIT_ID || strcmp(other->named.name, best->named.name) ||
		     (best->named.key == BY_CONTAINER && !strchr(best->named.name, '/'))))
			return true;
	return false;
}

static int choose_among(const candidate_list *candidates, const char *noun, const char *given,
			struct error *err)
{
	if (!candidates->len)
		return fail(err, -ENOENT, "no such %s: %s; none runs under cgroup v2 here", noun,
			    given);

	bool found = candidates->at->fit > FIT_ALIKE;
	AUTO_FREE char *list = list_candidates(candidates, found ? candidates->at->fit : FIT_NONE);

	if (!found)
		return fail(err, -ENOENT, "no such %s: %s; these run: %s", noun, given, list);
	if (is_ambiguous(candidates))
		return fail(err, -EINVAL, "%s could mean several %ss; give one of: %s", given, noun,
			    list);
	return 0;
}

int named_find(struct named_target *named, const struct target_spec *spec,
	       struct hierarchy *hierarchy, struct error *err)
{
	AUTO_FREE char *given =
		spec->named_by == BY_UNIT ? unit_whole_name(spec->cgroup) : xstrdup(spec->cgroup);
	int code = spec->named_by == BY_UNIT ? 0 : containers_watch(&hierarchy->containers);

	if (code)
		return fail_errno(err, code, "cannot watch for new containers by inotify");
	hierarchy_walk(hierarchy);
	if (!hierarchy->root)
		return fail(err, -ENOENT, "cgroup v2 is not mounted, and names need it");

	candidate_list candidates = find_candidates(hierarchy, spec->named_by, given);

	code = choose_among(&candidates, group_key_names[spec->named_by], given, err);
	if (!code && candidates.len) {
		*named = candidates.at->named;
		candidates.at->named = (struct named_target){ 0 };
		if (candidates.at->fit != FIT_ID) {
			free(named->id);
			named->id = NULL;
		}
	}
	vec_each(candidate, &candidates)
		named_free(&candidate->named);
	vec_free(&candidates);
	return code;
}

text_list named_cgroup_names(const struct named_target *named, const struct hierarchy *hierarchy)
{
	text_list names = { 0 };

	*vec_push(&names) = xstrdup(basename(named->path));
	if (named->key == BY_UNIT || named->id)
		return names;
	vec_each(known, &hierarchy->containers.all) {
		AUTO_FREE char *name = name_in(&known->names, named->key);

		if (!name || strcmp(name, named->name) ||
		    known->reading != hierarchy->containers.reading)
			continue;
		if (!known->names.container)
			add_pod_cgroup_names(&names, known->id, named->path);
		else
			add_container_cgroup_names(&names, known->id);
	}
	return names;
}

unsigned int named_depth(const struct named_target *named)
{
	AUTO_FREE char *id = id_at(named->path);
	unsigned int depth = 0;

	if (id || named->key == BY_POD)
		return 0;
	for (const char *at = named->path; *at; at++)
		depth += *at == '/';
	return depth;
}

void named_free(struct named_target *named)
{
	free(named->name);
	free(named->id);
	free(named->path);
	*named = (struct named_target){ 0 };
}
