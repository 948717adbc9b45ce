/*
 * Each job does its work `count` times, wastefully or as advised, and says whether that went well.
 */
#pragma once

#include <stdbool.h>

/* calls.c */
bool read_clock(long count, bool good);
bool await_data(long count, bool good);
bool ask_user(long count, bool good);
bool take_naps(long count, bool good);
bool drain_messages(long count, bool good);
bool fill_buffers(long count, bool good);

/* files.c, which works in the current folder */
bool make_file(const char *name, long bytes);
bool serve_page(long count, bool good);
bool open_each_once(long count, bool good);
bool search_two_folders(long count, bool good);
bool search_eight_folders(long count, bool good);
bool write_log(long count, bool good);
bool write_journal(long count, bool good);

/* sockets.c */
bool send_large_file(long count, bool good);
bool send_small_file(long count, bool good);
bool send_other_bytes(long count, bool good);
bool relay(long count, bool good);
bool make_requests(long count, bool good);

/* guards.c */
bool work_filtered(long count, bool good);
bool work_sandboxed(long count, bool good);
bool work_audited(long count, bool good);
