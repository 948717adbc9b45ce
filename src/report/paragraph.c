#include "report/paragraph.h"

#include <stdarg.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"

/* One column is kept for the comma that may follow. */
static int text_width(const struct paragraph *paragraph)
{
	return paragraph->width - 1;
}

struct paragraph paragraph_begin(FILE *out, const char *label, int indent)
{
	return (struct paragraph){
		.out = out, .label = label, .indent = indent, .width = REPORT_WIDTH
	};
}

static void start_line(struct paragraph *paragraph)
{
	if (paragraph->column)
		fprintf(paragraph->out, "\n%*s", paragraph->indent, "");
	else
		fprintf(paragraph->out, "%-*s", paragraph->indent, paragraph->label);
	paragraph->column = paragraph->indent;
}

/* Widths are counted in bytes: no UTF-8 character takes more columns than that. */
static void add_unbroken(struct paragraph *paragraph, const char *text)
{
	int length = (int)strlen(text);

	if (paragraph->column && paragraph->column + 1 + length <= text_width(paragraph)) {
		paragraph->column += fprintf(paragraph->out, " %s", text);
		return;
	}
	while (length) {
		int room = text_width(paragraph) - paragraph->indent;
		int piece = length < room ? length : room;

		while ((text[piece] & 0xc0) == 0x80)
			piece--;
		start_line(paragraph);
		paragraph->column += fprintf(paragraph->out, "%.*s", piece, text);
		text += piece;
		length -= piece;
	}
}

__attribute__((format(printf, 1, 0))) static char *format_safely(const char *format, va_list args)
{
	AUTO_FREE char *text = xvasprintf(format, args);

	return text_safe(text);
}

void paragraph_item(struct paragraph *paragraph, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *item = format_safely(format, args);
	va_end(args);

	if (paragraph->column)
		paragraph->column += fprintf(paragraph->out, paragraph->after_lead ? ":" : ",");
	paragraph->after_lead = false;
	add_unbroken(paragraph, item);
}

void paragraph_lead(struct paragraph *paragraph, const char *text)
{
	paragraph_item(paragraph, "%s", text);
	paragraph->after_lead = true;
}

void paragraph_text(struct paragraph *paragraph, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = format_safely(format, args);
	va_end(args);

	for (char *rest = text; rest;)
		add_unbroken(paragraph, strsep(&rest, " "));
}

void paragraph_end(struct paragraph *paragraph)
{
	if (paragraph->column)
		fputc('\n', paragraph->out);
	paragraph->column = 0;
}

void print_paragraph(FILE *out, const char *label, const char *text)
{
	struct paragraph paragraph = paragraph_begin(out, label, (int)strlen(label));

	paragraph_text(&paragraph, "%s", text);
	paragraph_end(&paragraph);
}

void print_heading(FILE *out, bool colour, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	AUTO_FREE char *text = format_safely(format, args);
	va_end(args);

	fprintf(out, colour ? BOLD "%s" PLAIN "\n" : "%s\n", text);
}
