/* Escaping, for the SVG and the HTML page. */
#pragma once

#include <stdio.h>

/* Prints any text between two pieces of markup, escaped for an element or an attribute. */
void markup_text(FILE *out, const char *before, const char *text, const char *after);
