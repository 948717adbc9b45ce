#include "cli/status.h"

#include "base/memory.h"
#include "base/text.h"

void print_message(const char *text)
{
	AUTO_FREE char *line = text_safe(text);

	fprintf(stderr, "syscall-split: %s\n", line);
}

int complain(int status, const struct error *err)
{
	print_message(err->text);
	return status;
}

int warn_if_positive(int code, const struct error *err)
{
	AUTO_FREE char *text = code > 0 ? xasprintf("warning: %s", err->text) : NULL;

	if (!text)
		return code;
	print_message(text);
	return 0;
}
