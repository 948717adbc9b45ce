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

int publish(struct output *output, struct result *result, const struct options *options,
	    struct error *err)
{
	struct report_style style = { .top = options->top, .colour = wants_colour(output) };
	AUTO_FREE char *text = NULL;
	size_t size;
	FILE *out = xmemstream(&text, &size);

	result_sort(result, options->sort);
	options->format->write(out, result, &style);
	if (fclose(out))
		return fail_errno(err, -errno, "cannot build the report");

	int code = output_write(output, text, size, err);

	return code == -EPIPE ? 0 : code;
}
