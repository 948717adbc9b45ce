#include "model/changes.h"

void changes_free(struct changes *changes)
{
	if (!changes)
		return;
	vec_each(line, &changes->lines) {
		free(line->call);
		free(line->figure);
	}
	vec_free(&changes->lines);
	text_list_free(&changes->names[0]);
	text_list_free(&changes->names[1]);
	free(changes->unit);
	result_free(&changes->flame);
	free(changes);
}
