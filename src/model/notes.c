#include "model/notes.h"

#include <string.h>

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
