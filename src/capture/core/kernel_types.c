#include "capture/core/kernel_types.h"

#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/text.h"

struct copier {
	const struct btf *whole;
	struct btf *excerpt;
	uint32_t *new_ids; /* by the id in the whole; 0 until a type is copied */
	bool failed;
};

/* What CO-RE looks for by its name. */
static const char *root_name(const struct btf *btf, uint32_t id)
{
	const struct btf_type *type = btf__type_by_id(btf, id);
	bool is_root = btf_is_composite(type) || btf_is_any_enum(type) || btf_is_typedef(type);

	return is_root && type->name_off ? btf__name_by_offset(btf, type->name_off) : NULL;
}

/* CO-RE ignores what follows three underscores. */
static char *without_suffix(const char *name)
{
	const char *suffix = strstr(name, "___");

	return xasprintf("%.*s", (int)(suffix ? (size_t)(suffix - name) : strlen(name)), name);
}

static int compare_names(const void *a, const void *b)
{
	return strcmp(*(char *const *)a, *(char *const *)b);
}

/* The `index`th type that this one is made of, or NULL past the last. */
static __u32 *part_of(const struct btf *btf, uint32_t id, uint32_t index)
{
	struct btf_type *type = (struct btf_type *)btf__type_by_id(btf, id);

	if (btf_is_composite(type))
		return index < btf_vlen(type) ? &btf_members(type)[index].type : NULL;
	if (btf_is_array(type) && index < 2)
		return index ? &btf_array(type)->index_type : &btf_array(type)->type;
	return !index && (btf_is_mod(type) || btf_is_typedef(type)) ? &type->type : NULL;
}

// NOLINTNEXTLINE(misc-no-recursion): it goes only as deep as the kernel's structures nest.
static uint32_t copy_type(struct copier *self, uint32_t id)
{
	if (!id || self->new_ids[id])
		return self->new_ids[id];

	const struct btf_type *type = btf__type_by_id(self->whole, id);
	int new_id = btf_is_ptr(type) ? btf__add_ptr(self->excerpt, 0)
				      : btf__add_type(self->excerpt, self->whole, type);

	if (new_id < 0) {
		self->failed = true;
		return 0;
	}
	self->new_ids[id] = (uint32_t)new_id;
	for (uint32_t index = 0; part_of(self->whole, id, index); index++) {
		uint32_t part = copy_type(self, *part_of(self->whole, id, index));

		*part_of(self->excerpt, (uint32_t)new_id, index) = part;
	}
	return (uint32_t)new_id;
}

struct btf *kernel_types_excerpt(const struct btf *whole, const struct btf *object)
{
	AUTO_FREE uint32_t *new_ids = xcalloc(btf__type_cnt(whole), sizeof(*new_ids));
	struct copier copier = { whole, btf__new_empty(), new_ids };
	CLEANUP(text_list_free) text_list names = { 0 };

	if (!copier.excerpt)
		return NULL;
	for (uint32_t id = 1; id < btf__type_cnt(object); id++)
		if (root_name(object, id))
			*vec_push(&names) = without_suffix(root_name(object, id));
	vec_sort(&names, compare_names);
	for (uint32_t id = 1, count = btf__type_cnt(whole); id < count && names.len; id++) {
		const char *name = root_name(whole, id);

		if (name && bsearch(&name, names.at, names.len, sizeof(name), compare_names))
			copy_type(&copier, id);
	}
	if (!copier.failed)
		return copier.excerpt;
	btf__free(copier.excerpt);
	return NULL;
}

static void close_excerpt(struct kernel_types *types)
{
	if (*types->path)
		close(types->fd);
	*types->path = '\0';
}

int kernel_types_open(struct kernel_types *types)
{
	struct rlimit size;

	*types = (struct kernel_types){ btf__load_vmlinux_btf() };
	if (!types->whole)
		return -errno;
	/* Given an excerpt, libbpf looks in no module, and Unix sockets can be built as one. */
	if (getrlimit(RLIMIT_FSIZE, &size) || size.rlim_cur != RLIM_INFINITY ||
	    btf__find_by_name_kind(types->whole, "unix_sock", BTF_KIND_STRUCT) < 0)
		return 0;
	types->fd = memfd_create("kernel types", MFD_CLOEXEC);
	if (types->fd >= 0)
		snprintf(types->path, sizeof(types->path), "/proc/self/fd/%d", types->fd);
	if (access(types->path, R_OK))
		close_excerpt(types);
	return 0;
}

int kernel_types_write(struct kernel_types *types, const struct btf *object)
{
	if (!*types->path)
		return 0;

	struct btf *excerpt = kernel_types_excerpt(types->whole, object);
	uint32_t size = 0;
	const void *bytes = excerpt ? btf__raw_data(excerpt, &size) : NULL;
	bool written = bytes && write(types->fd, bytes, size) == (ssize_t)size;

	btf__free(excerpt);
	return written ? 0 : -ENOMEM;
}

void kernel_types_drop_whole(struct kernel_types *types)
{
	btf__free(types->whole);
	types->whole = NULL;
}

void kernel_types_close(struct kernel_types *types)
{
	close_excerpt(types);
	kernel_types_drop_whole(types);
}

static const struct btf_type *unqualified(const struct btf *btf, uint32_t id)
{
	return btf__type_by_id(btf, (uint32_t)btf__resolve_type(btf, id));
}

bool kernel_types_points_to(const struct btf *btf, uint32_t id, const char *name)
{
	const struct btf_type *type = unqualified(btf, id);

	if (!*name)
		return type && btf_is_ptr(type);
	type = type && btf_is_ptr(type) ? unqualified(btf, type->type) : NULL;
	return type && !strcmp(btf__name_by_offset(btf, type->name_off), name);
}

const struct btf_member *kernel_types_method(const struct btf *btf, const char *name,
					     uint32_t offset)
{
	int id = btf__find_by_name_kind(btf, "file_operations", BTF_KIND_STRUCT);
	const struct btf_type *type = id < 0 ? NULL : btf__type_by_id(btf, id);

	for (uint32_t i = 0; type && i < btf_vlen(type); i++) {
		const struct btf_member *member = &btf_members(type)[i];

		if (name ? !strcmp(btf__name_by_offset(btf, member->name_off), name)
			 : member->offset == 8 * offset)
			return member;
	}
	return NULL;
}

/* By names, since a module's BTF may have its own copy of a type. */
static bool is_same_type(const struct btf *btf, uint32_t left, uint32_t right)
{
	const struct btf_type *a = unqualified(btf, left), *b = unqualified(btf, right);

	while (a && b && btf_is_ptr(a) && btf_is_ptr(b)) {
		a = unqualified(btf, a->type);
		b = unqualified(btf, b->type);
	}
	if (!a || !b)
		return a == b;
	return btf_kind(a) == btf_kind(b) && !strcmp(btf__name_by_offset(btf, a->name_off),
						     btf__name_by_offset(btf, b->name_off));
}

static bool fits_slot(const struct btf *btf, const struct btf_type *prototype, const char *slot)
{
	const struct btf_member *member = kernel_types_method(btf, slot, 0);
	const struct btf_type *pointer = member ? unqualified(btf, member->type) : NULL;
	const struct btf_type *wanted =
		pointer && btf_is_ptr(pointer) ? unqualified(btf, pointer->type) : NULL;
	bool fits = wanted && btf_is_func_proto(wanted) &&
		    btf_vlen(wanted) == btf_vlen(prototype) &&
		    is_same_type(btf, wanted->type, prototype->type);

	for (int i = 0; fits && i < btf_vlen(wanted); i++)
		fits = is_same_type(btf, btf_params(wanted)[i].type, btf_params(prototype)[i].type);
	return fits;
}

/* The dispatcher and the stubs take the saved registers, and the file layer takes a file. */
static bool is_of_a_layer(const struct btf *btf, const struct btf_type *prototype)
{
	uint32_t first = btf_vlen(prototype) ? btf_params(prototype)->type : 0;

	return kernel_types_points_to(btf, first, "pt_regs") ||
	       (btf_vlen(prototype) >= 4 && kernel_types_points_to(btf, first, "file"));
}

int kernel_types_find_probed(const struct btf *btf, const char *function, const char *slot)
{
	int id = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC);

	if (id < 0)
		return id;

	const struct btf_type *prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);

	return (slot ? fits_slot(btf, prototype, slot) : is_of_a_layer(btf, prototype)) ? id
											: -ENOTUNIQ;
}
