/* Names from the traced system are arbitrary bytes, chosen by whoever runs there. */
#pragma once

/*
 * Returns a copy, which the caller frees, that is one line of valid UTF-8 and cannot steer a
 * terminal. Each byte of invalid UTF-8, of a control character or of a mark that breaks or reorders
 * a line becomes `\xNN`. Safe text is left as it is, so a saved result can pass through again.
 * Quoting for a particular format is still that format's job.
 */
char *text_safe(const char *text) __attribute__((returns_nonnull));
