/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/*
 * The steps of a walk over a thread's Python frames. The programs take them for a running thread,
 * and the reader for a sleeping one. Nothing need be known of the process beforehand, so even its
 * first moments are read: the thread's state is among its values of pthread_setspecific(), and the
 * version shows in the layout that fits it.
 *
 * Whoever includes this defines:
 *
 * - WALK_STEP, which starts each function that the verifier should check only once.
 * - WALK_IS_ON, a constant.
 * - read_target(), which is as bpf_probe_read_user(), and leaves zeros if it fails.
 */
#pragma once

#include "bpf/runtimes/python/layouts.h"

#define PYTHON_KEYS 32		/* that glibc keeps in the thread's own block, with 2 words each */
#define PYTHON_OBJECT_BYTES 256 /* more than is read of any one object */
#define PYTHON_TAG_BITS 3ULL	/* of a frame's pointer to its code */
#define PYTHON_CODE_TYPE 0x65646f63ULL /* "code", and a zero after it */

union python_object {
	__u64 words[PYTHON_OBJECT_BYTES / 8];
	__u32 halves[PYTHON_OBJECT_BYTES / 4];
	__u8 bytes[PYTHON_OBJECT_BYTES];
};

/* Its owner sets the first two, and `stack.kind` and `stack.ticket`. */
struct python_walk {
	__u64 block_address; /* see thread_block() */
	__u64 salt;	     /* of the keys of code */

	__u64 block[THREAD_BLOCK_BYTES / 8];
	struct python_layout layout;
	union python_object thread, frame, code, text;
	__u64 next_frame;
	__u64 cframe;
	__u64 key; /* of `code`, or 0 if the last step found none */
	__u64 depth;
	struct interpreted_stack stack;
	struct python_code record;
};

/* This keeps the compiler from dropping a bound that the verifier needs to see. */
static inline __attribute__((always_inline)) __u64 opaque(__u64 value)
{
	__asm__ volatile("" : "+r"(value));
	return value;
}

#define PYTHON_AT(items, offset)                                                                   \
	(items)[opaque((offset) / sizeof(*(items))) % (sizeof(items) / sizeof(*(items)))]
#define PYTHON_WORD(object, member) PYTHON_AT(walk->object.words, walk->layout.member)
#define PYTHON_INT(object, member) PYTHON_AT(walk->object.halves, walk->layout.member)
#define PYTHON_BYTE(object, member) PYTHON_AT(walk->object.bytes, walk->layout.member)
#define PYTHON_READ(object, member, address)                                                       \
	read_target(&walk->object, opaque(walk->layout.member) % PYTHON_OBJECT_BYTES, address)

static inline __attribute__((always_inline)) __u64 target_word(__u64 address)
{
	__u64 word;

	read_target(&word, sizeof(word), address);
	return word;
}

/*
 * Returns 1 more than the index in `block` of the first key's value, or 0. glibc keeps a pointer to
 * those values just after them, and that is the only word which points that far before itself.
 */
WALK_STEP int python_find_keys(struct python_walk *walk)
{
	if (!WALK_IS_ON || !walk ||
	    read_target(walk->block, sizeof(walk->block), walk->block_address))
		return 0;
	for (int first = 0; first + 2 * PYTHON_KEYS < THREAD_BLOCK_BYTES / 8; first++)
		if (walk->block[first + 2 * PYTHON_KEYS] == walk->block_address + 8ULL * first)
			return first + 2;
	return 0;
}

/* Reads what a value points at, as if it were a thread's state. Returns whether there is any. */
WALK_STEP int python_read_thread(struct python_walk *walk, __u64 index)
{
	__u64 address =
		WALK_IS_ON && walk && index < THREAD_BLOCK_BYTES / 8 ? walk->block[index] : 0;

	return address && !read_target(&walk->thread, PYTHON_THREAD_BYTES, address);
}

static inline __attribute__((always_inline)) int python_marks_entry(struct python_walk *walk)
{
	return walk->layout.least_entry_owner &&
	       PYTHON_BYTE(frame, frame_owner) >= walk->layout.least_entry_owner;
}

/* Returns whether `thread` is this thread's state in that version, and has a frame. */
WALK_STEP int python_try_layout(struct python_walk *walk, __u64 index)
{
	if (!WALK_IS_ON || !walk || index >= PYTHON_VERSIONS)
		return 0;

	const struct python_layout *layout = &walk->layout;

	walk->layout = python_layouts[index];
	/* The id is the start of glibc's block, which may lie a little before what we have of it.
	 */
	if (PYTHON_WORD(thread, thread_id) - walk->block_address + THREAD_BLOCK_BYTES >=
	    2ULL * THREAD_BLOCK_BYTES)
		return 0;
	walk->cframe = layout->thread_cframe ? PYTHON_WORD(thread, thread_cframe) : 0;
	walk->next_frame = layout->thread_frame ? PYTHON_WORD(thread, thread_frame)
						: target_word(walk->cframe + layout->cframe_frame);
	walk->depth = 0;
	if (PYTHON_READ(frame, frame_bytes, walk->next_frame) ||
	    (python_marks_entry(walk) &&
	     PYTHON_READ(frame, frame_bytes, PYTHON_WORD(frame, frame_previous))))
		return 0;
	if (layout->frame_object_bytes &&
	    target_word(PYTHON_WORD(frame, object_type) + layout->type_bytes) !=
		    layout->frame_object_bytes)
		return 0;

	__u64 type = target_word((PYTHON_WORD(frame, frame_code) & ~PYTHON_TAG_BITS) +
				 layout->object_type);

	return target_word(type + layout->type_bytes) == layout->code_bytes &&
	       target_word(target_word(type + layout->type_name)) << 24 == PYTHON_CODE_TYPE << 24;
}

/* Returns whether the thread has Python frames. If so, python_step() takes them. */
static inline __attribute__((always_inline)) int python_begin(struct python_walk *walk)
{
	int first = python_find_keys(walk);

	for (int key = 0; first && key < PYTHON_KEYS; key++) {
		if (!python_read_thread(walk, first - 1 + 2 * key))
			continue;
		for (int version = 0; version < PYTHON_VERSIONS; version++)
			if (python_try_layout(walk, version))
				return 1;
	}
	return 0;
}

static inline __attribute__((always_inline)) __u64 python_mix(__u64 hash, __u64 word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15;
	return hash ^ hash >> 29;
}

/* Code that is freed leaves its address to other code, so its key depends on what it holds. */
static inline __attribute__((always_inline)) __u64 python_key(struct python_walk *walk, __u64 code)
{
	__u64 key = python_mix(python_mix(walk->salt, code), PYTHON_WORD(code, code_lines));

	key = python_mix(key, PYTHON_WORD(code, code_file) + PYTHON_INT(code, code_first_line));
	return python_mix(key, target_word(PYTHON_WORD(code, code_name) + walk->layout.text_hash)) |
	       1;
}

/* Takes one frame. Returns whether it could; if not, `next_frame` is 0 unless frames are missing.
 */
WALK_STEP int python_step(struct python_walk *walk)
{
	if (!WALK_IS_ON || !walk || !walk->next_frame || walk->depth >= MAX_INTERPRETED_FRAMES ||
	    PYTHON_READ(frame, frame_bytes, walk->next_frame))
		return 0;

	const struct python_layout *layout = &walk->layout;
	__u64 code = PYTHON_WORD(frame, frame_code) & ~PYTHON_TAG_BITS;
	struct interpreted_frame *frame =
		&walk->stack.frames[opaque(walk->depth - python_marks_entry(walk)) %
				    MAX_INTERPRETED_FRAMES];

	walk->key = 0;
	if (python_marks_entry(walk)) {
		frame->anchor = frame->is_entry ? frame->anchor : walk->next_frame;
		frame->is_entry = 1;
	} else if (PYTHON_READ(code, code_bytes, code)) {
		return 0;
	} else {
		frame->code = walk->key = python_key(walk, code);
		frame->position =
			PYTHON_INT(frame, frame_position) -
			(layout->code_instructions ? code + layout->code_instructions : 0);
		frame->is_entry = layout->frame_is_entry ? PYTHON_BYTE(frame, frame_is_entry)
							 : !layout->least_entry_owner;
		frame->anchor = walk->cframe;
		if (frame->is_entry && walk->cframe)
			walk->cframe = target_word(walk->cframe + layout->cframe_previous);
		walk->depth++;
	}
	walk->next_frame = PYTHON_WORD(frame, frame_previous);
	return 1;
}

static inline __attribute__((always_inline)) void
python_read_text(struct python_walk *walk, __u64 address, struct python_text *text)
{
	const struct python_layout *layout = &walk->layout;

	PYTHON_READ(text, ascii_data, address);

	__u32 state = PYTHON_INT(text, text_state);
	__u64 data =
		address + (state & layout->state_ascii ? layout->ascii_data : layout->compact_data);

	text->width =
		state & layout->state_compact ? state >> (layout->state_kind_shift & 31) & 7 : 0;

	__u64 whole = PYTHON_WORD(text, text_length) * text->width;
	__u64 size = opaque(whole < PYTHON_TEXT_BYTES ? whole : PYTHON_TEXT_BYTES);

	text->size = size;
	if (size > PYTHON_TEXT_BYTES || read_target(text->bytes, size, data + whole - size))
		text->size = 0;
}

/* Fills `record` for the code of the last step. Returns its size, or 0 if it cannot be read now. */
WALK_STEP __u32 python_read_code(struct python_walk *walk)
{
	if (!WALK_IS_ON || !walk)
		return 0;

	const struct python_layout *layout = &walk->layout;
	struct python_code *record = &walk->record;
	__u64 lines = PYTHON_WORD(code, code_lines);

	record->head = (struct code_head){ SENT_CODE, RUNTIME_PYTHON, walk->key };
	record->minor = layout->minor;
	record->first_line = PYTHON_INT(code, code_first_line);
	record->first_position =
		layout->code_first_traceable ? 2 * PYTHON_INT(code, code_first_traceable) : 0;
	python_read_text(walk, PYTHON_WORD(code, code_name), &record->name);
	python_read_text(walk, PYTHON_WORD(code, code_file), &record->file);

	__u64 whole = target_word(lines + layout->object_size);
	__u64 size = opaque(whole < PYTHON_LINES_BYTES ? whole : PYTHON_LINES_BYTES);

	record->lines_size = size;
	if (size > PYTHON_LINES_BYTES || !record->name.size ||
	    read_target(record->lines, size, lines + layout->bytes_data))
		return 0;
	return __builtin_offsetof(struct python_code, lines) + size;
}

/* An entry's mark takes a step too. */
#define PYTHON_MOST_STEPS (2 * MAX_INTERPRETED_FRAMES + 1)

/* After the last step. Returns how much of `stack` is to be sent. */
static inline __attribute__((always_inline)) __u64 python_end(struct python_walk *walk)
{
	walk->stack.is_cut = walk->next_frame != 0;
	return __builtin_offsetof(struct interpreted_stack, frames) +
	       walk->depth * sizeof(struct interpreted_frame);
}
