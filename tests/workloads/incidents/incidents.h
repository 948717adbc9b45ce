/*
 * A story is an incident in small: a program that is sick or cured, and for some a second process
 * beside it, which is not traced. Both work in the current folder.
 */
#pragma once

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) ((condition) ? (void)0 : (perror(#condition), exit(1)))

#define UNUSED __attribute__((unused))

typedef void story(long count, bool cured);

/* main.c */
void ready(void); /* for a process beside: lets the story begin */
void run_threads(int count, void *(*run)(void *));
void compute(long steps);
void make_file(const char *name, long bytes);
void raise_descriptor_limit(long least);
void publish(const char *name, long number); /* as a file, for the other process */
long await_number(const char *name);

/* processes.c */
story close_all, big_fork, fd_table, neighbour, beside_neighbour;

/* memory.c */
story trim, purge, remap_file, major_faults, mapped_write, mmap_lock, beside_mmap_lock;

/* waiting.c */
story yield_spin, sleep_poll, scan, hand_off, backoff;

/* files.c */
story restat, local_time, dentries, beside_dentries, scanner, beside_scanner;

/* sockets.c */
story herd, beside_herd, port_search, nagle, beside_nagle, syn, beside_syn, overflow,
	beside_overflow;
