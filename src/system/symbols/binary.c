#include "system/symbols/binary.h"

#include <elfutils/libdwfl.h>
#include <search.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "system/symbols/unwind.h"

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

/* libdw's standard search, less its asking debuginfod servers: samples cannot wait for those. */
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

/*
 * libdw's own unwinder wants a session for each process, which would read libc anew for each. Its
 * tables are per file, and nearly every frame's rule is a register plus an offset.
 */
bool binary_unwind(struct binary *binary, uint64_t offset, const struct user_stack *stack,
		   struct frame_registers *registers)
{
	AUTO_FREE Dwarf_Frame *frame = frame_at(binary, address_of(binary, offset));

	return frame && unwind_frame(frame, stack, registers);
}
