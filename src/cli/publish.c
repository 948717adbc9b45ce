#include "cli/publish.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "analysis/fold.h"
#include "analysis/heaviest.h"
#include "cli/status.h"

#define TOP_LEFT "\033[H"
#define ERASE_LINE "\033[K"
#define ERASE_BELOW "\033[J"
#define USUAL_HEIGHT 24
#define LEAST_FITTED_ROWS 5 /* they matter more than the lines below them, which are then cut */

int publish_open(struct output **output, const struct options *options, struct error *err)
{
	if (options->output_path)
		return output_open(output, options->output_path, err);
	if (options->request.target.kind == TARGET_COMMAND)
		return output_open_fd(output, STDERR_FILENO, "standard error", err);
	return output_open(output, "-", err);
}

void publish_ignore_signals(void)
{
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
}

static bool takes_escapes(const struct output *output)
{
	const char *terminal = getenv("TERM");

	return output_is_terminal(output) && !(terminal && strcmp(terminal, "dumb") == 0);
}

bool publish_wants_colour(const struct output *output)
{
	const char *no_color = getenv("NO_COLOR");

	return takes_escapes(output) && !(no_color && *no_color);
}

bool publish_redraws(const struct output *output, const struct options *options)
{
	return options->interval_ns && options->format->for_people && takes_escapes(output);
}

/* One report of many is built in memory, so that it is written all at once or not at all. */
struct draft {
	FILE *out;
	char *text;
	size_t size;
	struct report_style style;
	bool append;
};

static struct report_style style_of(const struct output *output, const struct options *options)
{
	return (struct report_style){ .top = options->top,
				      .sort = options->sort,
				      .colour = publish_wants_colour(output),
				      .brief = options->brief ||
					       (!options->full && output_is_terminal(output)),
				      .width = output_width(output),
				      .path = options->output_path };
}

static void draft_begin(struct draft *draft, const struct output *output,
			const struct options *options)
{
	draft->out = xmemstream(&draft->text, &draft->size);
	draft->append = options->interval_ns && !options->format->scraped;
	draft->style = style_of(output, options);
}

static int draft_send(struct draft *draft, struct output *output, struct error *err)
{
	__typeof__(output_write) *send = draft->append ? output_append : output_write;
	int code = fclose(draft->out) ? fail_errno(err, -errno, "cannot build the report")
				      : send(output, draft->text, draft->size, err);

	free(draft->text);
	return code;
}

static int unless_unread(int code)
{
	return code == -EPIPE ? 0 : code;
}

struct whole_report {
	const struct output *output;
	const struct result *result;
	const struct options *options;
};

static void print_whole(FILE *out, const void *context)
{
	const struct whole_report *report = context;
	const struct options *options = report->options;
	struct report_style style = style_of(report->output, options);

	if (publish_redraws(report->output, options))
		fputs(TOP_LEFT ERASE_BELOW, out);
	if (options->interval_ns && options->format->for_people)
		fputs("The whole run:\n", out);
	options->format->write(out, report->result, &style);
}

int publish(struct output *output, struct result *result, const struct options *options,
	    struct error *err)
{
	struct whole_report report = { output, result, options };
	struct draft draft;
	int code;

	if (options->format->scraped)
		result_keep_largest(result, options->format->most_names, SORT_CPU);
	else if (options->format->most_names)
		result_keep_heaviest(result, options->format->most_names);
	result_sort(result, options->sort);
	if (options->interval_ns) {
		draft_begin(&draft, output, options);
		print_whole(draft.out, &report);
		code = draft_send(&draft, output, err);
	} else {
		code = output_print(output, (struct printer){ print_whole, &report }, err);
	}
	return options->request.target.kind == TARGET_COMMAND ? code : unless_unread(code);
}

/* Returns the report, which the caller frees, with as many rows as leave it within `height`. */
static char *fitted_report(const struct result *result, const struct format *format,
			   struct report_style style, size_t height)
{
	style.top = style.top && style.top < height ? style.top : height;
	for (;; style.top--) {
		char *text;
		FILE *out = xmemstream(&text, NULL);

		format->write(out, result, &style);
		fclose(out);
		if (text_count_lines(text) < height || style.top <= LEAST_FITTED_ROWS)
			return text;
		free(text);
	}
}

int publish_interval(struct output *output, struct result *result, const struct options *options,
		     struct error *err)
{
	struct draft draft;

	draft_begin(&draft, output, options);
	draft.style.interval = true;
	draft.style.continued = output_has_appended(output);
	result_join_namesakes(result);
	result_sort(result, options->sort);
	if (!publish_redraws(output, options)) {
		options->format->write(draft.out, result, &draft.style);
		return draft_send(&draft, output, err);
	}

	size_t height = output_height(output) ?: USUAL_HEIGHT;
	AUTO_FREE char *text = fitted_report(result, options->format, draft.style, height);

	/*
	 * Line by line, where clearing the screen would flicker. Erasing after a full line would
	 * take its last character.
	 */
	fputs(TOP_LEFT, draft.out);
	for (char *rest = text; *rest && --height;)
		fprintf(draft.out, ERASE_LINE "%s\n", strsep(&rest, "\n"));
	fputs(ERASE_BELOW, draft.out);
	return draft_send(&draft, output, err);
}

int publish_sheet(struct output *output, const struct sheet *sheet, const struct options *options,
		  bool one_of_many, struct error *err)
{
	struct draft draft;

	draft_begin(&draft, output, options);
	draft.append = draft.style.interval = one_of_many;
	if (output_has_appended(output) && options->format->for_people)
		fputc('\n', draft.out);
	options->format->write_sheet(draft.out, sheet, &draft.style);
	return draft_send(&draft, output, err);
}

int publish_filled_sheet(const struct options *options, sheet_filler fill)
{
	CLEANUP(sheet_free) struct sheet sheet = { 0 };
	struct output *output;
	struct error err;

	if (publish_open(&output, options, &err))
		return complain(STATUS_FAILED, &err);

	int status = fill(options, &sheet, &err);

	publish_ignore_signals();
	if (status >= 0)
		status = unless_unread(publish_sheet(output, &sheet, options, false, &err))
				 ?: status;
	output_close(output);
	return status < 0 ? complain(STATUS_FAILED, &err) : status;
}
