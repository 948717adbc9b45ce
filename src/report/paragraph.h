/* Labelled paragraphs that wrap to the width of a report. All text goes through text_safe(). */
#pragma once

#include <stdbool.h>
#include <stdio.h>

#define REPORT_WIDTH 80
#define BOLD "\033[1m"
#define PLAIN "\033[0m"
#define NOTE_LABEL "Note: "

struct paragraph {
	FILE *out;
	const char *label;
	int indent;
	int column; /* 0 until something is printed */
	bool after_lead;
	int width; /* REPORT_WIDTH, unless it is changed before any text is added */
};

/*
 * The text starts `indent` columns in on every line, and `label`, which must be shorter, stands
 * before the first. A paragraph to which nothing is added prints nothing, not even its label.
 */
struct paragraph paragraph_begin(FILE *out, const char *label, int indent);

/* Adds an item to a list with commas. It is broken only if it is longer than a line. */
void paragraph_item(struct paragraph *paragraph, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* Starts a list with words that a colon follows, if any item does. */
void paragraph_lead(struct paragraph *paragraph, const char *text);

/* Adds running text, which is broken at any space. */
void paragraph_text(struct paragraph *paragraph, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

void paragraph_end(struct paragraph *paragraph);

/* A whole paragraph of running text, indented by the width of its label. */
void print_paragraph(FILE *out, const char *label, const char *text);

/* Prints one line, in bold if `colour`. */
void print_heading(FILE *out, bool colour, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
