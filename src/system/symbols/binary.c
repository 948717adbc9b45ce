#include "system/symbols/binary.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/processor.h"

/* Places in struct frame_registers. The rest hold registers that a function must preserve. */
#define INSTRUCTION_POINTER 0
#define STACK_POINTER 1

char *__cxa_demangle(const char *mangled, char *buffer, size_t *length, int *status);

struct binary {
	Dwfl *session;
	Dwfl_Module *module;
	void *names; /* a tree of struct name, since libdw searches its symbols one by one */
};

struct name {
	uint64_t offset;
	char *text;
};

/* libdw must not ask debuginfod servers, because samples would be lost while it waited. */
static int find_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
			   const char *file, const char *link, GElf_Word checksum, char **found)
{
	unsetenv("DEBUGINFOD_URLS");
	return dwfl_standard_find_debuginfo(module, user, name, base, file, link, checksum, found);
}

struct binary *binary_open(int fd, const char *path)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };
	struct binary *binary = xcalloc(1, sizeof(*binary));

	binary->session = dwfl_begin(&callbacks);
	binary->module = dwfl_report_elf(binary->session, path, path, fd, 0, true);
	if (!binary->module) {
		close(fd);
		binary_close(binary);
		return NULL;
	}
	dwfl_report_end(binary->session, NULL, NULL);
	return binary;
}

static void name_free(void *name)
{
	free(((struct name *)name)->text);
	free(name);
}

void binary_close(struct binary *binary)
{
	if (!binary)
		return;
	tdestroy(binary->names, name_free);
	dwfl_end(binary->session);
	free(binary);
}

static uint64_t address_of(const struct binary *binary, uint64_t offset)
{
	Dwarf_Addr bias;
	Elf *elf = dwfl_module_getelf(binary->module, &bias);
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
			return offset - segment.p_offset + segment.p_vaddr + bias;
	return 0;
}

static char *look_up(const struct binary *binary, uint64_t offset)
{
	GElf_Off into;
	GElf_Sym symbol;
	const char *name = dwfl_module_addrinfo(binary->module, address_of(binary, offset), &into,
						&symbol, NULL, NULL, NULL);

	/* In a stripped file, the nearest symbol without a size is seldom the function. */
	if (!name || (!symbol.st_size && GELF_ST_TYPE(symbol.st_info) != STT_FUNC))
		return NULL;

	char *plain = xasprintf("%.*s", (int)strcspn(name, "@"), name);
	char *demangled = strncmp(plain, "_Z", 2) ? NULL : __cxa_demangle(plain, NULL, NULL, NULL);

	if (demangled)
		free(plain);
	return demangled ?: plain;
}

static int compare_offsets(const void *a, const void *b)
{
	return COMPARE(((const struct name *)a)->offset, ((const struct name *)b)->offset);
}

const char *binary_function(struct binary *binary, uint64_t offset)
{
	struct name **known =
		tfind(&(struct name){ .offset = offset }, &binary->names, compare_offsets);

	if (known)
		return (*known)->text;

	struct name *name = xcalloc(1, sizeof(*name));

	*name = (struct name){ offset, look_up(binary, offset) };
	tsearch(name, &binary->names, compare_offsets);
	return name->text;
}

static Dwarf_Frame *frame_at(const struct binary *binary, uint64_t address)
{
	Dwarf_Frame *frame;
	Dwarf_Addr bias;
	Dwarf_CFI *table = dwfl_module_eh_cfi(binary->module, &bias);

	if (table && !dwarf_cfi_addrframe(table, address - bias, &frame))
		return frame;
	table = dwfl_module_dwarf_cfi(binary->module, &bias);
	return table && !dwarf_cfi_addrframe(table, address - bias, &frame) ? frame : NULL;
}

/* Leaves the register alone unless the frame saved it within our copy of the stack. */
static bool restore(Dwarf_Frame *frame, int place, uint64_t base, const struct user_stack *stack,
		    struct frame_registers *registers)
{
	uint64_t *value = &registers->at[place];
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dwarf_frame_register(frame, (int)processor.dwarf_registers[place], room, &ops,
				 &count) ||
	    !count || count > 2 || ops[0].atom != DW_OP_call_frame_cfa ||
	    (count == 2 && ops[1].atom != DW_OP_plus_uconst))
		return false;

	uint64_t at = base + (count == 2 ? ops[1].number : 0) - stack->base;

	if (at > stack->size || stack->size - at < sizeof(*value))
		return false;
	memcpy(value, stack->bytes + at, sizeof(*value));
	return true;
}

/*
 * libdw's own unwinder wants a session for each process, which would read libc anew for each. Its
 * tables are per file, and nearly every frame's rule is a register plus an offset.
 */
bool binary_unwind(struct binary *binary, uint64_t offset, const struct user_stack *stack,
		   struct frame_registers *registers)
{
	AUTO_FREE Dwarf_Frame *frame = frame_at(binary, address_of(binary, offset));
	int place = STACK_POINTER;
	size_t count;
	Dwarf_Op *op;

	if (!frame || dwarf_frame_cfa(frame, &op, &count) || count != 1 || op->atom != DW_OP_bregx)
		return false;
	while (processor.dwarf_registers[place] != op->number)
		if (++place == UNWIND_REGISTERS)
			return false;

	uint64_t base = registers->at[place] + op->number2;

	registers->at[STACK_POINTER] = base;
	for (place = STACK_POINTER + 1; place < UNWIND_REGISTERS; place++)
		restore(frame, place, base, stack, registers);
	return restore(frame, INSTRUCTION_POINTER, base, stack, registers) &&
	       registers->at[INSTRUCTION_POINTER];
}
