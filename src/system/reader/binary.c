#include "system/reader/binary.h"

#include <elfutils/libdwelf.h>
#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#include "system/reader/cfi.h"
#include "system/reader/functions.h"
#include "system/reader/go.h"

#define MAX_CHECKSUM_BYTES (1 << 30)

struct binary {
	struct elf_file *program;
	struct elf_file *debug; /* NULL if there is none */
	function_list functions;
	VEC(GElf_Phdr) segments;  /* those that are loaded */
	bool rules_take_too_much; /* one has used up the memory, so no other is tried */
};

static bool has_checksum(const struct elf_file *file, GElf_Word wanted)
{
	unsigned char piece[1 << 16];
	struct stat facts;
	uLong sum = 0;

	if (fstat(file->fd, &facts) || facts.st_size > MAX_CHECKSUM_BYTES ||
	    !allowance_take(&file->allowance->read_bytes, facts.st_size))
		return false;
	for (off_t at = 0, length; at < facts.st_size; at += length) {
		length = pread(file->fd, piece, sizeof(piece), at);
		if (length <= 0)
			return false;
		sum = crc32(sum, piece, (uInt)length);
	}
	return sum == wanted;
}

static bool is_debug_file_of(const struct elf_file *file, const struct elf_file *program)
{
	const void *wanted, *id;
	ssize_t id_bytes = dwelf_elf_gnu_build_id(program->elf, &wanted);
	GElf_Word checksum;

	if (id_bytes > 0)
		return dwelf_elf_gnu_build_id(file->elf, &id) == id_bytes &&
		       !memcmp(id, wanted, id_bytes);
	return dwelf_elf_gnu_debuglink(program->elf, &checksum) && has_checksum(file, checksum);
}

static struct elf_file *open_taken(int *fd, struct allowance *allowance)
{
	struct elf_file *file = elf_file_open(*fd, allowance);

	*fd = -1;
	return file;
}

static struct elf_file *find_debug_file(const struct elf_file *program, int *fds, size_t count)
{
	for (int *fd = fds; fd < fds + count && *fd >= 0; fd++) {
		struct elf_file *file = open_taken(fd, program->allowance);

		if (file && is_debug_file_of(file, program))
			return file;
		elf_file_close(file);
	}
	return NULL;
}

bool binary_identify(int fd, struct allowance *allowance, struct identity *identity)
{
	struct elf_file *program = elf_file_open(fd, allowance);
	const void *id;

	if (!program)
		return false;

	ssize_t id_bytes = dwelf_elf_gnu_build_id(program->elf, &id);

	/* A program that has kept its symbols may still have given up its .debug_frame. */
	*identity = (struct identity){ !elf_file_find(program, ".symtab") ||
				       !elf_file_find(program, ".debug_frame") };
	if (id_bytes > 0 && id_bytes <= MAX_ID_BYTES) {
		identity->id_bytes = (uint8_t)id_bytes;
		memcpy(identity->id, id, id_bytes);
	}
	snprintf(identity->link, sizeof(identity->link), "%s",
		 dwelf_elf_gnu_debuglink(program->elf, &(GElf_Word){ 0 }) ?: "");
	elf_file_close(program);
	return true;
}

static void read_functions(struct binary *self)
{
	function_list *functions = &self->functions;
	bool has_symbols = functions_add_symbols(functions, self->program, SHT_SYMTAB);

	if (has_symbols ||
	    (self->debug && functions_add_symbols(functions, self->debug, SHT_SYMTAB)))
		return;
	functions_add_symbols(functions, self->program, SHT_DYNSYM);
	go_add_functions(functions, self->program);
	if (!self->debug && (self->debug = elf_file_open_embedded(self->program)))
		functions_add_symbols(functions, self->debug, SHT_SYMTAB);
}

struct binary *binary_open(int *fds, size_t count, struct allowance *allowance)
{
	struct elf_file *program = open_taken(fds, allowance);
	GElf_Phdr segment;

	if (!program)
		return NULL;

	struct binary *binary = xcalloc(1, sizeof(*binary));

	binary->program = program;
	for (int i = 0; gelf_getphdr(program->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*vec_push(&binary->segments) = segment;
	binary->debug = find_debug_file(program, fds + 1, count - 1);
	read_functions(binary);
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

/* NULL for a file that this processor does not run, or whose stacks we cannot unwind. */
static const struct dwarf_numbers *numbers_of(const struct binary *binary)
{
	GElf_Ehdr header;

	for (size_t i = 0;
	     gelf_getehdr(binary->program->elf, &header) && i < ARRAY_SIZE(processor.dwarf); i++)
		if (header.e_machine && header.e_machine == processor.dwarf[i].machine)
			return &processor.dwarf[i];
	return NULL;
}

struct unwind_rule binary_rule(struct binary *binary, uint64_t offset)
{
	Dwarf_CFI *tables[] = { binary->program->eh_frame, binary->program->debug_frame,
				binary->debug ? binary->debug->debug_frame : NULL };
	const struct dwarf_numbers *numbers = numbers_of(binary);
	struct unwind_rule rule = { RULE_NONE };
	uint64_t address;

	if (!numbers || binary->rules_take_too_much || !find_address(binary, offset, &address))
		return rule;
	errno = 0;
	for (size_t i = 0; rule.kind == RULE_NONE && i < ARRAY_SIZE(tables); i++)
		rule = cfi_rule_at(numbers, tables[i], address);
	binary->rules_take_too_much = rule.kind == RULE_NONE && errno == ENOMEM;
	rule.is_32_bit = numbers->is_32_bit;
	return rule;
}
