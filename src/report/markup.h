/* What the SVG and the HTML page share: escaping, and a colour for each column. */
#pragma once

#include <stdio.h>

/* Prints any text so that it stays text, in an element or in an attribute. */
void markup_text(FILE *out, const char *text);

/* Prints CSS that gives each column's name, and `user` and `call`, as classes with a --fill. */
void markup_palette(FILE *out);
