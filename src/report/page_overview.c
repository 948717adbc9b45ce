/*
 * The page's first picture. Each box is as tall as its time, and holds its children to its right.
 */
#include <string.h>

#include "analysis/fold.h"
#include "report/markup.h"
#include "model/numbers.h"
#include "report/page.h"
#include "report/wait_summary.h"

#define HEIGHT 440.0
#define TALLEST 720.0 /* for stalls that exceed the CPU time */
#define LABEL_HEIGHT 13.0
#define LEAST_HEIGHT 4.0 /* calls below this are drawn together */
#define LEAST_NAMED_SHARE 0.001
#define OWN_SCALE_RATIO 4 /* stalls this many times the CPU time would leave it no room */

struct picture {
	FILE *out;
	double scale_ns;  /* what HEIGHT stands for */
	double whole_ns;  /* what shares are of */
	const char *call; /* the one that is being drawn, or NULL */
};

/* Within a call, the box is a link to its row. The caller adds the children, and closes it. */
static void open_box(const struct picture *self, const char *colour, const char *name, double ns)
{
	double height = HEIGHT * ns / self->scale_ns;
	AUTO_FREE char *text = xasprintf("%s %s, %s", name, number_duration(ns).text,
					 number_percent(ns / self->whole_ns).text);
	bool labelled = height >= LABEL_HEIGHT;

	fprintf(self->out, "<div class=\"box\" style=\"height:%.2fpx\"><a class=\"%s\"", height,
		colour);
	if (self->call && labelled)
		markup_text(self->out, " href=\"#call-", self->call, "\"");
	markup_text(self->out, " title=\"", text, "\">");
	markup_text(self->out, "", labelled ? text : "", "</a><div>");
}

static void close_box(const struct picture *self)
{
	fputs("</div></div>\n", self->out);
}

static void draw_leaf(const struct picture *self, const char *colour, const char *name, double ns)
{
	if (!(ns > 0))
		return;
	open_box(self, colour, name, ns);
	close_box(self);
}

static void draw_work(const struct picture *self, const struct row *row)
{
	for (int column = 0; column < COL_WAIT; column++) {
		if (!(row->sum_ns[column] > 0))
			continue;
		open_box(self, column_names[column], column_names[column], row->sum_ns[column]);
		for (size_t i = 0; column == COL_OP && i < row->op_parts.len; i++) {
			const struct part_time *part = &row->op_parts.at[i];
			AUTO_FREE char *colour = xasprintf("op-%s", part_names[part->part]);

			draw_leaf(self, colour, part_names[part->part], part->sum_ns);
		}
		close_box(self);
	}
}

static void draw_stalls(const struct picture *self, const struct row *row)
{
	vec_each(part, &row->waits.parts)
		if (reason_is_stall(part->reason))
			draw_leaf(self, "stall", reason_names[part->reason], part->sum_ns);
}

/* Returns the time that it drew. Only the rows of calls are in a table that a box can link to. */
static double draw_rows(const struct picture *self, row_list *rows, enum sort_key key,
			bool are_calls)
{
	double all_ns = 0, small_ns = 0;
	size_t small = 0;

	rows_sort(rows, key);
	vec_each(row, rows) {
		double ns = row_sort_value(row, key);
		AUTO_FREE char *name = are_calls ? row_call_label(row) : row_label(row, false);

		all_ns += ns;
		if (HEIGHT * ns / self->scale_ns < LEAST_HEIGHT) {
			small_ns += ns;
			small += ns > 0;
			continue;
		}

		struct picture inner = *self;

		inner.call = are_calls ? name : NULL;
		open_box(&inner, "call", name, ns);
		(key == SORT_CPU ? draw_work : draw_stalls)(&inner, row);
		close_box(self);
	}
	AUTO_FREE char *rest = xasprintf("%zu more", small);

	draw_leaf(self, "call", rest, small_ns);
	return all_ns;
}

static double draw_calls(const struct picture *self, const struct result *result, enum sort_key key)
{
	CLEANUP(rows_free) row_list calls = result_by_call(result, key);

	return draw_rows(self, &calls, key, true);
}

static double draw_outside(const struct picture *self, const struct result *result,
			   enum sort_key key)
{
	CLEANUP(rows_free) row_list rows = result_outside_rows(result);

	return draw_rows(self, &rows, key, false);
}

/* One bar for all the time of all threads, of which the boxes below it enlarge two parts. */
static void draw_whole(FILE *out, const struct result *result, const struct waits *waits)
{
	static const char *const names[WAIT_CLASS_COUNT][2] = {
		[WAITS_STALLED] = { "stall", "stalled" },
		[WAITS_STOPPED] = { "vfs", "stopped or frozen" },
		[WAITS_WITHIN] = { "wait", "waiting for each other" },
		[WAITS_IDLE] = { "call", "idle" },
	};
	const double *ns = result->threads.ns;
	struct {
		const char *colour;
		const char *name;
		double ns;
	} pieces[WAIT_CLASS_COUNT + 2] = {
		{ "user", "on a CPU", ns[THREAD_CPU] },
		[WAIT_CLASS_COUNT + 1] = { "unsplit", "other waits",
					   ns[THREAD_IN_CALLS] + ns[THREAD_OUTSIDE] },
	};

	if (!(ns[THREAD_TOTAL] > 0))
		return;
	for (enum wait_class class = 0; class < WAIT_CLASS_COUNT; class ++) {
		pieces[1 + class].colour = names[class][0];
		pieces[1 + class].name = class == WAITS_IDLE && waits_are_unfollowed(result)
						 ? "waiting for events"
						 : names[class][1];
		vec_each(part, &waits->parts)
			pieces[1 + class].ns += wait_part_in_class_ns(part, class);
		pieces[WAIT_CLASS_COUNT + 1].ns -= pieces[1 + class].ns;
	}
	fprintf(out, "<section class=\"lives\"><b>Its threads lived %s</b><div class=\"bar\">",
		number_duration(ns[THREAD_TOTAL]).text);
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		page_segment(out, pieces[i].colour, pieces[i].name, pieces[i].ns,
			     pieces[i].ns / ns[THREAD_TOTAL]);
	fputs("</div>", out);
	for (size_t i = 0; i < ARRAY_SIZE(pieces); i++)
		if (pieces[i].ns >= LEAST_NAMED_SHARE * ns[THREAD_TOTAL])
			fprintf(out, "<span class=\"key %s\">%s %s, %s</span> ", pieces[i].colour,
				pieces[i].name, number_duration(pieces[i].ns).text,
				number_percent(fmin(1, pieces[i].ns / ns[THREAD_TOTAL])).text);
	fputs("</section>\n", out);
}

/* The program's own code gets half of the picture at most, or the calls could not be read. */
static double undrawn_ns(const struct result *result, double cpu_ns)
{
	double user_ns = or_zero(result->cpu_ns[CPU_USER]);

	return user_ns < cpu_ns ? fmax(0, 2 * user_ns - cpu_ns) : 0;
}

static void draw_own_code(const struct picture *self, const struct result *result)
{
	double ns = result->cpu_ns[CPU_USER], cut_ns = undrawn_ns(result, self->whole_ns);
	struct picture shrunk = *self;

	shrunk.scale_ns *= ns / (ns - cut_ns);
	draw_leaf(&shrunk, cut_ns ? "user cut" : "user", "its own code", ns);
}

static void draw_cpu(const struct picture *self, const struct result *result)
{
	double hidden_ns = result->cpu_ns[CPU_SYSCALLS];

	fprintf(self->out,
		"<div class=\"cpu\"><div class=\"levels\"><b>CPU time %s</b><span>by layer</span><span>by subsystem</span></div>\n",
		number_duration(self->whole_ns).text);
	hidden_ns -= draw_calls(self, result, SORT_CPU);
	if (hidden_ns > self->whole_ns / 100)
		draw_leaf(self, "call", "calls without rows", hidden_ns);

	bool drew_faults = draw_outside(self, result, SORT_CPU) > 0;

	for (int part = 0; part < CPU_TRACER; part++)
		if (part != CPU_SYSCALLS && part != CPU_USER &&
		    !(part == CPU_FAULTS && drew_faults))
			draw_leaf(self, "unsplit", cpu_part_labels[part], result->cpu_ns[part]);
	draw_own_code(self, result);
	fputs("</div>\n", self->out);
}

void page_overview(FILE *out, const struct result *result)
{
	CLEANUP(waits_free) struct waits waits = result_waits(result);
	double cpu_ns = fmax(result_untraced_cpu_ns(result), result_as_run(result).cpu_ns);
	double stall_ns = or_zero(waits_stall_ns(&waits));
	double drawn_ns = cpu_ns - undrawn_ns(result, cpu_ns);
	double scale_ns = fmax(drawn_ns, stall_ns * HEIGHT / TALLEST);
	bool own_scale = stall_ns > OWN_SCALE_RATIO * drawn_ns;

	if (!(cpu_ns > 0) && !(result->threads.ns[THREAD_TOTAL] > 0))
		return;
	fputs("<figure class=\"overview\">", out);
	draw_whole(out, result, &waits);
	if (!(cpu_ns > 0)) {
		fputs("</figure>\n", out);
		return;
	}
	fputs("<div>", out);
	draw_cpu(&(struct picture){ out, own_scale ? drawn_ns : scale_ns, cpu_ns }, result);
	fprintf(out,
		"<div class=\"stalls\"><div class=\"levels\"><b>Stalls %s</b><span>by reason</span></div>\n",
		number_duration(waits_stall_ns(&waits)).text);
	if (stall_ns > 0) {
		struct picture stalls = { out, own_scale ? stall_ns : scale_ns, stall_ns };

		draw_calls(&stalls, result, SORT_STALL);
		draw_outside(&stalls, result, SORT_STALL);
	}
	fputs("</div></div>\n<figcaption>Each box is as tall as its time, and is divided to its right. "
	      "<span class=\"key entry\">entry</span> is the way into the kernel and back, "
	      "<span class=\"key dispatch\">dispatch</span> finds the call and its file, and "
	      "<span class=\"key vfs\">vfs</span> checks it. Fewer, larger calls would save on these three. "
	      "<span class=\"key op\">op</span> is the work itself. A <span class=\"key stall\">stall</span> "
	      "is a wait that holds work up, such as for the disk, a lock or a CPU. ",
	      out);
	if (drawn_ns < cpu_ns)
		fputs("Only the box of its own code is cut short. ", out);
	if (own_scale)
		fprintf(out,
			"<b>The stalls are %.*f times the CPU time, and have a scale of their own.</b>",
			stall_ns < OWN_SCALE_RATIO * cpu_ns, stall_ns / cpu_ns);
	else
		fputs("Stalls are on the same scale.", out);
	fputs("</figcaption></figure>\n", out);
}
