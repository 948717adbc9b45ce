/* A subcommand is a file that defines one of these, and a row in main.c. */
#pragma once

#include "cli/publish.h"

struct command {
	const char *name;     /* NULL for the one that runs when none is named */
	const char *summary;  /* of a named one: its line in the program's --help */
	const char *usage;    /* what follows the program's name */
	const char *about;    /* the paragraph of --help before the options */
	const char *epilogue; /* and what follows them */
	const struct option_group *const *groups;  /* ends with NULL */
	int (*run)(const struct options *options); /* returns the exit status */
	sheet_filler fill; /* in place of `run`, if its output is one sheet */
};

#define GROUPS(...) ((const struct option_group *const[]){ __VA_ARGS__, NULL })

#define TRACING_STATUS_HELP                                                                        \
	"Exit status: 0; 2 for wrong usage; 125 if tracing fails; or the command's own.\n"

extern const struct command trace_command;
extern const struct command top_command;
extern const struct command verify_command;
extern const struct command doctor_command;
extern const struct command flame_command;
extern const struct command stat_command;
extern const struct command report_command;
extern const struct command diff_command;
extern const struct command bench_command;

/* The default command's work, which flame shares. */
int run_trace(const struct options *options);
