#include "system/loader/kernel_types.h"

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

int kernel_types_find_probed(const struct btf *btf, const char *function)
{
	static const struct {
		const char *first;
		int least_arguments;
	} shapes[] = { { "pt_regs", 1 }, { "kiocb", 2 }, { "file", 4 } };
	int id = btf__find_by_name_kind(btf, function, BTF_KIND_FUNC);

	if (id < 0)
		return id;

	const struct btf_type *prototype = btf__type_by_id(btf, btf__type_by_id(btf, id)->type);

	for (size_t i = 0; i < ARRAY_SIZE(shapes); i++)
		if (btf_vlen(prototype) >= shapes[i].least_arguments &&
		    kernel_types_points_to(btf, btf_params(prototype)->type, shapes[i].first))
			return id;
	return -ENOTUNIQ;
}
