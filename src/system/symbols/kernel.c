#include "system/symbols/kernel.h"

#include <stdio_ext.h>
#include <string.h>
#include <zlib.h>

#include "base/memory.h"

/* kallsyms gives no sizes. Past this, an address is in code that has no symbol. */
#define MAX_FUNCTION_BYTES (64 << 10)

struct symbol {
	uint64_t address;
	size_t name; /* an offset into `names`, where the module's name follows */
};

struct kernel_symbols {
	VEC(struct symbol) table;
	char *names;
	VEC(uint32_t) data_names; /* only their checksums */
};

static uint32_t checksum_of(const char *name)
{
	return (uint32_t)crc32(0, (const Bytef *)name, (uInt)strcspn(name, "\t\n"));
}

static int compare_symbols(const void *a, const void *b)
{
	const struct symbol *x = a, *y = b;

	return COMPARE(x->address, y->address) ?: COMPARE(x->name, y->name);
}

/* Labels of sections and padding share addresses with functions, and would hide their names. */
static bool is_marker(const char *name)
{
	return name[0] == '_' && (!strncmp(name, "__pfx_", 6) || !strncmp(name, "__cfi_", 6) ||
				  strstr(name, "text_start") || strstr(name, "text_end"));
}

static void read_symbols(FILE *kallsyms, struct kernel_symbols *symbols, FILE *names)
{
	AUTO_FREE char *line = NULL;
	size_t capacity = 0;
	size_t offset = 0;

	while (getline(&line, &capacity, kallsyms) > 0) {
		char *rest;
		uint64_t address = strtoull(line, &rest, 16);

		/* "ADDRESS TYPE NAME", and a tab and the module's name if it has one. */
		if (strlen(rest) < 4 || is_marker(rest + 3))
			continue;
		if (!strchr("tTwW", rest[1])) {
			*vec_push(&symbols->data_names) = checksum_of(rest + 3);
			continue;
		}
		if (!address)
			return;

		char *name = rest + 3;
		char *module = name + strcspn(name, "\t\n");

		if (*module)
			*module++ = '\0';
		module += *module == '[';
		module[strcspn(module, "]\n")] = '\0';
		/* Generated code comes and goes, so its names would soon be wrong. */
		if (!strcmp(module, "bpf") || !strncmp(module, "__builtin__", 11))
			*name = '\0';
		*vec_push(&symbols->table) = (struct symbol){ address, offset };
		offset += fwrite_unlocked(name, 1, strlen(name) + 1, names);
		offset += fwrite_unlocked(module, 1, strlen(module) + 1, names);
	}
}

/* The kernel's own come first and in order. Those of modules follow, and lie above on x86. */
static void sort_symbols(struct kernel_symbols *symbols)
{
	struct symbol *table = symbols->table.at;
	size_t count = symbols->table.len, sorted = 1;

	while (sorted < count && table[sorted - 1].address <= table[sorted].address)
		sorted++;
	for (size_t rest = sorted; rest < count; rest++)
		while (sorted && table[sorted - 1].address > table[rest].address)
			sorted--;
	qsort(table + sorted, count - sorted, sizeof(*table), compare_symbols);
}

struct kernel_symbols *kernel_symbols_read(FILE *kallsyms)
{
	struct kernel_symbols *symbols = xcalloc(1, sizeof(*symbols));
	FILE *names = xmemstream(&symbols->names, NULL);

	read_symbols(kallsyms, symbols, names);
	fclose(names);
	if (!symbols->table.len) {
		kernel_symbols_free(symbols);
		return NULL;
	}
	sort_symbols(symbols);
	return symbols;
}

struct kernel_symbols *kernel_symbols_load(void)
{
	char buffer[16 << 10]; /* stdio would read a file in /proc by the KiB */
	AUTO_FCLOSE FILE *kallsyms = fopen("/proc/kallsyms", "re");

	if (!kallsyms)
		return NULL;
	setvbuf(kallsyms, buffer, _IOFBF, sizeof(buffer));
	__fsetlocking(kallsyms, FSETLOCKING_BYCALLER);
	return kernel_symbols_read(kallsyms);
}

void kernel_symbols_free(struct kernel_symbols *symbols)
{
	if (!symbols)
		return;
	vec_free(&symbols->table);
	vec_free(&symbols->data_names);
	free(symbols->names);
	free(symbols);
}

size_t kernel_symbols_count(const struct kernel_symbols *symbols)
{
	return symbols->table.len;
}

size_t kernel_symbol_at(const struct kernel_symbols *symbols, uint64_t address)
{
	size_t low = 0;
	size_t high = symbols->table.len;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols->table.at[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	if (!low || address - symbols->table.at[low - 1].address > MAX_FUNCTION_BYTES ||
	    !*kernel_symbol_name(symbols, low - 1))
		return NO_SYMBOL;
	return low - 1;
}

size_t kernel_symbol_named(const struct kernel_symbols *symbols, const char *name)
{
	size_t length = strlen(name);
	size_t suffixed = NO_SYMBOL;

	for (size_t symbol = 0; symbol < symbols->table.len; symbol++) {
		const char *candidate = symbols->names + symbols->table.at[symbol].name;

		if (candidate[0] != name[0] || strncmp(candidate, name, length) != 0)
			continue;
		if (!candidate[length])
			return symbol;
		if (candidate[length] == '.')
			suffixed = symbol;
	}
	return suffixed;
}

bool kernel_symbol_is_unique(const struct kernel_symbols *symbols, size_t symbol)
{
	const char *name = kernel_symbol_name(symbols, symbol);
	uint32_t checksum = checksum_of(name);

	vec_each(data_name, &symbols->data_names)
		if (*data_name == checksum)
			return false;
	for (size_t other = 0; other < symbols->table.len; other++) {
		const char *candidate = kernel_symbol_name(symbols, other);

		if (other != symbol && candidate[0] == name[0] && !strcmp(candidate, name))
			return false;
	}
	return true;
}

const char *kernel_symbol_module(const struct kernel_symbols *symbols, size_t symbol)
{
	const char *name = kernel_symbol_name(symbols, symbol);
	const char *module = name + strlen(name) + 1;

	return *module ? module : NULL;
}

const char *kernel_symbol_name(const struct kernel_symbols *symbols, size_t symbol)
{
	return symbol == NO_SYMBOL ? NULL : symbols->names + symbols->table.at[symbol].name;
}

uint64_t kernel_symbol_address(const struct kernel_symbols *symbols, size_t symbol)
{
	return symbols->table.at[symbol].address;
}
