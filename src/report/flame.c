/* Stacks as folded lines, and as a flame graph in one SVG. */
#include <ctype.h>
#include <string.h>

#include "flame.css.embed.h"
#include "flame.js.embed.h"
#include "palette.css.embed.h"
#include "report/answer.h"
#include "report/markup.h"
#include "model/numbers.h"
#include "report/page.h"
#include "report/paragraph.h"

#define WIDTH 1200.0
#define LINE 17
#define TOP (6 * LINE)
#define CHARACTER_WIDTH 6.7
#define KEY_WIDTH 92
#define KEYS_IN_A_LINE 8
#define NOTE_WIDTH 108
#define NOISE_SHARE 0.02 /* of the graph: a narrower frame needs a larger change for its colour */
#define LISTED_PARTS 15
#define COMM_LETTERS 15	   /* of a thread's name, that the kernel keeps */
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
	const struct result *result;
	bool *idle; /* for each of its stacks */
	double total_ns;
	double idle_ns; /* of that, what is folded away at first */
	int bottom;
	int top; /* the height of the answer, which is under the title */
	bool compares;
};

/* Stacks that share their first `skip` bytes, and so the frames drawn below them. */
struct branch {
	const struct flame_stack *stacks;
	size_t count;
	size_t skip;
	int depth;
	double left_ns;
	double idle_left_ns; /* of that */
	double idle_ns;	     /* of its own time */
	double change_ns;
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

/* A wait for an event, unless threads of its name wait in that call behind a bottleneck. */
static bool is_idle(const struct result *result, const struct flame_stack *stack)
{
	static const char opening[] = FRAME_END "[wait]" FRAME_END "[";
	const char *wait = strstr(stack->frames, opening), *call = wait;

	if (!wait)
		return false;
	while (call > stack->frames && call[-1] != *FRAME_END)
		call--;

	AUTO_FREE char *syscall = xasprintf("%.*s", (int)(wait - call), call);
	AUTO_FREE char *comm = xasprintf(
		"%.*s", (int)fmin(COMM_LETTERS, (double)strcspn(stack->frames, FRAME_END)),
		stack->frames);
	const char *name = wait + strlen(opening);
	AUTO_FREE char *reason = xasprintf("%.*s", (int)strcspn(name, "]"), name);

	for (size_t i = 0; i < bottlenecks_worth_telling(&result->bottlenecks); i++)
		vec_each(queue, &result->bottlenecks.list.at[i].chain)
			if (!strcmp(queue->activity.syscall, syscall) &&
			    !comm_compare_stems(comm, queue->activity.comm))
				return false;
	return !reason_is_stall(reason_named(reason));
}

static const char *change_colour(const struct canvas *canvas, double change_ns, double ns)
{
	static const char *const colours[] = { "less-3", "less-2", "less-1", "same",
					       "more-1", "more-2", "more-3" };
	double change = change_ns / fmax(ns, NOISE_SHARE * canvas->total_ns);
	int depth = (fabs(change) > 0.1) + (fabs(change) > 0.3) + (fabs(change) > 0.8);

	return colours[3 + (change < 0 ? -depth : depth)];
}

static void draw_frame(const struct canvas *canvas, const struct branch *branch, const char *name,
		       double ns)
{
	double busy_ns = canvas->total_ns - canvas->idle_ns;
	double left = fmax(0, branch->left_ns - branch->idle_left_ns) / busy_ns;
	double share = fmax(0, ns - branch->idle_ns) / busy_ns;
	int y = canvas->bottom - LINE * branch->depth;
	bool fits = (double)strlen(name) * CHARACTER_WIDTH + 6 <= share * WIDTH;
	FILE *out = canvas->out;

	fprintf(out, "<g class=\"%s%s\" data-x=\"%.7f\" data-w=\"%.7f\" data-name=\"",
		canvas->compares ? change_colour(canvas, branch->change_ns, ns) : branch->part ? "op-" : branch->column, canvas->compares ? "" : part_names[branch->part] ?: "", left, share);
	markup_text(out, "", name, "\"");
	if (canvas->idle_ns)
		fprintf(out, " data-all-x=\"%.9f\" data-all-w=\"%.9f\"",
			branch->left_ns / canvas->total_ns, ns / canvas->total_ns);
	fputc('>', out);
	markup_text(out, "<title>", name, "");
	if (branch->part)
		fprintf(out, ": %s", part_names[branch->part]);
	if (canvas->compares)
		fprintf(out, " (%s, then %s)",
			number_duration(fmax(0, ns - branch->change_ns / 2)).text,
			number_duration(fmax(0, ns + branch->change_ns / 2)).text);
	else if (branch->idle_ns && ns - branch->idle_ns < 1)
		fprintf(out, " (%s idle)", number_duration(ns).text);
	else if (branch->idle_ns)
		fprintf(out, " (%s, %.2f%%; and %s idle)",
			number_duration(ns - branch->idle_ns).text, 100 * share,
			number_duration(branch->idle_ns).text);
	else
		fprintf(out, " (%s, %.2f%%)", number_duration(ns).text, 100 * share);
	fprintf(out,
		"</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\"/><text x=\"%.2f\" y=\"%d\">",
		left * WIDTH, y, share * WIDTH, LINE - 1, left * WIDTH + 3, y + LINE - 5);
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

		child.change_ns = child.idle_ns = 0;
		for (child.count = 0;
		     child.stacks + child.count < end &&
		     !strncmp(child.stacks[child.count].frames + parent->skip, frame, length);
		     child.count++) {
			ns += child.stacks[child.count].ns;
			child.change_ns += child.stacks[child.count].change_ns;
			if (canvas->idle_ns &&
			    canvas->idle[child.stacks + child.count - canvas->result->stacks.at])
				child.idle_ns += child.stacks[child.count].ns;
		}
		if (*frame &&
		    (ns >= LEAST_SHARE * canvas->total_ns ||
		     ns - child.idle_ns >= LEAST_SHARE * (canvas->total_ns - canvas->idle_ns))) {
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
		child.idle_left_ns += child.idle_ns;
	}
	return deepest;
}

/* The keys fill the lines under the title, from `place` 0 on. */
static void draw_key(const struct canvas *canvas, const char *prefix, const char *colour,
		     const char *name, int place)
{
	int x = 4 + KEY_WIDTH * (place % KEYS_IN_A_LINE),
	    y = canvas->top + 2 * LINE + 8 + LINE * (place / KEYS_IN_A_LINE);

	fprintf(canvas->out,
		"<g class=\"key %s%s\"><rect x=\"%d\" y=\"%d\" width=\"12\" height=\"12\"/></g><text class=\"ink\" x=\"%d\" y=\"%d\">%s</text>\n",
		prefix, colour, x, y, x + 16, y + 10, name);
}

static void draw_legend(const struct canvas *canvas, const struct result *result)
{
	part_list parts = { 0 };
	int place = 0;

	draw_key(canvas, "", "user", "program", place++);
	draw_key(canvas, "", "call", "call", place++);
	for (int column = 0; column < COL_TOTAL; column++)
		draw_key(canvas, "", column_names[column], column_names[column], place++);
	draw_key(canvas, "", "stall", "stall", place++);
	vec_each(stack, &result->stacks)
		if (stack->part)
			parts_entry(&parts, stack->part)->sum_ns += stack->ns;
	parts_rank(&parts);
	for (size_t i = 0; i < parts.len && i < LISTED_PARTS; i++)
		draw_key(canvas, "op-", part_names[parts.at[i].part], part_names[parts.at[i].part],
			 place++);
	vec_free(&parts);
}

static void draw_legend_of_changes(const struct canvas *canvas)
{
	static const char *const keys[][2] = {
		{ "less-3", "far less" }, { "less-2", "less" },	      { "less-1", "a bit less" },
		{ "same", "the same" },	  { "more-1", "a bit more" }, { "more-2", "more" },
		{ "more-3", "far more" },
	};

	for (int i = 0; i < (int)ARRAY_SIZE(keys); i++)
		draw_key(canvas, "", keys[i][0], keys[i][1], i);
}

/* The first goes under the line at `y`. It cuts the text up. */
static void draw_lines(FILE *out, char *text, int y)
{
	while (*text) {
		fprintf(out, "<text class=\"ink\" x=\"4\" y=\"%d\">", y += LINE);
		markup_text(out, "", strsep(&text, "\n"), "</text>\n");
	}
}

static void draw_heading(const struct canvas *canvas, const char *title, char *answer,
			 const char *unit)
{
	FILE *out = canvas->out;
	int y = canvas->top + 2 * LINE;

	markup_text(out, "<text class=\"ink heading\" x=\"4\" y=\"16\">", title, "</text>\n");
	draw_lines(out, answer, LINE);
	fprintf(out, "<text class=\"ink\" x=\"4\" y=\"%d\">", y);
	if (unit)
		markup_text(out, "Widths are the mean of both sides, per ", unit, "");
	else
		fprintf(out, "%s in all", number_duration(canvas->total_ns - canvas->idle_ns).text);
	fputs(canvas->total_ns > 0 ? "" : ": no sample fell in one", out);
	if (canvas->idle_ns)
		fprintf(out, ", and %s idle. <tspan class=\"idle\">Show idle time</tspan>",
			number_duration(canvas->idle_ns).text);
	fprintf(out,
		"</text>\n<text class=\"ink reset\" x=\"410\" y=\"%d\">Reset zoom</text><text class=\"ink search\" x=\"492\" y=\"%d\">Search</text><text class=\"ink next\" x=\"610\" y=\"%d\"></text>\n",
		y, y, y);
}

/* The caller frees it. */
static char *wrapped(const text_list *paragraphs)
{
	char *text;
	FILE *out = xmemstream(&text, NULL);

	vec_each(one, paragraphs) {
		struct paragraph paragraph = paragraph_begin(out, "", 0);

		paragraph.width = NOTE_WIDTH;
		paragraph_text(&paragraph, "%s", *one);
		paragraph_end(&paragraph);
	}
	fclose(out);
	return text;
}

/* The lines under the graph. The caller frees them. */
static char *small_print(const struct result *result)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);

	if (result->lost)
		*vec_push(&notes) = xasprintf("Lost: %s events.", number_count(result->lost).text);
	return wrapped(&notes);
}

static void draw_graph(FILE *out, const struct result *result, const char *title,
		       const text_list *sentences, const char *unit)
{
	AUTO_FREE char *answer = wrapped(sentences);
	AUTO_FREE char *notes = small_print(result);
	AUTO_FREE bool *idle = xcalloc(result->stacks.len + 1, sizeof(*idle));
	struct canvas canvas = { NULL, result, idle, .top = LINE * (int)text_count_lines(answer),
				 .compares = unit };
	struct branch root = { result->stacks.at, result->stacks.len, .column = "call" };

	vec_each(stack, &result->stacks) {
		idle[stack - result->stacks.at] = !unit && is_idle(result, stack);
		root.idle_ns += idle[stack - result->stacks.at] ? stack->ns : 0;
		canvas.total_ns += stack->ns;
		root.change_ns += stack->change_ns;
	}
	canvas.idle_ns = root.idle_ns = canvas.total_ns - root.idle_ns < 1 ? 0 : root.idle_ns;
	/* Stacks that are each too narrow to draw can share frames that are not. */
	canvas.bottom =
		canvas.top + TOP + LINE * (result->stacks.len ? draw_children(&canvas, &root) : 0);
	canvas.out = out;

	int y = canvas.bottom + 2 * LINE;

	int height = y + LINE * ((int)text_count_lines(notes) + 2);

	/* Without a height of its own, a browser would shrink all of it into the window. */
	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"flame\" tabindex=\"0\" width=\"%.0f\" height=\"%d\" viewBox=\"0 0 %.0f %d\">\n",
		WIDTH, height, WIDTH, height);
	fprintf(out, "<style>\n%s%s</style>\n", palette_css, flame_css);
	draw_heading(&canvas, title, answer, unit);
	if (unit)
		draw_legend_of_changes(&canvas);
	else
		draw_legend(&canvas, result);
	if (canvas.total_ns > 0) {
		draw_frame(&canvas, &root, "all", canvas.total_ns);
		root.column = "user";
		draw_children(&canvas, &root);
	}
	fprintf(out,
		"<text class=\"ink status\" x=\"4\" y=\"%d\">A click or Enter zooms, arrows move, Escape resets, / searches, n is the next hit, i shows idle time.</text>\n",
		y);
	draw_lines(out, notes, y);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", flame_js);
}

void flame_draw(FILE *out, const struct result *result, const char *title, const char *unit)
{
	draw_graph(out, result, title, &(text_list){ 0 }, unit);
}

void report_svg(FILE *out, const struct result *result, const struct report_style *style UNUSED)
{
	CLEANUP(text_list_free) text_list answer = report_answer(result);
	AUTO_FREE char *date = report_date(result);
	AUTO_FREE char *title = xasprintf("System calls of %s%s%s", result->target ?: "a trace",
					  date ? ", " : "", date ?: "");

	draw_graph(out, result, title, &answer, NULL);
}
