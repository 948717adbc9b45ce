#include "system/reader/variables.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "system/reader/demangle.h"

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

struct symbol_table {
	Elf_Data *symbols; /* NULL if it cannot be read */
	Elf_Data *texts;
};

static struct symbol_table read_table(struct elf_file *file, const char *table_name)
{
	Elf_Scn *section = elf_file_find(file, table_name);
	struct symbol_table table = { elf_file_data(file, section) };
	GElf_Shdr header;

	if (table.symbols && gelf_getshdr(section, &header))
		table.texts = elf_file_data(file, elf_getscn(file->elf, header.sh_link));
	if (!table.texts || ((const char *)table.texts->d_buf)[table.texts->d_size - 1])
		table.symbols = NULL;
	return table;
}

/* The name of a variable, which is the file's, or NULL for any other symbol. */
static const char *name_in(struct symbol_table table, const GElf_Sym *symbol)
{
	return GELF_ST_TYPE(symbol->st_info) == STT_OBJECT && symbol->st_name < table.texts->d_size
		       ? (const char *)table.texts->d_buf + symbol->st_name
		       : NULL;
}

static const char *find_symbol(struct elf_file *file, const char *table_name, uint64_t address,
			       GElf_Sym *symbol)
{
	struct symbol_table table = read_table(file, table_name);

	for (int i = 0; table.symbols && gelf_getsym(table.symbols, i, symbol); i++)
		if (address - symbol->st_value < symbol->st_size && name_in(table, symbol))
			return name_in(table, symbol);
	return NULL;
}

uint64_t variable_exported(struct elf_file *file, const char *name)
{
	struct symbol_table table = read_table(file, ".dynsym");
	GElf_Sym symbol;

	for (int i = 0; table.symbols && gelf_getsym(table.symbols, i, &symbol); i++)
		if (!strcmp(name_in(table, &symbol) ?: "", name))
			return symbol.st_value;
	return 0;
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
