/* What `top` shows, as lines of text. It knows nothing of the terminal. */
#pragma once

#include "model/result.h"
#include "report/bar.h"

enum top_tone {
	TOP_PLAIN,
	TOP_HEADING,
	TOP_CHOSEN
};

struct top_line {
	char *text; /* safe text, which the terminal may have to cut */
	enum top_tone tone;
	struct bar bar; /* follows the text */
};

typedef VEC(struct top_line) top_lines;

/* All zeros shows that the first interval is awaited. */
struct top_view {
	struct result result; /* of the latest interval */
	row_list calls;	      /* its rows without their groups, and then its requests' */
	enum sort_key sort;
	bool has_chosen;   /* until a key chooses one, the first row is chosen */
	struct row chosen; /* only its keys */
	bool opened;
	bool paused;
	size_t scroll; /* of an opened row's lines */
};

/* Takes over `result`, unless the view is paused. */
void top_view_show(struct top_view *view, struct result *result);

/* Moves the choice, or in an opened row its lines. */
void top_view_move(struct top_view *view, long steps);

/* Opens the chosen row, or closes it. */
void top_view_open(struct top_view *view, bool opened);

/* Sorts by the key that this letter stands for, if any does. */
void top_view_sort(struct top_view *view, int letter);

/* At most `height` lines. The caller frees them. */
top_lines top_view_lines(struct top_view *view, int width, int height);
void top_lines_free(top_lines *lines);

void top_view_free(struct top_view *view);
