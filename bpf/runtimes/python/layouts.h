/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* tools/python_layouts.py writes this file, from the headers of each version. */
#pragma once

#include "bpf/runtimes/python/shared.h"

#define PYTHON_VERSIONS 6
#define PYTHON_THREAD_BYTES 184 /* that hold all that is read of a thread's state */

// clang-format off
static const struct python_layout python_layouts[PYTHON_VERSIONS] = {
	{ .minor = 14, .thread_id = 152, .thread_frame = 72, .frame_bytes = 80, .frame_previous = 8,
	  .frame_code = 0, .frame_position = 56, .frame_owner = 74, .least_entry_owner = 3,
	  .code_bytes = 208, .code_name = 128, .code_first_traceable = 192,
	  .code_instructions = 208, .code_file = 112, .code_lines = 136, .code_first_line = 68,
	  .object_type = 8, .object_size = 16, .type_name = 24, .type_bytes = 32, .bytes_data = 32,
	  .text_length = 16, .text_hash = 24, .text_state = 32, .state_kind_shift = 2,
	  .state_compact = 32, .state_ascii = 64, .ascii_data = 40, .compact_data = 56 },
	{ .minor = 13, .thread_id = 152, .thread_frame = 72, .frame_bytes = 72, .frame_previous = 8,
	  .frame_code = 0, .frame_position = 56, .frame_owner = 70, .least_entry_owner = 3,
	  .code_bytes = 200, .code_name = 128, .code_first_traceable = 184,
	  .code_instructions = 200, .code_file = 112, .code_lines = 136, .code_first_line = 68,
	  .object_type = 8, .object_size = 16, .type_name = 24, .type_bytes = 32, .bytes_data = 32,
	  .text_length = 16, .text_hash = 24, .text_state = 32, .state_kind_shift = 2,
	  .state_compact = 32, .state_ascii = 64, .ascii_data = 40, .compact_data = 56 },
	{ .minor = 12, .thread_id = 136, .thread_cframe = 56, .cframe_frame = 0, .cframe_previous = 8,
	  .frame_bytes = 72, .frame_previous = 8, .frame_code = 0, .frame_position = 56,
	  .frame_owner = 70, .least_entry_owner = 3, .code_bytes = 192, .code_name = 128,
	  .code_first_traceable = 176, .code_instructions = 192, .code_file = 112,
	  .code_lines = 136, .code_first_line = 68, .object_type = 8, .object_size = 16,
	  .type_name = 24, .type_bytes = 32, .bytes_data = 32, .text_length = 16, .text_hash = 24,
	  .text_state = 32, .state_kind_shift = 2, .state_compact = 32, .state_ascii = 64,
	  .ascii_data = 40, .compact_data = 56 },
	{ .minor = 11, .thread_id = 152, .thread_cframe = 56, .cframe_frame = 8,
	  .cframe_previous = 16, .frame_bytes = 72, .frame_previous = 48, .frame_code = 32,
	  .frame_position = 56, .frame_owner = 69, .frame_is_entry = 68, .code_bytes = 184,
	  .code_name = 128, .code_first_traceable = 168, .code_instructions = 184, .code_file = 112,
	  .code_lines = 136, .code_first_line = 72, .object_type = 8, .object_size = 16,
	  .type_name = 24, .type_bytes = 32, .bytes_data = 32, .text_length = 16, .text_hash = 24,
	  .text_state = 32, .state_kind_shift = 2, .state_compact = 32, .state_ascii = 64,
	  .ascii_data = 48, .compact_data = 72 },
	{ .minor = 10, .thread_id = 176, .thread_frame = 24, .thread_cframe = 48,
	  .cframe_previous = 8, .frame_bytes = 100, .frame_previous = 24, .frame_code = 32,
	  .frame_position = 96, .code_bytes = 176, .frame_object_bytes = 360, .code_name = 112,
	  .code_file = 104, .code_lines = 120, .code_first_line = 40, .object_type = 8,
	  .object_size = 16, .type_name = 24, .type_bytes = 32, .bytes_data = 32, .text_length = 16,
	  .text_hash = 24, .text_state = 32, .state_kind_shift = 2, .state_compact = 32,
	  .state_ascii = 64, .ascii_data = 48, .compact_data = 72 },
	{ .minor = 9, .thread_id = 176, .thread_frame = 24, .frame_bytes = 108, .frame_previous = 24,
	  .frame_code = 32, .frame_position = 104, .code_bytes = 176, .frame_object_bytes = 368,
	  .code_name = 112, .code_file = 104, .code_lines = 120, .code_first_line = 40,
	  .object_type = 8, .object_size = 16, .type_name = 24, .type_bytes = 32, .bytes_data = 32,
	  .text_length = 16, .text_hash = 24, .text_state = 32, .state_kind_shift = 2,
	  .state_compact = 32, .state_ascii = 64, .ascii_data = 48, .compact_data = 72 },
};
// clang-format on
