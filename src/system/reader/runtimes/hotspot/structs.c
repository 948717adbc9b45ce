#include "system/reader/runtimes/hotspot/structs.h"

#include <string.h>
#include <sys/param.h>

#define MOST_ENTRIES 4096 /* of one table */
#define NAME_BYTES 128
#define FLAG_PREFIX "-XX:"

/* One of the exported tables. Each part of its layout is a variable of its own. */
struct table {
	struct target_memory *memory;
	struct exports exports;
	const char *entry; /* what the names of those variables have in common */
};

static uint64_t exported(const struct table *table, const char *suffix)
{
	AUTO_FREE char *name = xasprintf("gHotSpotVM%s%s", table->entry, suffix);
	uint64_t address = table->exports.find(table->exports.context, name);

	return address ? memory_word(table->memory, address) : 0;
}

/* Whether the string that this word points at has any text. */
static bool read_name(struct target_memory *memory, uint64_t address, char name[NAME_BYTES])
{
	uint64_t text = memory_word(memory, address);

	*name = '\0';
	return text && *memory_text(memory, text, name, NAME_BYTES);
}

static int compare_entries(const void *a, const void *b)
{
	return strcmp(((const struct vm_entry *)a)->name, ((const struct vm_entry *)b)->name);
}

/* For the tables that have a name and a number in each entry. */
static void read_pairs(struct vm *vm, const struct table *table, const char *name_member,
		       const char *value_member)
{
	uint64_t entry = exported(table, "s"), stride = exported(table, "EntryArrayStride");
	uint64_t name_at = exported(table, name_member), value_at = exported(table, value_member);
	char name[NAME_BYTES];

	for (int i = 0; i < MOST_ENTRIES && read_name(vm->memory, entry + name_at, name);
	     i++, entry += stride)
		*vec_push(&vm->entries) = (struct vm_entry){
			xstrdup(name), memory_number(vm->memory, entry + value_at, sizeof(uint32_t))
		};
}

static const char *unqualified(const char *type)
{
	return strncmp(type, "const ", strlen("const ")) ? type : type + strlen("const ");
}

/* A field whose type is not listed is a pointer. */
static void read_fields(struct vm *vm, const struct table *table)
{
	uint64_t entry = exported(table, "s"), stride = exported(table, "EntryArrayStride");
	uint64_t owner_at = exported(table, "EntryTypeNameOffset");
	uint64_t field_at = exported(table, "EntryFieldNameOffset");
	uint64_t type_at = exported(table, "EntryTypeStringOffset");
	uint64_t is_static_at = exported(table, "EntryIsStaticOffset");
	uint64_t places_at[] = { exported(table, "EntryOffsetOffset"),
				 exported(table, "EntryAddressOffset") };
	char owner[NAME_BYTES], field[NAME_BYTES], type[NAME_BYTES];
	struct vm types = *vm;

	for (int i = 0; i < MOST_ENTRIES && read_name(vm->memory, entry + owner_at, owner);
	     i++, entry += stride) {
		bool is_static = memory_number(vm->memory, entry + is_static_at, sizeof(int32_t));

		read_name(vm->memory, entry + field_at, field);
		read_name(vm->memory, entry + type_at, type);
		types.entries.at = vm->entries.at;

		uint64_t bytes = vm_value(&types, type) ?: vm_value(&types, unqualified(type)) ?: sizeof(uint64_t);

		*vec_push(&vm->entries) =
			(struct vm_entry){ xasprintf("%s::%s", owner, field),
					   memory_word(vm->memory, entry + places_at[is_static]),
					   bytes };
	}
}

static void read_flags(struct vm *vm)
{
	uint64_t flag = vm_get(vm, 0, "JVMFlag::flags"), stride = vm_value(vm, "JVMFlag");
	uint64_t count = MIN(vm_get(vm, 0, "JVMFlag::numFlags"), MOST_ENTRIES);
	uint64_t name_at = vm_value(vm, "JVMFlag::_name"),
		 address_at = vm_value(vm, "JVMFlag::_addr");
	char name[NAME_BYTES];

	for (; count && read_name(vm->memory, flag + name_at, name); count--, flag += stride)
		*vec_push(&vm->entries) =
			(struct vm_entry){ xasprintf(FLAG_PREFIX "%s", name),
					   memory_word(vm->memory, flag + address_at),
					   sizeof(bool) };
}

struct vm *vm_open(struct target_memory *memory, struct exports exports)
{
	struct vm *vm = xcalloc(1, sizeof(*vm));

	vm->memory = memory;
	read_pairs(vm, &(struct table){ memory, exports, "Type" }, "EntryTypeNameOffset",
		   "EntrySizeOffset");
	vec_sort(&vm->entries, compare_entries);
	read_fields(vm, &(struct table){ memory, exports, "Struct" });
	read_pairs(vm, &(struct table){ memory, exports, "IntConstant" }, "EntryNameOffset",
		   "EntryValueOffset");
	vec_sort(&vm->entries, compare_entries);
	read_flags(vm);
	vec_sort(&vm->entries, compare_entries);
	if (vm_find(vm, "CodeCache::_heaps"))
		return vm;
	vm_close(vm);
	return NULL;
}

void vm_close(struct vm *vm)
{
	vec_each(entry, &vm->entries)
		free(entry->name);
	vec_free(&vm->entries);
	free(vm);
}

const struct vm_entry *vm_find(const struct vm *vm, const char *names)
{
	const struct vm_entry *found = NULL;
	char name[NAME_BYTES];

	for (size_t length; *names && vm->entries.len && !found;
	     names += length + !!names[length]) {
		length = strcspn(names, "|");
		snprintf(name, sizeof(name), "%.*s", (int)length, names);
		found = bsearch(&(struct vm_entry){ name }, vm->entries.at, vm->entries.len,
				sizeof(*found), compare_entries);
	}
	return found;
}

uint64_t vm_value(const struct vm *vm, const char *names)
{
	const struct vm_entry *entry = vm_find(vm, names);

	return entry ? entry->value : 0;
}

uint64_t vm_place(const struct vm *vm, uint64_t object, const char *names)
{
	const struct vm_entry *field = vm_find(vm, names);

	return field ? object + field->value : 0;
}

uint64_t vm_get(const struct vm *vm, uint64_t object, const char *names)
{
	const struct vm_entry *field = vm_find(vm, names);

	return field ? memory_number(vm->memory, object + field->value, field->bytes) : 0;
}

bool vm_flag(const struct vm *vm, const char *name)
{
	AUTO_FREE char *entry = xasprintf(FLAG_PREFIX "%s", name);

	return vm_get(vm, 0, entry);
}

#define NUMBER_MOST_BYTES 5
#define NUMBER_GOES_ON 192 /* from this byte up */
#define NUMBER_SHIFT 6

/* The code is UNSIGNED5, of Pack200. From Java 20 it leaves out the byte 0. */
uint32_t vm_next_number(const struct vm *vm, uint64_t *at)
{
	uint32_t least = vm_get(vm, 0, "Abstract_VM_Version::_vm_major_version") >= 20, sum = 0;

	for (int i = 0; i < NUMBER_MOST_BYTES; i++) {
		uint32_t byte = (uint32_t)memory_number(vm->memory, (*at)++, 1);

		sum += (byte - least) << (NUMBER_SHIFT * i);
		if (byte < NUMBER_GOES_ON)
			break;
	}
	return sum;
}

char *vm_symbol(const struct vm *vm, uint64_t symbol, char text[VM_SYMBOL_BYTES])
{
	uint64_t length = vm_get(vm, symbol, "Symbol::_length");

	return memory_text(vm->memory, vm_place(vm, symbol, "Symbol::_body"), text,
			   MIN(length, VM_SYMBOL_BYTES - 1) + 1);
}

char *vm_pool_symbol(const struct vm *vm, uint64_t pool, uint64_t index, char text[VM_SYMBOL_BYTES])
{
	uint64_t slot = pool + vm_value(vm, "ConstantPool") + index * sizeof(uint64_t);

	return vm_symbol(vm, memory_word(vm->memory, slot), text);
}
