#include "analysis/faults/sites.h"

struct division division_begin(const struct fault_evidence *evidence)
{
	return (struct division){ evidence, .indices = xcalloc((evidence->files.len + 2) *
								       FAULT_KIND_COUNT * 2,
							       sizeof(uint32_t)) };
}

void division_free(struct division *self)
{
	vec_free(&self->sites);
	free(self->indices);
}

static int compare_files(const void *id, const void *file)
{
	return COMPARE(*(const uint64_t *)id, ((const struct fault_file *)file)->id);
}

/* The two places after the evidence's files are for no file, and for any that it lacks. */
static size_t file_index(const struct fault_evidence *evidence, uint64_t id)
{
	const struct fault_file *file =
		id > OTHER_FILES && evidence->files.len
			? bsearch(&id, evidence->files.at, evidence->files.len, sizeof(*file),
				  compare_files)
			: NULL;

	return file && file->path ? (size_t)(file - evidence->files.at)
				  : evidence->files.len + !!id;
}

static uint32_t *index_of(const struct division *self, uint64_t id, enum fault_kind kind,
			  bool major)
{
	return &self->indices[(file_index(self->evidence, id) * FAULT_KIND_COUNT + kind) * 2 +
			      major];
}

struct site *site_of(struct division *self, uint64_t id, enum fault_kind kind, bool major)
{
	size_t file = file_index(self->evidence, id), files = self->evidence->files.len;
	uint32_t *index = index_of(self, id, kind, major);

	if (!*index) {
		vec_push(&self->sites)->row = (struct fault_row){
			kind,
			major,
			{ .other = file > files,
			  .path = file < files ? xstrdup(self->evidence->files.at[file].path)
					       : NULL },
			.waits.calls = NAN
		};
		*index = (uint32_t)self->sites.len;
	}
	return &self->sites.at[*index - 1];
}

const struct site *known_site(const struct division *self, uint64_t site, bool major)
{
	uint32_t index = *index_of(self, site & SITE_FILE, fault_kind_of(site, major), major);

	return index ? &self->sites.at[index - 1] : NULL;
}

bool is_in_fault(const struct stack *stack, const enum frame_role *roles)
{
	return !(stack->flags & STACK_IN_WINDOW) &&
	       place_stack(stack, roles, SHAPE_PLAIN).part == CPU_FAULTS;
}
