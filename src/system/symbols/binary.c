#include "system/symbols/binary.h"

#include "system/symbols/functions.h"
#include "system/symbols/go.h"

struct binary {
	struct elf_file *program;
	struct elf_file *debug; /* NULL if there is none */
	function_list functions;
	VEC(GElf_Phdr) segments; /* those that are loaded */
};

static void read_functions(struct binary *self, const struct origin *origin)
{
	function_list *functions = &self->functions;
	bool has_symbols = functions_add_symbols(functions, self->program, SHT_SYMTAB);

	/* A program that has kept its symbols may still have given up its .debug_frame. */
	if (!has_symbols || !elf_file_find(self->program, ".debug_frame"))
		self->debug = debug_file_find(self->program, origin);
	if (has_symbols ||
	    (self->debug && functions_add_symbols(functions, self->debug, SHT_SYMTAB)))
		return;
	functions_add_symbols(functions, self->program, SHT_DYNSYM);
	go_add_functions(functions, self->program);
	if (!self->debug && (self->debug = elf_file_open_embedded(self->program)))
		functions_add_symbols(functions, self->debug, SHT_SYMTAB);
}

struct binary *binary_open(int fd, const struct origin *origin, struct allowance *allowance)
{
	struct elf_file *program = elf_file_open(fd, allowance);
	GElf_Phdr segment;

	if (!program)
		return NULL;

	struct binary *binary = xcalloc(1, sizeof(*binary));

	binary->program = program;
	for (int i = 0; gelf_getphdr(program->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*vec_push(&binary->segments) = segment;
	read_functions(binary, origin);
	functions_sort(&binary->functions);
	elf_file_read_frames(program);
	if (binary->debug)
		elf_file_read_frames(binary->debug);
	return binary;
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	functions_free(&binary->functions);
	vec_free(&binary->segments);
	elf_file_close(binary->debug);
	elf_file_close(binary->program);
	free(binary);
}

static bool find_address(const struct binary *binary, uint64_t offset, uint64_t *address)
{
	vec_each(segment, &binary->segments) {
		*address = offset - segment->p_offset + segment->p_vaddr;
		if (offset - segment->p_offset < segment->p_filesz)
			return true;
	}
	return false;
}

const char *binary_function(struct binary *binary, uint64_t offset)
{
	uint64_t address;

	if (!find_address(binary, offset, &address))
		return NULL;
	return functions_name_at(&binary->functions, address, binary->program->allowance);
}

enum unwind_step binary_unwind(struct binary *binary, uint64_t offset,
			       const struct user_stack *stack, struct frame_registers *registers)
{
	Dwarf_CFI *tables[] = { binary->program->eh_frame, binary->program->debug_frame,
				binary->debug ? binary->debug->debug_frame : NULL };
	enum unwind_step step = UNWIND_NO_RULE;
	uint64_t address;

	if (!find_address(binary, offset, &address))
		return step;
	for (size_t i = 0; step == UNWIND_NO_RULE && i < ARRAY_SIZE(tables); i++)
		step = unwind_frame(tables[i], address, stack, registers);
	return step;
}
