/* Stacks as folded lines, and as a flame graph in one SVG. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "report/format.h"
#include "report/markup.h"
#include "report/numbers.h"

#define WIDTH 1200.0
#define LINE 17
#define TOP 44
#define CHARACTER_WIDTH 6.7
#define LEAST_SHARE 0.0001 /* narrower frames are left out */

static const char script[] =
	"(function(){var svg=document.getElementById('flame'),W=1200,\n"
	"all=[].slice.call(svg.querySelectorAll('g[data-x]')).map(function(g){return{g:g,\n"
	"x:+g.dataset.x,w:+g.dataset.w,name:g.dataset.name,r:g.children[1],t:g.children[2]}});\n"
	"function zoom(x,w){all.forEach(function(f){var a=Math.max(0,(f.x-x)/w*W),\n"
	"b=Math.min(W,(f.x+f.w-x)/w*W),n=Math.floor((b-a-6)/6.7);\n"
	"f.g.style.display=b-a>0.01?'':'none';f.r.setAttribute('x',a);\n"
	"f.r.setAttribute('width',Math.max(0,b-a));f.t.setAttribute('x',a+3);\n"
	"f.t.textContent=n<3?'':f.name.length>n?f.name.slice(0,n-2)+'..':f.name})}\n"
	"function search(s){var end=0,sum=0;all.forEach(function(f){\n"
	"var hit=!!s&&f.name.indexOf(s)>=0;f.g.classList.toggle('hit',hit);\n"
	"if(hit&&f.x>=end-1e-9){sum+=f.w;end=f.x+f.w}});\n"
	"svg.querySelector('.search').textContent=s?'Matched '+(100*sum).toFixed(1)+'%':'Search'}\n"
	"all.forEach(function(f){f.g.onclick=function(){zoom(f.x,f.w)}});\n"
	"svg.querySelector('.reset').onclick=function(){zoom(0,1)};\n"
	"svg.querySelector('.search').onclick=function(){search(prompt('Frames that contain',''))};\n"
	"zoom(0,1)})()\n";

void report_folded(FILE *out, const struct result *result, const struct report_style *style)
{
	(void)style;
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
	FILE *out = canvas->out;

	fprintf(out, "<g class=\"%s\" data-x=\"%.7f\" data-w=\"%.7f\" data-name=\"", branch->column,
		left, share);
	markup_text(out, name);
	fputs("\"><title>", out);
	markup_text(out, name);
	fprintf(out,
		" (%s, %.2f%%)</title><rect x=\"%.2f\" y=\"%d\" width=\"%.2f\" height=\"%d\"/><text x=\"%.2f\" y=\"%d\">",
		number_duration(ns).text, 100 * share, left * WIDTH, y, share * WIDTH, LINE - 1,
		left * WIDTH + 3, y + LINE - 5);
	/* The script fits the other names. These show in a viewer without scripts too. */
	if ((double)strlen(name) * CHARACTER_WIDTH + 6 <= share * WIDTH)
		markup_text(out, name);
	fputs("</text></g>\n", out);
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

void report_svg(FILE *out, const struct result *result, const struct report_style *style)
{
	CLEANUP(text_list_free) text_list notes = report_notes(result);
	struct canvas canvas = { 0 };
	struct branch root = { result->stacks.at, result->stacks.len, .column = "call" };

	(void)style;
	vec_each(stack, &result->stacks)
		canvas.total_ns += stack->ns;
	/* Stacks that are each too narrow to draw can share frames that are not. */
	canvas.bottom = TOP + LINE * (result->stacks.len ? draw_children(&canvas, &root) : 0);
	canvas.out = out;

	int y = canvas.bottom + LINE;

	fprintf(out,
		"<svg xmlns=\"http://www.w3.org/2000/svg\" id=\"flame\" width=\"100%%\" viewBox=\"0 0 %.0f %d\">\n<style>",
		WIDTH, y + LINE * ((int)result->notes.len + 2));
	markup_palette(out);
	fputs("#flame{background:#fff;font:11px monospace}#flame rect{fill:var(--fill)}"
	      "#flame g text{fill:#000;pointer-events:none}#flame .hit rect{fill:#ff4fd8}"
	      "#flame g[data-x],.reset,.search{cursor:pointer}.reset,.search{text-decoration:underline}"
	      "@media(prefers-color-scheme:dark){#flame{background:#16181c}.ink{fill:#e6e6e6}}</style>\n",
	      out);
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
		markup_text(out, *note);
		fputs("</text>\n", out);
	}
	if (result->lost)
		fprintf(out, "<text class=\"ink\" x=\"4\" y=\"%d\">Lost: %s events.</text>\n",
			y + LINE, number_count(result->lost).text);
	fprintf(out, "<script><![CDATA[\n%s]]></script>\n</svg>\n", script);
}
