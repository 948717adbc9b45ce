#include "system/reader/variables.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "system/reader/demangle.h"
#include "system/reader/elf_file.h"

#define LONGEST_SHOWN 80
#define LOCK_BYTES 16 /* a futex so near a variable's start is that lock's own */

/* As the kernel sets mm->start_code. */
static uint64_t start_of_code(const struct elf_file *file)
{
	uint64_t start = UINT64_MAX;
	GElf_Phdr segment;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && segment.p_vaddr < start)
			start = segment.p_vaddr;
	return start;
}

/* Returns the symbol's name, which is the file's, or NULL. */
static const char *find_symbol(struct elf_file *file, const char *table_name, uint64_t address,
			       GElf_Sym *symbol)
{
	Elf_Scn *section = elf_file_find(file, table_name);
	Elf_Data *table = elf_file_data(file, section), *texts = NULL;
	GElf_Shdr header;

	if (table && gelf_getshdr(section, &header))
		texts = elf_file_data(file, elf_getscn(file->elf, header.sh_link));
	if (!texts || ((const char *)texts->d_buf)[texts->d_size - 1])
		return NULL;
	for (int i = 0; gelf_getsym(table, i, symbol); i++)
		if (GELF_ST_TYPE(symbol->st_info) == STT_OBJECT &&
		    address - symbol->st_value < symbol->st_size && symbol->st_name < texts->d_size)
			return (const char *)texts->d_buf + symbol->st_name;
	return NULL;
}

bool variable_name(int fd, uint64_t offset, struct allowance *allowance, char name[MAX_NAME_BYTES])
{
	struct elf_file *file = elf_file_open(fd, allowance);
	char readable[MAX_NAME_BYTES];
	GElf_Sym symbol;

	if (!file)
		return false;

	uint64_t address = start_of_code(file) + offset;
	const char *text = find_symbol(file, ".symtab", address, &symbol)
				   ?: find_symbol(file, ".dynsym", address, &symbol);

	if (text) {
		int length = snprintf(name, MAX_NAME_BYTES, "%.*s", LONGEST_SHOWN,
				      demangle(text, readable, allowance) ? readable : text);

		if (address - symbol.st_value >= LOCK_BYTES)
			sprintf(name + length, "+%" PRIu64, address - symbol.st_value);
	}
	elf_file_close(file);
	return text;
}
