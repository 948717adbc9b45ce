/*
 * The reader is a child process that reads whatever the target controls: ELF files, DWARF, Go's
 * tables, perf maps, mangled names and the target's memory. It has no privileges, can open nothing,
 * and is killed if it takes too long. This header is all that the tool shares with it.
 *
 * The tool sends one question at a time over a socket, with the descriptors that it needs. It
 * believes nothing of an answer that it has not checked. A question may be asked again.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "bpf/terms.h"

#define READER_ARGUMENT "--reader" /* with this, the program is the reader */

#define READER_SLOTS 1024 /* for the files that it has read */
#define MAX_DEBUG_FILES 15
#define MAX_ELF_FILE_BYTES (16LL << 30)
#define MAX_PERF_MAP_BYTES (256 << 20)
#define MAX_NAME_BYTES 8192
#define MAX_ID_BYTES 64
#define MAX_MEMORY_BYTES 32768

enum question_kind {
	ASK_IDENTITY, /* of the program that comes with it; the answer is an `identity` */
	ASK_PROGRAM, /* to read that program, and the right one of the debug files that follow it */
	ASK_PERF_MAP, /* to read the new lines of the map that comes with it; gives `growth` */
	ASK_NAME,     /* of the function at `address`; gives `frame`, without its rule */
	ASK_FRAME,    /* likewise, with its rule */
	ASK_MEMORY,   /* `size` bytes at `address` of the /proc/PID/mem that comes with it */
	ASK_VARIABLE, /* in the program that comes with it, `address` bytes after its code begins */
	QUESTION_KINDS
};

struct question {
	uint32_t kind;
	uint32_t slot;
	uint64_t serial;  /* of the file; a slot drops what it holds of any other */
	uint64_t address; /* in a program, that is an offset in its file */
	uint64_t size;
};

/* What a debug file is looked for by. */
struct identity {
	uint8_t wants_debug_file;
	uint8_t id_bytes; /* 0 without a build id */
	uint8_t id[MAX_ID_BYTES];
	char link[256]; /* empty without a debug link */
};

enum growth {
	GROWTH_NONE,
	GROWTH_ADDED,
	GROWTH_OVERWRITTEN /* an address that had a name has another */
};

/* A term's base is a place in struct frame_registers, or one of these. */
enum {
	BASE_ZERO = UNWIND_REGISTERS,
	BASE_FRAME, /* the canonical frame address */
	BASE_COUNT
};

/* A DWARF expression, reduced to `base + offset`, or to the word at that address plus `addend`. */
struct unwind_term {
	uint32_t base; /* BASE_COUNT or more if it is not known */
	uint32_t loads;
	uint64_t offset;
	uint64_t addend;
};

enum rule_kind {
	RULE_NONE, /* no table covers the address */
	RULE_END,  /* the rule cannot be followed */
	RULE_CALL,
	RULE_SIGNAL
};

/* How to get the caller's registers from those of a frame at one address. */
struct unwind_rule {
	uint32_t kind;
	struct unwind_term frame;
	struct unwind_term registers[UNWIND_REGISTERS];
};

/* Only as much of it is sent as is used. A file that cannot be read gets `is_known` alone. */
struct answer {
	uint64_t is_known;
	union {
		struct identity identity;
		uint32_t growth;
		struct {
			struct unwind_rule rule;
			char name[MAX_NAME_BYTES]; /* empty if there is none */
		} frame;
		unsigned char memory[MAX_MEMORY_BYTES];
	};
};

/* Confines this process, and answers the questions on standard input. Returns an exit status. */
int reader_serve(void);
