#include "report/page.h"

#include "page.css.embed.h"
#include "palette.css.embed.h"
#include "report/markup.h"
#include "model/numbers.h"

void page_begin(FILE *out, const char *title, const char *detail, const char *date,
		const struct machine *machine)
{
	fputs("<!DOCTYPE html>\n<html lang=\"en\"><meta charset=\"utf-8\">"
	      "<meta name=\"viewport\" content=\"width=device-width\">",
	      out);
	markup_text(out, "<title>", title, " - syscall-split</title>\n");
	fprintf(out, "<style>\n%s%s</style>\n", palette_css, page_css);
	markup_text(out, "<h1>", title, "</h1>\n<p class=\"faint\">");
	if (detail)
		markup_text(out, "<code>", detail, "</code><br>");
	if (date)
		markup_text(out, "", date, ", ");
	markup_text(out, "Linux ", machine->kernel, " on ");
	markup_text(out, "", machine->cpu, "</p>\n");
}

void page_notes(FILE *out, const text_list *notes)
{
	vec_each(note, notes)
		markup_text(out, "<p class=\"faint\">Note: ", *note, "</p>\n");
}

void page_segment(FILE *out, const char *colour, const char *name, double ns, double share)
{
	if (share > 0)
		fprintf(out, "<i class=\"%s\" style=\"width:%.2f%%\" title=\"%s %s\"></i>", colour,
			100 * fmin(share, 1), name, number_duration(ns).text);
}
