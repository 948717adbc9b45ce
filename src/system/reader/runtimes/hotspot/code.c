#include "system/reader/runtimes/hotspot/code.h"

#include <string.h>

#include "base/processor.h"
#include "base/text.h"

#define WORD ((uint64_t)sizeof(uint64_t))
#define MOST_HEAPS 8
#define MOST_HOPS 65536
#define FREE_SEGMENT 0xff
#define MOST_INLINED 64

/* Where the interpreter keeps these below its frame pointer. That is part of its calling
 * convention. */
#define SENDER_SP_AT (-1 * WORD)
#define METHOD_AT (-3 * WORD)

/* A heap is cut into segments, and a byte for each says how far back to look for its block's start.
 */
static uint64_t blob_in_heap(const struct vm *vm, uint64_t heap, uint64_t address)
{
	uint64_t space = vm_place(vm, heap, "CodeHeap::_memory");
	uint64_t low = vm_get(vm, space, "VirtualSpace::_low");
	uint64_t map = vm_get(vm, vm_place(vm, heap, "CodeHeap::_segmap"), "VirtualSpace::_low");
	uint64_t shift = vm_get(vm, heap, "CodeHeap::_log2_segment_size") % 32;
	uint64_t segment = (address - low) >> shift, hop = 1;

	if (address < low || address >= vm_get(vm, space, "VirtualSpace::_high"))
		return 0;
	for (int hops = 0; hop; hops++, segment -= hop) {
		hop = memory_number(vm->memory, map + segment, 1);
		if (hop == FREE_SEGMENT || hop > segment || hops == MOST_HOPS)
			return 0;
	}

	uint64_t block = low + (segment << shift);

	return vm_get(vm, vm_place(vm, block, "HeapBlock::_header"), "HeapBlock::Header::_used")
		       ? block + vm_value(vm, "HeapBlock")
		       : 0;
}

static uint64_t blob_at(const struct vm *vm, uint64_t address)
{
	uint64_t heaps = vm_get(vm, 0, "CodeCache::_heaps"), blob = 0;
	uint64_t count = vm_get(vm, heaps, "GrowableArrayBase::_len");
	uint64_t items = vm_get(vm, heaps, "GrowableArray<int>::_data");

	for (uint64_t i = 0; i < count && i < MOST_HEAPS && !blob; i++)
		blob = blob_in_heap(vm, memory_word(vm->memory, items + i * WORD), address);
	return blob;
}

bool hotspot_print_method(const struct vm *vm, uint64_t method, FILE *name)
{
	uint64_t constant = vm_get(vm, method, "Method::_constMethod");
	uint64_t pool = vm_get(vm, constant, "ConstMethod::_constants");
	uint64_t holder = vm_get(vm, pool, "ConstantPool::_pool_holder");
	char class[VM_SYMBOL_BYTES], own[VM_SYMBOL_BYTES];

	/* Nothing but a method's pool leads to a class that has a pool which leads back. */
	if (!holder || vm_get(vm, vm_get(vm, holder, "InstanceKlass::_constants"),
			      "ConstantPool::_pool_holder") != holder)
		return false;
	vm_symbol(vm, vm_get(vm, holder, "Klass::_name"), class);
	vm_pool_symbol(vm, pool, vm_get(vm, constant, "ConstMethod::_name_index"), own);
	for (char *slash = class; (slash = strchr(slash, '/'));)
		*slash = '.';

	/* A hidden class's name ends with its address, which no two runs share. */
	const char *end = strstr(class, "+0x") ?: strchr(class, '\0');
	bool is_platform = names_match(
		NAMES("java.*", "javax.*", "jdk.*", "sun.*", "com.sun.*", "*$$Lambda*"), class);

	if (*class && *own)
		runtime_print_line(name, is_platform ? OWNER_PLATFORM : OWNER_PROGRAM, "%.*s.%s",
				   (int)(end - class), class, own);
	return *class && *own;
}

/* What a compiled method has recorded of its calls. */
struct debug_tables {
	uint64_t descriptors, descriptors_end; /* a PcDesc for each return address, in order */
	uint64_t scopes;
	uint64_t metadata;
};

/* Java 23 moved them out of the code heap. */
static struct debug_tables tables_of(const struct vm *vm, uint64_t blob)
{
	uint64_t base = vm_get(vm, blob, "nmethod::_immutable_data");
	uint64_t descriptors = vm_get(vm, blob, "nmethod::_scopes_pcs_offset");

	if (base) {
		uint64_t scopes = base + vm_get(vm, blob, "nmethod::_scopes_data_offset");

		return (struct debug_tables){ base + descriptors, scopes, scopes,
					      vm_get(vm, blob, "CodeBlob::_mutable_data") +
						      vm_get(vm, blob,
							     "CodeBlob::_relocation_size") };
	}
	return (struct debug_tables){ blob + descriptors,
				      blob + vm_get(vm, blob, "nmethod::_dependencies_offset"),
				      vm_get(vm, blob, "CompiledMethod::_scopes_data_begin"),
				      blob + vm_get(vm, blob, "nmethod::_metadata_offset") };
}

/* The offset of the innermost scope at a return address, or 0. */
static uint64_t scope_at(const struct vm *vm, const struct debug_tables *tables, int32_t offset)
{
	uint64_t size = vm_value(vm, "PcDesc") ?: 1, low = 0;
	uint64_t high = (uint32_t)(tables->descriptors_end - tables->descriptors) / size;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2, one = tables->descriptors + middle * size;
		int32_t found = (int32_t)vm_get(vm, one, "PcDesc::_pc_offset");

		if (found == offset)
			return vm_get(vm, one, "PcDesc::_scope_decode_offset");
		if (found < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return 0;
}

/* A scope starts with its caller's offset and its method. None is believed unless `outer` ends
 * them. */
static void print_inlined(const struct vm *vm, uint64_t blob, uint64_t outer, int32_t offset,
			  FILE *name)
{
	struct debug_tables tables = tables_of(vm, blob);
	uint64_t methods[MOST_INLINED], scope = scope_at(vm, &tables, offset);
	size_t count = 0;

	while (scope && count < MOST_INLINED) {
		uint64_t at = tables.scopes + scope;

		scope = vm_next_number(vm, &at);
		methods[count++] = memory_word(
			vm->memory, tables.metadata + (vm_next_number(vm, &at) - 1) * WORD);
	}
	for (size_t i = 0; !scope && i + 1 < count && methods[count - 1] == outer; i++)
		hotspot_print_method(vm, methods[i], name);
}

static struct unwind_term saved_at(uint32_t base, uint64_t offset)
{
	return (struct unwind_term){ base, true, offset };
}

/* A frame ends with the caller's frame pointer and the return address, whatever else it holds. */
static struct unwind_rule rule_from(uint32_t base, uint64_t frame_bytes)
{
	return rule_for_linked_frame(base, frame_bytes, false);
}

static void describe_compiled(const struct vm *vm, uint64_t blob, uint64_t address, bool in_call,
			      struct frame_facts *facts, FILE *name)
{
	uint64_t start = vm_get(vm, blob, "CodeBlob::_code_begin")
				 ?: blob + vm_get(vm, blob, "CodeBlob::_code_offset");
	uint64_t method = vm_get(vm, blob, "CompiledMethod::_method|nmethod::_method");
	int16_t complete = (int16_t)vm_get(vm, blob, "CodeBlob::_frame_complete_offset");

	if (in_call)
		print_inlined(vm, blob, method, (int32_t)(address + 1 - start), name);
	if (!hotspot_print_method(vm, method, name))
		return;
	if (in_call || (complete >= 0 && address - start >= (uint64_t)complete)) {
		facts->rule =
			rule_from(STACK_POINTER, WORD * vm_get(vm, blob, "CodeBlob::_frame_size"));
	} else if (!processor.link_register) {
		/* A method touches the stack ahead of itself first, and so faults before it has a
		 * frame. */
		facts->rule = rule_from(STACK_POINTER, WORD);
		facts->rule.registers[FRAME_POINTER_PLACE].base = BASE_COUNT;
	}
}

void hotspot_describe(const struct vm *vm, uint64_t address, bool in_call,
		      struct frame_facts *facts, FILE *name)
{
	uint64_t blob = blob_at(vm, address);
	char kind[VM_SYMBOL_BYTES];

	if (!blob ||
	    !*memory_text(vm->memory, vm_get(vm, blob, "CodeBlob::_name"), kind, sizeof(kind)))
		return;

	int32_t frame_words = (int32_t)vm_get(vm, blob, "CodeBlob::_frame_size");
	bool enters_java = address + 1 == vm_get(vm, 0, "StubRoutines::_call_stub_return_address");

	facts->rule.kind = RULE_END;
	if (names_have(NAMES("nmethod", "native nmethod"), kind)) {
		describe_compiled(vm, blob, address, in_call, facts, name);
	} else if (!strcmp(kind, "Interpreter")) {
		/* A call from compiled code has moved the stack pointer, to make room for the
		 * arguments. */
		facts->rule = rule_from(FRAME_POINTER_PLACE, 2 * WORD);
		facts->rule.frame = saved_at(FRAME_POINTER_PLACE, SENDER_SP_AT);
		facts->subject = saved_at(FRAME_POINTER_PLACE, METHOD_AT);
	} else {
		runtime_print_line(name, OWNER_PLATFORM, "[%s]", enters_java ? "call_stub" : kind);
		if (frame_words > 0 && in_call)
			facts->rule = rule_from(STACK_POINTER, WORD * frame_words);
		else if (enters_java || (!in_call && names_match(NAMES("StubRoutines*"), kind)))
			facts->rule = rule_from(FRAME_POINTER_PLACE, 2 * WORD);
	}
}
