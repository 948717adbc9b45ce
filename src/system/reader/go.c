/* Go's sources define the format: pcHeader, functab and moduledata in runtime/symtab.go. */
#include "system/reader/go.h"

#include <string.h>

#define WORD 8
#define MODULE_TEXT_WORD 22 /* of `text` in moduledata */
#define MAX_TEXT_PADDING 64
#define MAX_CANDIDATES 16
#define LEAST_BYTES_PER_FUNCTION 40 /* its pair in the index, and its record */

/* The header is a magic number and four bytes, and then words, of which the first is the count. */
static const struct version {
	uint32_t magic;
	size_t field_bytes; /* of an address or an offset; 4 means from the start of Go's code */
	size_t names_word;  /* where the header has the offset of the names, or 0 */
	size_t index_word;  /* likewise of the index, from which the records' offsets count too */
} versions[] = {
	{ 0xfffffffb, 8, 0, 0 }, /* from Go 1.2 */
	{ 0xfffffffa, 8, 3, 7 }, /* 1.16 */
	{ 0xfffffff0, 4, 4, 8 }, /* 1.18 */
	{ 0xfffffff1, 4, 4, 8 }, /* 1.20 */
};

#define COUNT_WORD 1
#define TEXT_WORD 3

struct reader {
	struct section section;
	bool overran;
};

static uint64_t number_at(struct reader *reader, uint64_t offset, size_t bytes)
{
	uint64_t number = 0;

	if (offset > reader->section.size || reader->section.size - offset < bytes)
		reader->overran = true;
	else
		memcpy(&number, reader->section.bytes + offset, bytes);
	return number;
}

static uint64_t word_at(struct reader *reader, size_t word)
{
	return number_at(reader, word * WORD, WORD);
}

static const struct version *version_of(struct reader *table)
{
	for (size_t i = 0; i < ARRAY_SIZE(versions); i++)
		if (number_at(table, 0, 6) == versions[i].magic && number_at(table, 7, 1) == WORD)
			return &versions[i];
	return NULL;
}

/* Returns 0 if it is not known. With cgo, .text starts with C, and names by it would be wrong. */
static uint64_t code_start(struct reader *table, const struct go_layout *layout, uint64_t code_size)
{
	struct reader module = { layout->module };

	if (word_at(table, TEXT_WORD))
		return word_at(table, TEXT_WORD);
	if (word_at(&module, 0) == table->section.address && word_at(&module, MODULE_TEXT_WORD))
		return word_at(&module, MODULE_TEXT_WORD);
	return layout->text_size - code_size < MAX_TEXT_PADDING ? layout->text_address : 0;
}

bool go_add_table(function_list *functions, struct section section, const struct go_layout *layout)
{
	struct reader table = { section };
	const struct version *version = version_of(&table);
	uint64_t count = word_at(&table, COUNT_WORD);

	if (!version || !count || count > section.size / LEAST_BYTES_PER_FUNCTION)
		return false;

	size_t field = version->field_bytes, before = functions->len;
	uint64_t names = version->names_word ? word_at(&table, version->names_word) : 0;
	uint64_t records = version->index_word ? word_at(&table, version->index_word) : 0;
	uint64_t index = version->index_word ? records : (COUNT_WORD + 1) * WORD;
	uint64_t code_end = number_at(&table, index + 2 * count * field, field);
	uint64_t base = field == WORD ? 0 : code_start(&table, layout, code_end);
	/* A name that starts before the last zero byte ends within the table. */
	const unsigned char *last_zero = memrchr(section.bytes, 0, section.size);
	bool sound = field == WORD || base;

	for (uint64_t i = 0, at = index; sound && i < count; i++, at += 2 * field) {
		uint64_t start = number_at(&table, at, field);
		uint64_t record = records + number_at(&table, at + field, field);
		uint64_t end = number_at(&table, at + 2 * field, field);
		uint64_t name = names + number_at(&table, record + field, sizeof(uint32_t));

		sound = number_at(&table, record, field) == start && !table.overran &&
			base + start <= base + end && name < (uint64_t)(last_zero - section.bytes);
		if (sound && start < end && section.bytes[name])
			*vec_push(functions) =
				(struct function){ base + start, base + end,
						   (const char *)section.bytes + name };
	}
	if (!sound)
		functions->len = before;
	return sound;
}

/* Before Go 1.26, a C linker puts the table of a position-independent program among other data. */
static void search_data(function_list *functions, struct section data,
			const struct go_layout *layout)
{
	for (size_t at = 0, tried = 0; at < data.size && tried < MAX_CANDIDATES; at += WORD) {
		struct reader rest = { { data.bytes + at, data.size - at, data.address + at } };

		if (!version_of(&rest))
			continue;
		if (go_add_table(functions, rest.section, layout))
			return;
		tried++;
	}
}

static bool afford_functions(struct elf_file *file, struct section table)
{
	return table.bytes && elf_file_afford(file, table.size / LEAST_BYTES_PER_FUNCTION *
							    sizeof(struct function));
}

void go_add_functions(function_list *functions, struct elf_file *file)
{
	struct section table = elf_file_section(file, ".gopclntab");
	struct go_layout layout = { elf_file_section(file, ".go.module") };
	GElf_Shdr text;

	if (gelf_getshdr(elf_file_find(file, ".text"), &text)) {
		layout.text_address = text.sh_addr;
		layout.text_size = text.sh_size;
	}
	if (!table.bytes)
		table = elf_file_section(file, ".data.rel.ro.gopclntab");
	if (afford_functions(file, table)) {
		go_add_table(functions, table, &layout);
	} else if (elf_file_find(file, ".go.buildinfo")) {
		table = elf_file_section(file, ".data.rel.ro");
		if (afford_functions(file, table))
			search_data(functions, table, &layout);
	}
}
