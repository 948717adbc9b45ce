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

/* Overhead is warm and work is cool. All are light enough for black text, on any background. */
void markup_palette(FILE *out)
{
	fputs(".entry{--fill:#f0876a}.dispatch{--fill:#f5b55f}.vfs{--fill:#f2e27a}.op{--fill:#6fb7ea}"
	      ".unsplit{--fill:#b9b9b9}.wait{--fill:#c3a6e8}.user{--fill:#9ed6a8}.call{--fill:#dfe3e8}\n",
	      out);
}
