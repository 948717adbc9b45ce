#include "cli/publish.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int publish_open(struct output **output, const struct options *options, struct error *err)
{
	if (options->output_path)
		return output_open(output, options->output_path, err);
	if (options->request.target.kind == TARGET_COMMAND)
		return output_open_fd(output, STDERR_FILENO, "standard error", err);
	return output_open(output, "-", err);
}

static bool wants_colour(const struct output *output)
{
	const char *no_color = getenv("NO_COLOR");
	const char *terminal = getenv("TERM");

	if ((no_color && *no_color) || (terminal && strcmp(terminal, "dumb") == 0))
		return false;
	return output_is_terminal(output);
}

/* A report is built in memory, so that it is written all at once or not at all. */
struct draft {
	FILE *out;
	char *text;
	size_t size;
	struct report_style style;
};

static void draft_begin(struct draft *draft, const struct output *output,
			const struct options *options)
{
	draft->out = xmemstream(&draft->text, &draft->size);
	draft->style = (struct report_style){ .top = options->top, .colour = wants_colour(output) };
}

static int draft_send(struct draft *draft, struct output *output, struct error *err)
{
	int code = fclose(draft->out) ? fail_errno(err, -errno, "cannot build the report")
				      : output_write(output, draft->text, draft->size, err);

	free(draft->text);
	return code == -EPIPE ? 0 : code;
}

int publish(struct output *output, struct result *result, const struct options *options,
	    struct error *err)
{
	struct draft draft;

	draft_begin(&draft, output, options);
	result_sort(result, options->sort);
	options->format->write(draft.out, result, &draft.style);
	return draft_send(&draft, output, err);
}

int publish_sheet(struct output *output, const struct sheet *sheet, const struct options *options,
		  struct error *err)
{
	struct draft draft;

	draft_begin(&draft, output, options);
	options->format->write_sheet(draft.out, sheet, &draft.style);
	return draft_send(&draft, output, err);
}
