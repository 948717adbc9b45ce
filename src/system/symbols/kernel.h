/* The kernel's function names, from /proc/kallsyms. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

struct kernel_symbols;

/* Returns NULL if the kernel hides its addresses from us. */
struct kernel_symbols *kernel_symbols_load(void);
struct kernel_symbols *kernel_symbols_read(FILE *kallsyms);
void kernel_symbols_free(struct kernel_symbols *symbols);

#define NO_SYMBOL SIZE_MAX

/* Symbols are numbered from 0, so that a caller can keep an array beside them. */
size_t kernel_symbols_count(const struct kernel_symbols *symbols);

/* The function that holds this address, or NO_SYMBOL. */
size_t kernel_symbol_at(const struct kernel_symbols *symbols, uint64_t address);

/* The first function of this name, failing that one with a compiler's suffix, or NO_SYMBOL. */
size_t kernel_symbol_named(const struct kernel_symbols *symbols, const char *name);

/* Whether no other symbol has its name, in the kernel or a module, of code or of data. */
bool kernel_symbol_is_unique(const struct kernel_symbols *symbols, size_t symbol);

/* The name lives as long as `symbols`. NO_SYMBOL gives NULL. */
const char *kernel_symbol_name(const struct kernel_symbols *symbols, size_t symbol);
uint64_t kernel_symbol_address(const struct kernel_symbols *symbols, size_t symbol);

/* NULL for a function of the kernel itself. */
const char *kernel_symbol_module(const struct kernel_symbols *symbols, size_t symbol);
