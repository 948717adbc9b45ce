#include "model/notes.h"

#include <string.h>

const char *const note_kind_names[NOTE_KIND_COUNT] = {
	[NOTE_NO_SYMBOLS] = "no-symbols",
	[NOTE_NO_SAMPLES] = "no-samples",
	[NOTE_NO_SAMPLES_BESIDE_PROBES] = "no-samples-beside-probes",
	[NOTE_FEW_SAMPLES] = "few-samples",
	[NOTE_TOO_BUSY] = "too-busy",
	[NOTE_PROBES_LEFT] = "probes-left",
	[NOTE_FAMILY_UNNAMED] = "family-unnamed",
	[NOTE_FAMILY_UNPROBED] = "family-unprobed",
	[NOTE_METHOD_UNPROBED] = "method-unprobed",
	[NOTE_METHOD_LATE] = "method-late",
	[NOTE_CROWDED] = "crowded",
	[NOTE_CROWDED_ESTIMATE] = "crowded-estimate",
	[NOTE_TABLE_FULL] = "table-full",
	[NOTE_TABLE_FULL_ESTIMATE] = "table-full-estimate",
	[NOTE_ESTIMATED] = "estimated",
	[NOTE_NO_WINDOW] = "no-window",
	[NOTE_OUT_OF_DESCRIPTORS] = "out-of-descriptors",
	[NOTE_CALLS_SKIPPED] = "calls-skipped",
	[NOTE_SECCOMP] = "seccomp",
	[NOTE_SHORT_STACKS] = "short-stacks",
	[NOTE_RUN_FAILED] = "run-failed",
	[NOTE_RUNS_STOPPED] = "runs-stopped",
	[NOTE_IMPLAUSIBLE_CALIBRATION] = "implausible-calibration",
	[NOTE_CUT_WALK] = "cut-walk",
	[NOTE_CUT_BY_SYSCTL] = "cut-by-sysctl",
	[NOTE_CUT_UNWINDING] = "cut-unwinding",
	[NOTE_CUT_COPY] = "cut-copy",
	[NOTE_SWITCHES_UNTIMED] = "switches-untimed",
	[NOTE_SLOW_LOST] = "slow-lost",
	[NOTE_SLOW_WITHOUT_STACKS] = "slow-without-stacks",
	[NOTE_TOOL_CPU] = "tool-cpu",
	[NOTE_URING_LIGHT] = "uring-light",
	[NOTE_URING_UNKNOWN] = "uring-unknown",
	[NOTE_URING_DISABLED] = "uring-disabled",
	[NOTE_URING_UNFOLLOWED] = "uring-unfollowed",
	[NOTE_SKIPPED_DESPITE_CLASSIC] = "skipped-despite-classic",
	[NOTE_STACKS_REFUSED] = "stacks-refused",
	[NOTE_FILE_UNREAD] = "file-unread",
	[NOTE_NAMES_LATE] = "names-late",
	[NOTE_THREADS_UNLISTED] = "threads-unlisted",
	[NOTE_DEBUGGER] = "debugger",
	[NOTE_TRACERS_CHANGED] = "tracers-changed",
	[NOTE_PROBES_SKIPPED] = "probes-skipped",
	[NOTE_CUT_RULES] = "cut-rules",
	[NOTE_NOT_COPIED] = "not-copied",
	[NOTE_PYTHON_UNREAD] = "python-unread",
	[NOTE_JVM_UNREAD] = "jvm-unread",
	[NOTE_NODE_UNNAMED] = "node-unnamed",
	[NOTE_CODE_UNNAMED] = "code-unnamed",
	[NOTE_INTERPRETER_UNREAD] = "interpreter-unread",
	[NOTE_JOINED_LATE] = "joined-late",
};

enum note_kind note_kind_named(const char *name)
{
	for (enum note_kind kind = NOTE_SAVED + 1; name && kind < NOTE_KIND_COUNT; kind++)
		if (!strcmp(note_kind_names[kind], name))
			return kind;
	return NOTE_SAVED;
}

void note_add(note_list *notes, enum note_kind kind, const char *subject, double share)
{
	vec_each(note, notes)
		if (note->kind == kind && !strcmp(note->subject ?: "", subject ?: ""))
			return;
	*vec_push(notes) = (struct note){ kind, xstrdup_or_null(subject), share };
}

void notes_add_all(note_list *notes, const note_list *more)
{
	vec_each(note, more)
		note_add(notes, note->kind, note->subject, note->share);
}

void notes_blend(note_list *notes, const note_list *later, double weight)
{
	vec_each(note, notes)
		vec_each(other, later)
			if (other->kind == note->kind)
				note->share += weight * (other->share - note->share);
}

void notes_free(note_list *notes)
{
	vec_each(note, notes)
		free(note->subject);
	vec_free(notes);
}
