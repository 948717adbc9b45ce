#include "report/markup.h"

#include <string.h>

#include "base/memory.h"
#include "base/text.h"

void markup_text(FILE *out, const char *text)
{
	AUTO_FREE char *safe = text_safe(text ?: "");

	for (const char *at = safe; *at; at++) {
		if (strchr("<>&\"'", *at))
			fprintf(out, "&#%d;", *at);
		else
			fputc(*at, out);
	}
}
