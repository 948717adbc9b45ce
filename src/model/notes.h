/* What qualifies a result's figures, as data. src/report/notes.c has the sentence for each kind. */
#pragma once

#include "base/memory.h"

enum note_kind {
	NOTE_SAVED,	 /* saved without a kind that we know; its sentence is the subject */
	NOTE_NO_SYMBOLS, /* for this and the next two, the subject is what would cure it */
	NOTE_NO_SAMPLES,
	NOTE_NO_SAMPLES_BESIDE_PROBES,
	NOTE_FEW_SAMPLES, /* the share is of those that were expected */
	NOTE_TOO_BUSY,	  /* for this and the next, the share is the probes' allowance of a CPU */
	NOTE_PROBES_LEFT,
	NOTE_FAMILY_UNNAMED, /* for this and the next two, the subject is a kernel function */
	NOTE_FAMILY_UNPROBED,
	NOTE_METHOD_UNPROBED,
	NOTE_METHOD_LATE,
	NOTE_CROWDED,
	NOTE_CROWDED_ESTIMATE,
	NOTE_TABLE_FULL,
	NOTE_TABLE_FULL_ESTIMATE,
	NOTE_ESTIMATED,
	NOTE_NO_WINDOW,
	NOTE_OUT_OF_DESCRIPTORS,
	NOTE_CALLS_SKIPPED,
	NOTE_SECCOMP,
	NOTE_SHORT_STACKS,
	NOTE_RUN_FAILED, /* for this and the next, the subject is which run, as in "2 of 5" */
	NOTE_RUNS_STOPPED,
	NOTE_IMPLAUSIBLE_CALIBRATION,
	NOTE_CUT_WALK, /* for this and the next three, the subject is the limit that cut stacks */
	NOTE_CUT_BY_SYSCTL,
	NOTE_CUT_UNWINDING,
	NOTE_CUT_COPY,
	NOTE_SWITCHES_UNTIMED,
	NOTE_SLOW_LOST,
	NOTE_SLOW_WITHOUT_STACKS, /* the subject is what would cure it */
	NOTE_TOOL_CPU,		  /* the share is of one CPU */
	NOTE_URING_LIGHT,
	NOTE_URING_UNKNOWN,
	NOTE_URING_DISABLED,
	NOTE_URING_UNFOLLOWED,
	NOTE_SKIPPED_DESPITE_CLASSIC,
	NOTE_STACKS_REFUSED,
	NOTE_FILE_UNREAD, /* the subject is its path */
	NOTE_NAMES_LATE,
	NOTE_THREADS_UNLISTED, /* the subject is the error */
	NOTE_DEBUGGER,	       /* the subject is its name */
	NOTE_TRACERS_CHANGED,
	NOTE_PROBES_SKIPPED,
	NOTE_CUT_RULES,
	NOTE_NOT_COPIED,
	NOTE_PYTHON_UNREAD,
	NOTE_JVM_UNREAD,
	NOTE_NODE_UNNAMED,
	NOTE_CODE_UNNAMED,
	NOTE_INTERPRETER_UNREAD,
	NOTE_JOINED_LATE,
	NOTE_KIND_COUNT
};

/* As they are saved. NOTE_SAVED has none. */
extern const char *const note_kind_names[NOTE_KIND_COUNT];

/* NOTE_SAVED for NULL, and for a name that we do not know. */
enum note_kind note_kind_named(const char *name);

struct note {
	enum note_kind kind;
	char *subject; /* NULL if the kind has none */
	double share;  /* from 0 to 1, if the kind has one */
};

/* It owns the subjects. */
typedef VEC(struct note) note_list;

/* Appends a note with a copy of `subject`, unless the list has one of that kind and subject. */
void note_add(note_list *notes, enum note_kind kind, const char *subject, double share);

/* Adds each note of `more` in the same way. */
void notes_add_all(note_list *notes, const note_list *more);

/* Moves the share of each note that `later` has too, by `weight` of the way towards that one's. */
void notes_blend(note_list *notes, const note_list *later, double weight);

void notes_free(note_list *notes);
