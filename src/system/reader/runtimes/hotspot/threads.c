#include "system/reader/runtimes/hotspot/threads.h"

#include <string.h>

#include "base/text.h"

#define MOST_THREADS 100000
#define MOST_FIELDS 256
#define MOST_NAME_BYTES 512

/* The JavaThread whose stack holds this address, or 0. */
static uint64_t thread_at(const struct vm *vm, uint64_t sp)
{
	uint64_t list = vm_get(vm, 0, "ThreadsSMRSupport::_java_thread_list");
	uint64_t count = vm_get(vm, list, "ThreadsList::_length");
	uint64_t threads = vm_get(vm, list, "ThreadsList::_threads");

	for (uint64_t i = 0; i < count && i < MOST_THREADS; i++) {
		uint64_t thread = memory_word(vm->memory, threads + i * sizeof(thread));

		if (vm_get(vm, thread, "JavaThread::_stack_base|Thread::_stack_base") - sp <
		    vm_get(vm, thread, "JavaThread::_stack_size|Thread::_stack_size"))
			return thread;
	}
	return 0;
}

static bool pool_has(const struct vm *vm, uint64_t class, uint64_t index, const char *name)
{
	char text[VM_SYMBOL_BYTES];

	return !strcmp(
		vm_pool_symbol(vm, vm_get(vm, class, "InstanceKlass::_constants"), index, text),
		name);
}

/* Before Java 21, a field has a few 16-bit slots of an array. */
static uint64_t offset_by_slots(const struct vm *vm, uint64_t class, const char *name)
{
	uint64_t array = vm_get(vm, class, "InstanceKlass::_fields");
	uint64_t count = vm_get(vm, class, "InstanceKlass::_java_fields_count");
	uint64_t at = vm_place(vm, array, "Array<u2>::_data");

	for (uint64_t i = 0; i < count && i < MOST_FIELDS;
	     i++, at += 2 * vm_value(vm, "FieldInfo::field_slots")) {
		uint64_t index_at = at + 2 * vm_value(vm, "FieldInfo::name_index_offset");
		uint64_t packed_at = at + 2 * vm_value(vm, "FieldInfo::low_packed_offset");

		if (pool_has(vm, class, memory_number(vm->memory, index_at, 2), name))
			return memory_number(vm->memory, packed_at, 4) >>
			       vm_value(vm, "FIELDINFO_TAG_SIZE") % 32;
	}
	return 0;
}

/* Later, it has its name, its type, its offset, two sets of flags, and a number for some of those.
 */
static uint64_t offset_by_stream(const struct vm *vm, uint64_t class, const char *name)
{
	const char *const *optional =
		NAMES("FieldInfo::FieldFlags::_ff_initialized",
		      "FieldInfo::FieldFlags::_ff_generic", "FieldInfo::FieldFlags::_ff_contended");
	uint64_t at = vm_place(vm, vm_get(vm, class, "InstanceKlass::_fieldinfo_stream"),
			       "Array<u1>::_data");
	uint32_t count = vm_next_number(vm, &at), numbers[5];

	vm_next_number(vm, &at); /* how many the JVM has added */
	for (uint32_t i = 0; i < count && i < MOST_FIELDS; i++) {
		for (size_t part = 0; part < ARRAY_SIZE(numbers); part++)
			numbers[part] = vm_next_number(vm, &at);
		if (pool_has(vm, class, numbers[0], name))
			return numbers[2];
		for (const char *const *flag = optional; *flag; flag++)
			if (numbers[4] >> vm_value(vm, *flag) % 32 & 1)
				vm_next_number(vm, &at);
	}
	return 0;
}

/* The address of a field of an object of java.lang's class of this name, or 0. */
static uint64_t field_of(const struct vm *vm, uint64_t object, const char *class_name,
			 const char *name)
{
	AUTO_FREE char *entry = xasprintf(
		"vmClasses::_klasses[static_cast<int>(vmClassID::%s_klass_knum)]", class_name);
	uint64_t class = vm_get(vm, 0, entry);
	uint64_t offset = vm_find(vm, "InstanceKlass::_fields") ? offset_by_slots(vm, class, name)
								: offset_by_stream(vm, class, name);

	return object && offset ? object + offset : 0;
}

static uint64_t reference_at(const struct vm *vm, uint64_t address)
{
	if (!vm_flag(vm, "UseCompressedOops"))
		return memory_word(vm->memory, address);

	uint64_t narrow = memory_number(vm->memory, address, sizeof(uint32_t));
	uint64_t base = vm_get(vm, 0, "CompressedOops::_narrow_oop._base|CompressedOops::_base");
	uint64_t shift = vm_get(vm, 0, "CompressedOops::_narrow_oop._shift|CompressedOops::_shift");

	return narrow ? base + (narrow << shift % 32) : 0;
}

/* NULL if it has none, or else the caller frees it. */
static char *read_string(const struct vm *vm, uint64_t string)
{
	uint64_t array = reference_at(vm, field_of(vm, string, "String", "value"));
	uint64_t width = 1 + memory_number(vm->memory, field_of(vm, string, "String", "coder"), 1);
	/* An array's length follows its mark word and its class, and its items follow that. */
	uint64_t length_at = vm_flag(vm, "UseCompactObjectHeaders")	 ? 8
			     : vm_flag(vm, "UseCompressedClassPointers") ? 12
									 : 16;
	bool is_padded =
		length_at == 16 && vm_get(vm, 0, "Abstract_VM_Version::_vm_major_version") < 23;
	uint64_t size = memory_number(vm->memory, array + length_at, sizeof(uint32_t));
	unsigned char bytes[MOST_NAME_BYTES];

	if (!array || !size || size > sizeof(bytes) ||
	    !memory_read(vm->memory, bytes, size, array + length_at + (is_padded ? 8 : 4)))
		return NULL;
	return runtime_text(bytes, size, width);
}

static char *read_name(const struct vm *vm, uint64_t thread)
{
	uint64_t handle =
		vm_get(vm, vm_place(vm, thread, "JavaThread::_threadObj"), "OopHandle::_obj");
	uint64_t field = field_of(vm, memory_word(vm->memory, handle), "Thread", "name");

	return read_string(vm, reference_at(vm, field));
}

void hotspot_print_thread(const struct vm *vm, uint64_t sp, FILE *name)
{
	/* ZGC's references are not addresses. */
	uint64_t thread = vm_flag(vm, "UseZGC") ? 0 : thread_at(vm, sp);
	AUTO_FREE char *first = thread ? read_name(vm, thread) : NULL;

	/* The collector may have been moving those objects. */
	memory_forget(vm->memory);

	AUTO_FREE char *second = first ? read_name(vm, thread) : NULL;

	if (second && !strcmp(first, second))
		runtime_print_line(name, OWNER_PROGRAM, "%s", first);
}
