#include "system/reader/functions.h"

#include <string.h>

#include "system/reader/demangle.h"

#define MAX_NESTED 32 /* how many symbols within a function may precede an address of its own */
#define INDEX_BITS 28

/* A global name is the one that callers know. Among equals, the first in the table wins. */
static uint32_t rank_of(const GElf_Sym *symbol, size_t index)
{
	int binding = GELF_ST_BIND(symbol->st_info);
	uint32_t order = binding == STB_GLOBAL ? 0 : binding == STB_LOCAL ? 2 : 1;

	return (symbol->st_size ? order : order + 3) << INDEX_BITS | (uint32_t)index;
}

/*
 * Returns 0 for a symbol that is not a function's. Assembly often leaves out the type or the size.
 */
static uint64_t end_of(const struct elf_file *file, const GElf_Sym *symbol, GElf_Word table_type)
{
	int type = GELF_ST_TYPE(symbol->st_info);
	GElf_Shdr home;

	if (symbol->st_shndx == SHN_UNDEF ||
	    !gelf_getshdr(elf_getscn(file->elf, symbol->st_shndx), &home) ||
	    !(home.sh_flags & SHF_EXECINSTR) || type == STT_SECTION)
		return 0;
	if (symbol->st_size)
		return symbol->st_value + symbol->st_size;
	/* Among the exported symbols alone, the next one may be many functions away. */
	return type == STT_FUNC && table_type == SHT_SYMTAB ? home.sh_addr + home.sh_size : 0;
}

bool functions_add_symbols(function_list *functions, struct elf_file *file, GElf_Word type)
{
	size_t before = functions->len;
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Sym symbol;

	do
		section = elf_nextscn(file->elf, section);
	while (gelf_getshdr(section, &header) && header.sh_type != type);

	Elf_Data *table = elf_file_data(file, section);
	Elf_Data *texts = table ? elf_file_data(file, elf_getscn(file->elf, header.sh_link)) : NULL;

	if (!texts || ((const char *)texts->d_buf)[texts->d_size - 1] ||
	    !elf_file_afford(file, table->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT) *
					   sizeof(struct function)))
		return false;
	for (int i = 0; gelf_getsym(table, i, &symbol); i++) {
		const char *text = texts->d_buf;
		uint64_t end = end_of(file, &symbol, type);

		if (end > symbol.st_value && symbol.st_name < texts->d_size && text[symbol.st_name])
			*vec_push(functions) = (struct function){
				symbol.st_value,
				end,
				text + symbol.st_name,
				.rank = rank_of(&symbol, i),
				.sizeless = !symbol.st_size,
			};
	}
	return functions->len > before;
}

static int compare_functions(const void *left, const void *right)
{
	const struct function *a = left, *b = right;

	return COMPARE(a->start, b->start) ?: COMPARE(b->rank, a->rank);
}

void functions_sort(function_list *functions)
{
	vec_sort(functions, compare_functions);
}

static struct function *function_at(const function_list *functions, uint64_t address)
{
	size_t after = 0;

	for (size_t high = functions->len; after < high;) {
		size_t middle = after + (high - after) / 2;

		if (functions->at[middle].start <= address)
			after = middle + 1;
		else
			high = middle;
	}
	for (size_t i = after; i-- > 0 && after - i <= MAX_NESTED;)
		if (!functions->at[i].sizeless && address < functions->at[i].end)
			return &functions->at[i];
	return after && address < functions->at[after - 1].end ? &functions->at[after - 1] : NULL;
}

const char *functions_name_at(function_list *functions, uint64_t address,
			      struct allowance *allowance)
{
	struct function *function = function_at(functions, address);
	char readable[MAX_NAME_BYTES];

	if (!function || function->name)
		return function ? function->name : NULL;

	AUTO_FREE char *symbol = xasprintf("%.*s", MAX_NAME_BYTES - 1, function->symbol);

	/* A version follows the name, as in read@@GLIBC_2.2.5. */
	symbol[1 + strcspn(symbol + 1, "@")] = '\0';
	function->name = xstrdup(demangle(symbol, readable, allowance) ? readable : symbol);
	return function->name;
}

void functions_free(function_list *functions)
{
	vec_each(function, functions)
		free(function->name);
	vec_free(functions);
}
