/*
 * With this file, `make recorder` links a syscall-split that also writes its evidence to the file
 * that $EVIDENCE names. The linker's --wrap sends the calls of analyse() here.
 */
#include "analysis/analyse.h"
#include "evidence_file.h"

__typeof__(analyse) __real_analyse, __wrap_analyse;

void __wrap_analyse(const struct evidence *evidence, struct result *result)
{
	struct evidence copy = *evidence;

	if (!evidence_write(getenv("EVIDENCE") ?: "evidence.json", &copy))
		abort();
	__real_analyse(evidence, result);
}
