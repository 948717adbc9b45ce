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
#define TOP 62
#define CHARACTER_WIDTH 6.7
#define KEY_WIDTH 90
#define LISTED_PARTS 13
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
	enum part part; /* within `op`, once a frame has named one */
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

/* A frame such as `[disk]` follows `[wait]`. */
static bool opens_stall(const struct branch *parent, const char *name)
{
	if (parent->column != column_names[COL_WAIT] || *name != '[')
		return false;

	AUTO_FREE char *reason = xasprintf("%.*s", (int)strcspn(name + 1, "]"), name + 1);

	return reason_is_stall(reason_named(reason));
}

static void draw_frame(const struct canvas *canvas, const struct branch *branch, const char *name,
		       double ns)
{
	double left = branch->left_ns / canvas->total_ns, share = ns / canvas->total_ns;
	int y = canvas->bottom - LINE * branch->depth;
	bool fits = (double)strlen(name) * CHARACTER_WIDTH + 6 <= share * WIDTH;
	FILE *out = canvas->out;

	fprintf(out, "<g class=\"%s%s\" data-x=\"%.7f\" data-w=\"%.7f\" data-name=\"",
		branch->part ? "op-" : branch->column, part_names[branch->part] ?: "", left, share);
	markup_text(out, "", name, "\">");
	markup_text(out, "<title>", name, "");
	if (branch->part)
		fprintf(out, ": %s", part_names[branch->part]);
	fprintf(out,
		" (%s, %.2f%%)</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\"/><text x=\"%.2f\" y=\"%d\">",
		number_duration(ns).text, 100 * share, left * WIDTH, y, share * WIDTH, LINE - 1,
		left * WIDTH + 3, y + LINE - 5);
	/* Names that fit are written now, for viewers without scripts. flame.js adds the rest. */
	markup_text(out, "", fits ? name : "", "</text></g>\n");
}

/* A stack that ends at a frame comes first, and knows its part even where no rule does. */
static enum part frame_part(const struct branch *parent, const struct branch *child,
			    const char *name)
{
	if (parent->column != column_names[COL_OP] || !child->stacks->part)
		return PART_UNKNOWN;
	if (!child->stacks->frames[child->skip])
		return child->stacks->part;

	enum part part = part_of_function(name);

	return part >= FIRST_PART ? part : parent->part;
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
			if (opens_stall(parent, name))
				child.column = "stall";
			if (canvas->out) {
				child.part = frame_part(parent, &child, name);
				draw_frame(canvas, &child, name, ns);
			}

			int depth = draw_children(canvas, &child);

			deepest = depth > deepest ? depth : deepest;
		}
		child.left_ns += ns;
	}
	return deepest;
}

static void draw_key(FILE *out, const char *prefix, const char *name, int x, int y)
{
	fprintf(out,
		"<g class=\"%s%s\"><rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\"/></g><text class=\"ink\" x=\"%d\" y=\"%d\">%s</text>\n",
		prefix, name, x, y, x + 16, y + 10, name);
}

static void draw_legend(FILE *out, const struct result *result)
{
	part_list parts = { 0 };

	vec_each(stack, &result->stacks)
		if (stack->part)
			parts_entry(&parts, stack->part)->sum_ns += stack->ns;
	parts_rank(&parts);
	for (int i = 0; i < (int)parts.len && i < LISTED_PARTS; i++)
		draw_key(out, "op-", part_names[parts.at[i].part], 4 + KEY_WIDTH * i, 6 + LINE);
	vec_free(&parts);
	for (int column = 0; column < COL_TOTAL; column++)
		draw_key(out, "", column_names[column], 4 + KEY_WIDTH * (4 + column), 6);
	draw_key(out, "", "stall", 4 + KEY_WIDTH * (4 + COL_TOTAL), 6);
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
	draw_legend(out, result);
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
