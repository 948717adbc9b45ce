#include "capture/uring/programs.h"

#include <string.h>

#include "model/opcodes.h"

#define PREFIX "btf_trace_io_uring_"
#define MULTISHOTS 4096
#define FIRST_FLAG "REQ_F_FIXED_FILE_BIT"

/* What an argument of each tracepoint must point to. */
static const struct {
	const char *tracepoint;
	int argument;
	const char *type; /* "" for anything */
} needs[] = {
	{ "req_failed", 0, "io_uring_sqe" },
	{ "req_failed", 1, "io_kiocb" },
	{ "queue_async_work", 0, "io_kiocb" },
	{ "poll_arm", 0, "io_kiocb" },
	{ "task_add", 0, "io_kiocb" },
	{ "cqe_overflow", 0, "" },
	{ "complete", 1, "" },
	{ "create", 1, "" },
};

/* The fields that the programs read without asking whether they are there. */
static const struct {
	const char *type;
	const char *const *members;
} fields[] = {
	{ "io_kiocb",
	  NAMES("file", "opcode", "flags", "cqe", "ctx", "comp_list", "apoll_events", "work") },
	{ "io_ring_ctx", NAMES("refs", "submit_state", "file_table") },
	{ "io_submit_state", NAMES("free_list", "compl_reqs", "link") },
	{ "io_cqe", NAMES("user_data", "res", "fd") },
	{ "io_worker", NAMES("cur_work") },
	{ "task_struct", NAMES("worker_private", "io_uring") },
};

/* One pass over the kernel's types finds all these, where a search by name is a pass of its own. */
struct survey {
	const struct btf *btf;
	VEC(uint32_t) tracepoints;
	size_t fitting_types;
	uint64_t multishot_flags;
};

static const char *name_at(const struct btf *btf, uint32_t offset)
{
	return btf__name_by_offset(btf, offset);
}

// NOLINTNEXTLINE(misc-no-recursion): it goes only as deep as unnamed members nest.
static bool has_member(const struct btf *btf, const struct btf_type *type, const char *name)
{
	for (int i = 0; btf_is_composite(type) && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		if (member->name_off ? !strcmp(name_at(btf, member->name_off), name)
				     : has_member(btf, btf__type_by_id(btf, member->type), name))
			return true;
	}
	return false;
}

static void survey_struct(struct survey *self, const struct btf_type *type)
{
	for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
		const char *const *member = fields[i].members;

		if (strcmp(name_at(self->btf, type->name_off), fields[i].type) != 0)
			continue;
		while (*member && has_member(self->btf, type, *member))
			member++;
		self->fitting_types |= *member ? 0 : 1U << i;
	}
}

/* The enum of a request's flags has no name, so CO-RE cannot find it. */
static void survey_enum(struct survey *self, const struct btf_type *type)
{
	const struct btf_enum *values = btf_enum(type);

	if (!btf_vlen(type) || strcmp(name_at(self->btf, values->name_off), FIRST_FLAG) != 0)
		return;
	for (const struct btf_enum *value = values; value < values + btf_vlen(type); value++)
		if (strstr(name_at(self->btf, value->name_off), "MULTISHOT"))
			self->multishot_flags |= 1ULL << (value->val & 63);
}

/* A tracepoint's type is a pointer to a function, whose first argument is not the program's. */
static const struct btf_type *prototype_of(const struct survey *self, const char *tracepoint)
{
	vec_each(id, &self->tracepoints) {
		const struct btf_type *type = btf__type_by_id(self->btf, *id);

		if (!strcmp(name_at(self->btf, type->name_off) + strlen(PREFIX), tracepoint))
			return btf__type_by_id(self->btf,
					       btf__type_by_id(self->btf, type->type)->type);
	}
	return NULL;
}

static bool passes(const struct survey *self, const char *tracepoint, int argument,
		   const char *type)
{
	const struct btf_type *prototype = prototype_of(self, tracepoint);

	return prototype && argument + 1 < btf_vlen(prototype) &&
	       kernel_types_points_to(self->btf, btf_params(prototype)[argument + 1].type, type);
}

static bool passes_fields_of_cqe(const struct survey *self)
{
	const struct btf_type *prototype = prototype_of(self, "complete");

	return prototype && btf_vlen(prototype) > 5 && !passes(self, "complete", 2, "");
}

struct uring_shape uring_shape_of(const struct btf *btf)
{
	struct survey self = { btf };

	for (uint32_t id = 1, count = btf__type_cnt(btf); id < count; id++) {
		const struct btf_type *type = btf__type_by_id(btf, id);

		if (btf_is_struct(type))
			survey_struct(&self, type);
		else if (btf_is_enum(type))
			survey_enum(&self, type);
		else if (btf_is_typedef(type) &&
			 !strncmp(name_at(btf, type->name_off), PREFIX, strlen(PREFIX)))
			*vec_push(&self.tracepoints) = id;
	}
	struct uring_shape shape = {
		passes(&self, "submit_req", 0, "io_kiocb")   ? "io_uring_submit_req"
		: passes(&self, "submit_sqe", 0, "io_kiocb") ? "io_uring_submit_sqe"
							     : NULL,
		passes(&self, "complete", 2, "io_uring_cqe"),
		self.multishot_flags,
	};
	bool fits = self.fitting_types == (1U << ARRAY_SIZE(fields)) - 1 && shape.multishot_flags &&
		    (shape.passes_cqe || passes_fields_of_cqe(&self));

	for (size_t i = 0; i < ARRAY_SIZE(needs); i++)
		fits &= passes(&self, needs[i].tracepoint, needs[i].argument, needs[i].type);
	vec_free(&self.tracepoints);
	return fits ? shape : (struct uring_shape){ 0 };
}

static void load_programs(struct loader *loader, const char *submit)
{
	if (!strcmp(submit, "io_uring_submit_req"))
		LOAD(loader, on_submit);
	else
		LOAD(loader, on_submit_sqe);
	LOAD(loader, on_refusal);
	LOAD(loader, on_offload);
	LOAD(loader, on_poll);
	LOAD(loader, on_ready);
	LOAD(loader, on_overflow);
	LOAD(loader, on_complete);
	LOAD(loader, reap_requests);
	if (loader->is_classic) {
		LOAD(loader, sweep_at_event);
		LOAD(loader, on_ready_again);
	}
}

void uring_programs_prepare(struct loader *loader)
{
	struct trace_bpf *skeleton = loader->skeleton;
	const struct btf *btf = loader->types.whole;
	struct uring_shape shape = uring_shape_of(btf);
	struct uring_rules *rules = &skeleton->rodata->uring_rules;

	if (!shape.submit)
		return;
	*rules = (struct uring_rules){ true, shape.passes_cqe, shape.multishot_flags };
	if (loader->is_classic)
		rules->request_type = loader_cast_type(loader, "io_kiocb");
	load_programs(loader, shape.submit);
	bpf_map__set_max_entries(skeleton->maps.inflight_table, INFLIGHT_SLOTS);
	bpf_map__set_max_entries(skeleton->maps.multishots, MULTISHOTS);
	for (unsigned int opcode = 0; opcode < OPCODE_LIMIT; opcode++) {
		char name[SYSCALL_NAME_SIZE];

		opcode_name(opcode, name);
		rules->takes_file[opcode] = opcode_facts(name)->flags & TAKES_FD;
	}
}

/* Submissions come last, so that each one that is seen is also seen to end. */
int uring_programs_attach(struct loader *loader, struct error *err)
{
	const struct trace_bpf *skeleton = loader->skeleton;
	int code = loader_count_skips(loader, SKIP_SUBMIT, skeleton->progs.on_submit, err)
			   ?: loader_count_skips(loader, SKIP_COMPLETE, skeleton->progs.on_complete,
						 err);

	code = code ?: ATTACH(loader, on_complete, err) ?: ATTACH(loader, on_overflow, err);
	code = code ?: ATTACH(loader, on_offload, err) ?: ATTACH(loader, on_poll, err);
	code = code ?: ATTACH(loader, on_ready, err) ?: ATTACH(loader, on_ready_again, err);
	code = code ?: ATTACH(loader, on_refusal, err);
	return code ?: ATTACH(loader, on_submit, err) ?: ATTACH(loader, on_submit_sqe, err);
}
