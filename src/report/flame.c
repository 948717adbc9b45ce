/* Stacks as folded lines, and as a flame graph in one SVG. */
#include <ctype.h>
#include <string.h>

#include "flame.css.embed.h"
#include "flame.js.embed.h"
#include "palette.css.embed.h"
#include "report/format.h"
#include "report/markup.h"
#include "report/numbers.h"

#define WIDTH 1200.0
#define LINE 17
#define TOP 44
#define CHARACTER_WIDTH 6.7
#define LEAST_SHARE 0.0001 /* narrower frames are left out */

void report_folded(FILE *out, const struct result *result, const struct report_style *style UNUSED)
{
	vec_each(stack, &result->stacks) {
		size_t length = strlen(stack->frames) - 1;
		size_t digits = length;

		for (size_t i = 0; i < length; i++)
			fputc(stack->frames[i] == *FRAME_END ? ';'
			      : stack->frames[i] == ';'	     ? ':'
							     : stack->frames[i],
			      out);
		/* To flamegraph.pl, a space and a number at a name's end are a second count. */
		while (digits && (isdigit((unsigned char)stack->frames[digits - 1]) ||
				  stack->frames[digits - 1] == '.'))
			digits--;
		fprintf(out, "%s %.0f\n",
			digits < length && digits && stack->frames[digits - 1] == ' ' ? "_" : "",
			stack->ns);
	}
}

struct canvas {
	FILE *out; /* NULL to draw nothing */
	double total_ns;
	int bottom;
};

/* Stacks that share their first `skip` bytes, and so the frames drawn below them. */
struct branch {
	const struct flame_stack *stacks;
	size_t count;
	size_t skip;
	int depth;
	double left_ns;
	const char *column;
};

/* A frame named `[op]` opens that column, and the one before it is the call. */
static const char *column_opened(const char *frame)
{
	for (int column = 0; column < COL_TOTAL; column++) {
		size_t length = strlen(column_names[column]);

		if (*frame == '[' && !strncmp(frame + 1, column_names[column], length) &&
		    !strncmp(frame + 1 + length, "]" FRAME_END, 2))
			return column_names[column];
	}
	return NULL;
}

static void draw_frame(const struct canvas *canvas, const struct branch *branch, const char *name,
		       double ns)
{
	double left = branch->left_ns / canvas->total_ns, share = ns / canvas->total_ns;
	int y = canvas->bottom - LINE * branch->depth;
	bool fits = (double)strlen(name) * CHARACTER_WIDTH + 6 <= share * WIDTH;
	FILE *out = canvas->out;

	fprintf(out, "<g class=\"%s\" data-x=\"%.7f\" data-w=\"%.7f\" data-name=\"", branch->column,
		left, share);
	markup_text(out, "", name, "\">");
	markup_text(out, "<title>", name, "");
	fprintf(out,
		" (%s, %.2f%%)</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\"/><text x=\"%.2f\" y=\"%d\">",
		number_duration(ns).text, 100 * share, left * WIDTH, y, share * WIDTH, LINE - 1,
		left * WIDTH + 3, y + LINE - 5);
	/* Names that fit are written now, for viewers without scripts. flame.js adds the rest. */
	markup_text(out, "", fits ? name : "", "</text></g>\n");
}

/* Returns the depth that it reached, which is MAX_STACK_FRAMES at most. */
static int draw_children(const struct canvas *canvas, const struct branch *parent)
{
	struct branch child = *parent;
	int deepest = parent->depth;

	child.depth++;
	for (const struct flame_stack *end = parent->stacks + parent->count; child.stacks < end;
	     child.stacks += child.count) {
		const char *frame = child.stacks->frames + parent->skip;
		size_t length = strcspn(frame, FRAME_END) + 1;
		double ns = 0;

		for (child.count = 0;
		     child.stacks + child.count < end &&
		     !strncmp(child.stacks[child.count].frames + parent->skip, frame, length);
		     child.count++)
			ns += child.stacks[child.count].ns;
		if (*frame && ns >= LEAST_SHARE * canvas->total_ns) {
			AUTO_FREE char *name = xasprintf("%.*s", (int)length - 1, frame);

			child.skip = parent->skip + length;
			child.column = column_opened(frame)
					       ?: (column_opened(frame + length) ? "call"
										 : parent->column);
			if (canvas->out)
				draw_frame(canvas, &child, name, ns);

			int depth = draw_children(canvas, &child);

			deepest = depth > deepest ? depth : deepest;
		}
		child.left_ns += ns;
	}
	return deepest;
}

static void draw_legend(FILE *out)
{
	for (int column = 0; column < COL_TOTAL; column++)
		fprintf(out,
			"<g class=\"%s\"><rect x=\"%d\" y=\"6\" width=\"12\" height=\"12\"/></g><text class=\"ink\" x=\"%d\" y=\"16\">%s</text>\n",
			column_names[column], 360 + 90 * column, 376 + 90 * column,
			column_names[column]);
	fputs("<text class=\"ink reset\" x=\"1000\" y=\"16\">Reset zoom</text><text class=\"ink search\" x=\"1100\" y=\"16\">Search</text>\n",
	      out);
}

void report_svg(FILE *out, const struct result *result, const struct report_style *style UNUSED)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	struct canvas canvas = { 0 };
	struct branch root = { result->stacks.at, result->stacks.len, .column = "call" };

	vec_each(stack, &result->stacks)
		canvas.total_ns += stack->ns;
	/* Stacks that are each too narrow to draw can share frames that are not. */
	canvas.bottom = TOP + LINE * (result->stacks.len ? draw_children(&canvas, &root) : 0);
	canvas.out = out;

	int y = canvas.bottom + LINE;

	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"flame\" width=\"100%%\" viewBox=\"0 0 %.0f %d\">\n",
		WIDTH, y + LINE * ((int)result->notes.len + 2));
	fprintf(out, "<style>\n%s%s</style>\n", palette_css, flame_css);
	fprintf(out, "<text class=\"ink\" x=\"4\" y=\"16\">%s in system calls%s</text>\n",
		number_duration(canvas.total_ns).text,
		canvas.total_ns > 0 ? "; a click zooms" : ": no sample fell in one");
	draw_legend(out);
	if (canvas.total_ns > 0) {
		draw_frame(&canvas, &root, "all", canvas.total_ns);
		root.column = "user";
		draw_children(&canvas, &root);
	}
	vec_each(note, &notes) {
		fprintf(out, "<text class=\"ink\" x=\"4\" y=\"%d\">", y += LINE);
		markup_text(out, "", *note, "</text>\n");
	}
	if (result->lost)
		fprintf(out, "<text class=\"ink\" x=\"4\" y=\"%d\">Lost: %s events.</text>\n",
			y + LINE, number_count(result->lost).text);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_js);
}
