/* What this machine offers the tracer, and how to get what it does not. */
#pragma once

#include "model/sheet.h"

/* Fills `sheet`, which the caller frees. With the privileges for it, it finds out by trying. */
void doctor(struct sheet *sheet, bool verbose);
