#include "system/reader/elf_file.h"

#include <lzma.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory.h"

#define MAX_TABLE_BYTES (512 << 20)
#define MAX_HEADER_BYTES (16 << 20)
#define MAX_EMBEDDED_BYTES (128 << 20)
#define BYTES_PER_HEADER 512 /* libelf keeps less than this for a section or a segment */

bool elf_file_afford(struct elf_file *file, uint64_t bytes)
{
	if (bytes > MAX_TABLE_BYTES || bytes > file->allowance->table_bytes ||
	    !allowance_take(&file->allowance->read_bytes, bytes))
		return false;
	file->allowance->table_bytes -= bytes;
	file->held_bytes += bytes;
	return true;
}

/*
 * libelf allocates for every section as it opens a file. An object file can have a count that is
 * too large for the header, and keep it elsewhere, but a program has no need to.
 */
static bool afford_headers(struct elf_file *file)
{
	union {
		Elf32_Ehdr narrow;
		Elf64_Ehdr wide;
	} header;

	if (pread(file->fd, &header, sizeof(header), 0) != sizeof(header) ||
	    memcmp(header.wide.e_ident, ELFMAG, SELFMAG) != 0 ||
	    header.wide.e_ident[EI_DATA] != ELFDATA2LSB)
		return false;

	bool wide = header.wide.e_ident[EI_CLASS] == ELFCLASS64;
	uint64_t sections = wide ? header.wide.e_shnum : header.narrow.e_shnum;
	uint64_t segments = wide ? header.wide.e_phnum : header.narrow.e_phnum;

	if (segments == PN_XNUM ||
	    (!sections && (wide ? header.wide.e_shoff : header.narrow.e_shoff)))
		return false;
	return elf_file_afford(file, (sections + segments) * BYTES_PER_HEADER);
}

static bool is_named(const struct elf_file *file, const GElf_Shdr *header, const char *name)
{
	return !strcmp(elf_strptr(file->elf, file->names_index, header->sh_name) ?: "", name);
}

static bool afford_small(struct elf_file *file, uint64_t bytes)
{
	return elf_file_afford(file, bytes) && file->held_bytes <= MAX_HEADER_BYTES;
}

/* The libraries read these by themselves, to find a section, the build id or the debug link. */
static bool afford_names_and_notes(struct elf_file *file)
{
	GElf_Shdr header;
	GElf_Phdr segment;

	if (elf_getshdrstrndx(file->elf, &file->names_index))
		return false;
	if (gelf_getshdr(elf_getscn(file->elf, file->names_index), &header) &&
	    (header.sh_flags & SHF_COMPRESSED || !afford_small(file, header.sh_size)))
		return false;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (!gelf_getshdr(section, &header) ||
		    ((header.sh_type == SHT_NOTE || is_named(file, &header, ".gnu_debuglink")) &&
		     !afford_small(file, header.sh_size)))
			return false;
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE && !afford_small(file, segment.p_filesz))
			return false;
	return true;
}

struct elf_file *elf_file_open(int fd, struct allowance *allowance)
{
	struct elf_file *file = xcalloc(1, sizeof(*file));

	*file = (struct elf_file){ .fd = fd, .allowance = allowance };
	elf_version(EV_CURRENT);
	if (afford_headers(file))
		file->elf = elf_begin(fd, ELF_C_READ, NULL);
	if (elf_kind(file->elf) == ELF_K_ELF && afford_names_and_notes(file))
		return file;
	elf_file_close(file);
	return NULL;
}

void elf_file_close(struct elf_file *file)
{
	if (!file)
		return;
	dwarf_cfi_end(file->eh_frame);
	dwarf_end(file->dwarf);
	elf_end(file->elf);
	release_fd(&file->fd);
	file->allowance->table_bytes += file->held_bytes;
	free(file);
}

Elf_Scn *elf_file_find(const struct elf_file *file, const char *name)
{
	GElf_Shdr header;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && is_named(file, &header, name))
			return section;
	return NULL;
}

Elf_Data *elf_file_data(struct elf_file *file, Elf_Scn *section)
{
	GElf_Shdr header;

	if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS ||
	    header.sh_flags & SHF_COMPRESSED || !elf_file_afford(file, header.sh_size))
		return NULL;

	Elf_Data *data = elf_getdata(section, NULL);

	return data && data->d_buf && data->d_size ? data : NULL;
}

struct section elf_file_section(struct elf_file *file, const char *name)
{
	Elf_Scn *section = elf_file_find(file, name);
	Elf_Data *data = elf_file_data(file, section);
	GElf_Shdr header;

	if (!data || !gelf_getshdr(section, &header))
		return (struct section){ 0 };
	return (struct section){ data->d_buf, data->d_size, header.sh_addr };
}

struct elf_file *elf_file_open_embedded(struct elf_file *file)
{
	struct section packed = elf_file_section(file, ".gnu_debugdata");
	lzma_stream stream = LZMA_STREAM_INIT;
	uint8_t piece[1 << 16];

	if (!packed.bytes)
		return NULL;

	int fd = memfd_create("debugdata", MFD_CLOEXEC);
	lzma_ret state = lzma_stream_decoder(&stream, MAX_EMBEDDED_BYTES, 0);

	stream.next_in = packed.bytes;
	stream.avail_in = packed.size;
	while (state == LZMA_OK && stream.total_out < MAX_EMBEDDED_BYTES &&
	       allowance_take(&file->allowance->read_bytes, sizeof(piece))) {
		stream.next_out = piece;
		stream.avail_out = sizeof(piece);
		state = lzma_code(&stream, LZMA_FINISH);
		if (write(fd, piece, sizeof(piece) - stream.avail_out) < 0)
			state = LZMA_MEM_ERROR;
	}
	lzma_end(&stream);
	if (state != LZMA_STREAM_END)
		release_fd(&fd);
	return elf_file_open(fd, file->allowance);
}

/*
 * Where no section has the name, libdw goes by a segment and reads the whole file. libelf then
 * loses the sections that it has read before, so that is only for a file without any.
 */
static bool afford_eh_frame(struct elf_file *file)
{
	GElf_Shdr header;
	GElf_Phdr segment;
	struct stat facts;

	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type != SHT_NOBITS &&
		    (is_named(file, &header, ".eh_frame") ||
		     is_named(file, &header, ".eh_frame_hdr")) &&
		    !elf_file_afford(file, header.sh_size))
			return false;
	if (elf_nextscn(file->elf, NULL))
		return elf_file_find(file, ".eh_frame");
	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_GNU_EH_FRAME)
			return !fstat(file->fd, &facts) && elf_file_afford(file, facts.st_size);
	return false;
}

/*
 * libdw would read and expand every section of DWARF, and may open the files that they name. It
 * passes over those that take no room in the file, so our copy of the headers says that of the
 * rest.
 */
static void read_debug_frame(struct elf_file *file)
{
	Elf_Scn *frames = elf_file_find(file, ".debug_frame");
	GElf_Shdr header;
	GElf_Chdr packing;

	/* The names have to stay, and must not start like a section that libdw would expand. */
	if (*(elf_strptr(file->elf, file->names_index, 0) ?: "none"))
		return;
	if (!gelf_getshdr(frames, &header) || !elf_file_afford(file, header.sh_size))
		return;
	if (header.sh_flags & SHF_COMPRESSED &&
	    (!gelf_getchdr(frames, &packing) || !elf_file_afford(file, packing.ch_size)))
		return;
	for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
		if (section == frames || elf_ndxscn(section) == file->names_index)
			continue;
		if (!gelf_getshdr(section, &header))
			return;
		header.sh_type = SHT_NOBITS;
		if (!gelf_update_shdr(section, &header))
			return;
	}
	file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
	file->debug_frame = dwarf_getcfi(file->dwarf);
}

void elf_file_read_frames(struct elf_file *file)
{
	file->eh_frame = afford_eh_frame(file) ? dwarf_getcfi_elf(file->elf) : NULL;
	read_debug_frame(file);
	elf_cntl(file->elf, ELF_C_FDDONE);
	release_fd(&file->fd);
}
