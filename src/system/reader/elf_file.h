/*
 * An ELF file that is not trusted, through libelf. Its parts are copied and never mapped, because
 * touching a mapping of a file that has since been truncated raises SIGBUS. Each part is paid for
 * from the allowance before it is read.
 */
#pragma once

#include <elfutils/libdw.h>
#include <gelf.h>

#include "system/reader/allowance.h"

struct elf_file {
	Elf *elf;
	int fd;
	size_t names_index; /* of the section that holds the sections' names */
	struct allowance *allowance;
	uint64_t held_bytes;
	Dwarf *dwarf;
	Dwarf_CFI *eh_frame, *debug_frame; /* after elf_file_read_frames(); either may be NULL */
};

/* What a section holds. It is the file's. */
struct section {
	const unsigned char *bytes; /* NULL if it is missing, or too large */
	size_t size;
	uint64_t address;
};

/* Takes over `fd`, which may be -1. Returns NULL if it is not ELF, or its headers are too large. */
struct elf_file *elf_file_open(int fd, struct allowance *allowance);
void elf_file_close(struct elf_file *file); /* accepts NULL */

/*
 * The file that is compressed in .gnu_debugdata, as Fedora's programs keep their symbols, or NULL.
 */
struct elf_file *elf_file_open_embedded(struct elf_file *file);

/* Pays for memory that lasts as long as the file. */
bool elf_file_afford(struct elf_file *file, uint64_t bytes);

/* The first section of this name, or NULL. */
Elf_Scn *elf_file_find(const struct elf_file *file, const char *name);

/* These accept a NULL section. elf_file_data() returns NULL where `bytes` would be. */
Elf_Data *elf_file_data(struct elf_file *file, Elf_Scn *section);
struct section elf_file_section(struct elf_file *file, const char *name);

/* Reads the tables for unwinding, and closes the descriptor: nothing can be read after it. */
void elf_file_read_frames(struct elf_file *file);
