#include "report/markup.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void markup_text(FILE *out, const char *before, const char *text, const char *after)
{
	AUTO_FREE char *safe = text_safe(text ?: "");

	fputs(before, out);
	for (const char *at = safe; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
	fputs(after, out);
}
