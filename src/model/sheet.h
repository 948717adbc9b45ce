/*
 * The one generic table, for every subcommand whose output is not a trace. Each format has one
 * writer for it. A sheet owns everything that it points to, and all zeros is an empty one.
 */
#pragma once

#include "model/result.h"

enum field_type {
	FIELD_TEXT,
	FIELD_GROUP, /* text that a table leaves out where the line above has said it */
	FIELD_PROSE, /* text that a table wraps when it is too wide */
	FIELD_COUNT,
	FIELD_NS,
	FIELD_CHANGE_NS, /* a table shows its sign */
	FIELD_CHANGE_PERCENT,
	FIELD_PERCENT,
	FIELD_AMOUNT, /* a time or a count, as each cell says */
};

struct field {
	char *key; /* in JSON, where `a.b` is the member b of an object a; NULL to leave it out */
	char *heading; /* in a table; NULL to leave it out */
	enum field_type type;
};

/* How a table with colours shows a cell. The text must say the same without them. */
enum tone {
	TONE_PLAIN,
	TONE_FAINT,
	TONE_ALARM,
};

/* Its field's type says which of the two it holds. NULL and NAN are null. */
struct cell {
	char *text;
	double number;
	enum tone tone;
	bool is_time;	/* for FIELD_AMOUNT */
	bool estimated; /* for a count */
};

#define FRACTION_DECIMALS 6 /* of a count that cell_is_fraction(), in JSON and CSV */

struct sheet_row {
	VEC(struct cell) cells; /* in the order of the fields; any that it lacks are null */
};

struct sheet_fact {
	char *key; /* at the top of the JSON, and written like a field's */
	char *text;
	double number; /* if it has no text; NAN for null */
	bool is_flag;  /* then `number` is 0 or 1 */
};

struct sheet {
	const char *kind; /* a constant: the JSON's `kind` */
	char *title;	  /* above a table; may be NULL */
	VEC(struct sheet_fact) facts;
	VEC(struct field) fields;
	VEC(struct sheet_row) rows;
	text_list summary; /* sentences beside a table, which say in words what the rest holds */
	text_list notes;   /* whatever qualifies the figures; every format shows them */
	struct machine machine;
	struct changes *changes; /* of a comparison; otherwise NULL */
};

/* These copy their text. A fact's may be NULL. */
void sheet_add_fact(struct sheet *sheet, const char *key, const char *text);
void sheet_add_figure(struct sheet *sheet, const char *key, double number);
void sheet_add_flag(struct sheet *sheet, const char *key, bool value);
void sheet_add_field(struct sheet *sheet, const char *key, const char *heading,
		     enum field_type type);

/* Appends an empty row. The pointer holds until the next is added. */
struct sheet_row *sheet_add_row(struct sheet *sheet);

/* Each appends the row's next cell. `text` may be NULL. */
void sheet_add_text(struct sheet_row *row, const char *text, enum tone tone);
void sheet_add_number(struct sheet_row *row, double number, enum tone tone);
void sheet_add_amount(struct sheet_row *row, double number, bool is_time);
void sheet_add_estimated_count(struct sheet_row *row, double count);

/* These two take a format, as printf() does. A note is left out if the sheet has the same one. */
#define sheet_summarise(sheet, ...) (*vec_push(&(sheet)->summary) = xasprintf(__VA_ARGS__))
#define sheet_note(sheet, ...) text_list_add_once(&(sheet)->notes, xasprintf(__VA_ARGS__))

/* The row's cell for the field with this index, or a null one. */
struct cell sheet_cell(const struct sheet_row *row, size_t field);

/* Whether the cell is a count per some unit, so small that its fraction matters. */
bool cell_is_fraction(const struct field *field, struct cell cell);

bool field_holds_text(const struct field *field);

/* Releases what the sheet owns and zeroes it. */
void sheet_free(struct sheet *sheet);
