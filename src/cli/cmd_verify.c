/* `verify`: the engines against the module. */
#include <errno.h>
#include <signal.h>
#include <string.h>

#include "check/verify.h"
#include "cli/command.h"
#include "cli/status.h"
#include "system/timing/readable.h"

static int compare(const struct options *options, struct sheet *sheet, struct error *err)
{
	signal(SIGPIPE, SIG_IGN);

	int mismatches = verify(&options->verify, &options->request, sheet, err);

	return mismatches > 0 ? STATUS_DIFFERENT : mismatches;
}

static int add_kind(struct options *options, const char *value, struct error *err)
{
	for (enum readable_kind kind = 0; kind < VERIFIED_KINDS; kind++) {
		if (!strcmp(readable_name(kind), value)) {
			options->verify.kinds |= 1U << kind;
			return 0;
		}
	}
	return fail(err, -EINVAL, "--kind needs null, zero, tmpfs or pipe, not '%s'", value);
}

static const struct option_group verify_options = {
	.title = "What to compare",
	OPTIONS({ 0, "kind", "KIND", "only null, zero, tmpfs or pipe files; may be repeated",
		  .set = add_kind },
		{ 0, "calls", "N", "reads of each file and size (2000000; probes 100000)",
		  NUMBER(verify.calls, "a number") },
		{ 0, "uncorrected", NULL, "leave the engines' own cost in, to see the check fail",
		  FLAG(request.uncorrected) }),
};

const struct command verify_command = {
	.name = "verify",
	.summary = "check the engines against the kernel module",
	.usage = "verify [options]",
	.about = "Traces reads of /dev/null, /dev/zero, a tmpfs file and a pipe with each engine,\n"
		 "and compares every column with the kernel module's timing of the same reads.\n"
		 "Without the module, which it never loads, it uses what user space can time.\n",
	.epilogue =
		"Example:\n"
		"  sudo modprobe syscall_split    # from a checkout: make kmod, and insmod\n"
		"  sudo syscall-split verify\n"
		"\n"
		"Exit status: 0; 1 for a mismatch, which is a difference beyond 20% and beyond\n"
		"both intervals; 2 for wrong usage; 125 if it cannot measure.\n",
	.groups = GROUPS(&verify_options, &engine_options, &sheet_output_options, &general_options),
	.fill = compare,
};
