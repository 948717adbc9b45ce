/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What is read of CPython's memory, and what is sent of it. */
#pragma once

#include "bpf/core/shared/user_stack.h"

/* Offsets and sizes in one version. 0 stands for a member that it lacks. */
struct python_layout {
	__u16 minor;

	__u16 thread_id;     /* in PyThreadState */
	__u16 thread_frame;  /* the running frame; without it, that is in the innermost CFrame */
	__u16 thread_cframe; /* a CFrame lies on the stack, in the frame of the interpreter's loop
			      */
	__u16 cframe_frame;
	__u16 cframe_previous;

	__u16 frame_bytes; /* that hold all of the next */
	__u16 frame_previous;
	__u16 frame_code;
	__u16 frame_position; /* a pointer into `code_instructions`, or without those an index */
	__u16 frame_is_entry;
	__u16 frame_owner;
	__u16 least_entry_owner; /* from this owner up, it only marks an entry, and is on the stack
				  */

	__u16 code_bytes; /* this and the next are the tp_basicsize, which tell versions apart */
	__u16 frame_object_bytes;
	__u16 code_name;
	__u16 code_file;
	__u16 code_lines;
	__u16 code_first_line;
	__u16 code_first_traceable;
	__u16 code_instructions;

	__u16 object_type;
	__u16 object_size;
	__u16 type_name;
	__u16 type_bytes;
	__u16 bytes_data;

	__u16 text_length;
	__u16 text_hash;
	__u16 text_state;
	__u16 state_kind_shift;
	__u16 state_compact;
	__u16 state_ascii;
	__u16 ascii_data;
	__u16 compact_data;
};

#define PYTHON_TEXT_BYTES 512
#define PYTHON_LINES_BYTES 16384

/* The end of a string, in characters of 1, 2 or 4 bytes. */
struct python_text {
	__u32 width;
	__u32 size;
	unsigned char bytes[PYTHON_TEXT_BYTES];
};

/* A code object. Its record ends with its table of lines, or with as much of that as fits. */
struct python_code {
	struct code_head head;
	__u32 minor;
	__u32 first_line;
	__u32 first_position; /* a frame that has not come so far is still being set up */
	__u32 lines_size;
	struct python_text name;
	struct python_text file;
	unsigned char lines[PYTHON_LINES_BYTES];
};

_Static_assert(sizeof(struct python_code) <= MAX_CODE_BYTES, "the tool would not keep it");
