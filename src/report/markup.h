/* Escaping, for the SVG and the HTML page. */
#pragma once

#include <stdio.h>

/* Prints any text so that it stays text, in an element or in an attribute. */
void markup_text(FILE *out, const char *text);
