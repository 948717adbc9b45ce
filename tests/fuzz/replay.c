/* Stands in for libFuzzer: runs a target once on each file that is named. */
#include <err.h>
#include <sys/stat.h>
#include <unistd.h>

#include "support.h"

#define TIMEOUT_S 20

static void replay(const char *path)
{
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	struct stat facts;

	if (!file || fstat(fileno(file), &facts))
		err(1, "%s", path);

	/* No larger than the input, so that ASan sees a read past its end. */
	AUTO_FREE uint8_t *data = xcalloc((size_t)facts.st_size, 1);

	fprintf(stderr, "[ REPLAY   ] %s\n", path);
	alarm(TIMEOUT_S);
	LLVMFuzzerTestOneInput(data, fread(data, 1, (size_t)facts.st_size, file));
}

int main(int argc, char **argv)
{
	for (int i = 1; i < argc; i++)
		replay(argv[i]);
	return 0;
}
