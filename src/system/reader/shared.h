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

#include "base/processor.h"
#include "bpf/core/shared/user_stack.h"

#define READER_ARGUMENT "--reader" /* with this, the program is the reader */

#define READER_SLOTS 1024 /* for the files that it has read, and the runtimes */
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

	/* These come with a /proc/PID/mem. All but the first and the last give `frame`. */
	ASK_RUNTIME,   /* to learn that of the program that follows, mapped at `address` from `size`
			*/
	ASK_GENERATED, /* of the code at `address`, which is in a call if `size` is not 0 */
	ASK_SUBJECT,   /* of the function that a frame's `subject` gave as `address` */
	ASK_THREAD,    /* the name of the thread whose stack holds `address` */
	ASK_INTERPRETED, /* to write to a second file what the programs would send for the thread
			    whose block is at `address`, each record after its size in 32 bits */

	ASK_CODE, /* the frame at position `address` of the SENT_CODE in the file that comes with it
		   */
	QUESTION_KINDS
};

struct question {
	uint32_t kind;
	uint16_t slot;
	uint16_t runtime;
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
	RULE_ROOT, /* it says that the frame has no caller */
	RULE_CALL,
	RULE_SIGNAL
};

/* How to get the caller's registers from those of a frame at one address. */
struct unwind_rule {
	uint32_t kind;
	uint32_t is_32_bit; /* the words that it loads are */
	struct unwind_term frame;
	struct unwind_term registers[UNWIND_REGISTERS];
};

/* Whose a function is. The program's own tells a user most. */
enum owner {
	OWNER_PLATFORM,
	OWNER_LIBRARY,
	OWNER_PROGRAM
};

/*
 * A runtime's name has a line for each function that was inlined into the frame, the innermost
 * first, and then its own. Each line starts with the digit of an enum owner.
 */
struct frame_facts {
	struct unwind_rule rule;
	struct unwind_term subject; /* if it loads, it is that word which tells the function */
	uint32_t loop_of;	    /* the runtime whose interpreter's loop this is */
	uint32_t is_platform;	    /* a native function's name shows that it is */
	uint32_t is_root; /* likewise, that it is a thread's first, whatever its rule says */
};

/* The rule for a frame that ends, `bytes` above a register, with a frame pointer and a return
 * address. */
static inline struct unwind_rule rule_for_linked_frame(uint32_t base, uint64_t bytes,
						       bool is_32_bit)
{
	uint64_t word = is_32_bit ? sizeof(uint32_t) : sizeof(uint64_t);
	struct unwind_rule rule = { RULE_CALL, is_32_bit, { base, .offset = bytes } };

	for (int place = 0; place < UNWIND_REGISTERS; place++)
		rule.registers[place].base = BASE_COUNT;
	rule.registers[INSTRUCTION_POINTER] = (struct unwind_term){ base, true, bytes - word };
	rule.registers[FRAME_POINTER_PLACE] = (struct unwind_term){ base, true, bytes - 2 * word };
	return rule;
}

/* Only as much of it is sent as is used. A file that cannot be read gets `is_known` alone. */
struct answer {
	uint64_t is_known;
	union {
		struct identity identity;
		uint32_t growth;
		struct {
			struct frame_facts facts;
			char name[MAX_NAME_BYTES]; /* empty if there is none */
		} frame;
		unsigned char memory[MAX_MEMORY_BYTES];
	};
};

/* What the tool knows of a runtime. A list may be NULL, and holds a shell's patterns. */
struct runtime_facts {
	const char *const *files; /* the names of those that hold its compiler */
	const char *const *loops; /* the native functions that interpret */
	int note;		  /* the enum note_kind for when its frames cannot be read */
};

/* NULL for RUNTIME_NONE, and for what is no enum runtime_id. */
const struct runtime_facts *runtime_facts(uint32_t id);

/* Confines this process, and answers the questions on standard input. Returns an exit status. */
int reader_serve(void);
