/*
 * The command line. An option is one row of a group, which drives both parsing and --help, and a
 * subcommand lists the groups that it takes.
 */
#pragma once

#include <stdint.h>
#include <stdio.h>

#include "base/error.h"
#include "model/request.h"
#include "report/format.h"

struct options {
	struct trace_request request;
	struct verify_request verify;
	uint64_t duration_ns; /* UINT64_MAX for no limit */
	uint64_t interval_ns; /* 0 for one report at the end */
	struct diff_request diff;
	size_t old_results; /* how many of the operands came before --vs; 0 without it */
	bool per_given;
	bool by_given;
	bool unwinds; /* --unwind was given */
	struct bench_request bench;
	unsigned int repeats; /* 0 without -r */
	VEC(const char *) operands;
	unsigned int top; /* 0 for every row */
	enum sort_key sort;
	bool brief; /* with neither, a terminal gets the brief table, and all else the full one */
	bool full;
	const struct format *format;
	const char *output_path;    /* NULL if none was given */
	const char *listen;	    /* likewise */
	VEC(const char *) warnings; /* of options that will do nothing in this run */
	const char *stray;	    /* the word that made parsing fail, if nothing takes it */
	bool help;
	bool version;
};

struct option_spec {
	char letter;	      /* 0 if it has only a long name */
	const char *name;     /* NULL if it has only a letter */
	const char *argument; /* as --help shows it; NULL if it takes none */
	const char *help;     /* a newline continues it */
	/* Returns 0, or -EINVAL with `err` filled. */
	int (*set)(struct options *options, const char *value, struct error *err);
	/* In place of `set`, for a list with commas: it is called for each item. */
	int (*add)(struct options *options, const char *item, struct error *err);
	/* Without either, one of the macros below fills in the rest. */
	size_t offset; /* where in struct options the value goes */
	const char *const *choices;
	size_t choice_count;
	const char *number; /* what an error message calls it */
};

/* A field of another type does not compile. */
#define OFFSET(field, type)                                                                        \
	.offset = _Generic(((struct options *)0)->field, __typeof__(type)                          \
			   : offsetof(struct options, field))

#define FLAG(field) OFFSET(field, bool) /* turns it on */
#define TEXT(field) OFFSET(field, const char *)
#define NUMBER(field, noun) OFFSET(field, unsigned int), .number = (noun) /* above 0 */
/* An enum whose values index `names`. */
#define CHOICE(field, names)                                                                       \
	OFFSET(field, unsigned int), .choices = (names), .choice_count = ARRAY_SIZE(names)
#define SPECS(array) .specs = (array), .count = ARRAY_SIZE(array)
#define OPTIONS(...) SPECS(((const struct option_spec[]){ __VA_ARGS__ }))

struct option_group {
	const char *title;
	const struct option_spec *specs;
	size_t count;
	size_t refused;	 /* the last this many are left out of --help, as `finish` refuses them */
	size_t operands; /* how many words it takes that are no options */
	const char *operand_names; /* NULL if they may be left out */
	/* If set, takes the words after `--`, of which there is at least one. */
	int (*set_command)(struct options *options, char *const *words, struct error *err);
	/* If set, runs after the last option, to check for what is missing and fill in defaults. */
	int (*finish)(struct options *options, struct error *err);
};

#define TOP_ROWS NUMBER(top, "a number of rows")

extern const char *const sort_keys[SORT_MAX + 1];
#define SORT_OPTION                                                                                \
	{                                                                                          \
		0, "sort", "KEY",                                                                  \
			"order by cpu (the default), wait, stall, calls, errors,\np99 or max",     \
			CHOICE(sort, sort_keys)                                                    \
	}

/* The setter of -i. */
int set_interval(struct options *options, const char *value, struct error *err);

/* options_calls.c: the setter of -e. */
int set_calls(struct options *options, const char *value, struct error *err);

/* options_target.c */
extern const struct option_group target_options;
extern const struct option_group process_options; /* for stat: without -G and -a */
extern const struct option_group tracing_options;
extern const struct option_group repeat_options;
extern const struct option_group argument_options;

/* options_engine.c */
extern const struct option_group engine_options;
extern const struct option_group stack_options;
extern const struct option_group light_options;

/* options_slow.c */
extern const struct option_group slow_options;

/* options_output.c */
extern const struct option_group table_options;
extern const struct option_group output_options;
extern const struct option_group sheet_output_options;
extern const struct option_group live_options;
extern const struct option_group general_options;

/*
 * `groups` ends with NULL. Returns 0, or -EINVAL with `err` filled; either way the caller calls
 * options_free(). Parsing stops at --help or --version. `options` points into `argv`.
 */
int options_parse(struct options *options, const struct option_group *const *groups, int argc,
		  char *const *argv, struct error *err);

void options_print_help(FILE *out, const struct option_group *const *groups);

void options_free(struct options *options);

/* For setters. What fails gives -EINVAL, with `err` filled. */

/* Returns 0 unless `text` is all digits and from 1 to INT_MAX. */
int positive_int(const char *text);

/* Returns `a, b or c`, which the caller frees. */
char *list_choices(const char *const *names, size_t count);

/* Returns the place of `value` among `names`, or -EINVAL. */
int choose(const char *option, const char *const *names, size_t count, const char *value,
	   struct error *err);

/* Refuses an -o that names one of the operands, which are saved results. */
int spare_operands(const struct options *options, struct error *err);

/* Reads the value of the option with this letter as seconds above 0. */
int parse_seconds(char option, const char *value, uint64_t *ns, struct error *err);
