/* `doctor`: what works on this machine, and how to get the rest. */
#include "check/doctor.h"
#include "cli/command.h"
#include "cli/status.h"

static int examine(const struct options *options, struct sheet *sheet, struct error *err UNUSED)
{
	doctor(sheet, options->request.verbose);
	return STATUS_OK;
}

const struct command doctor_command = {
	.name = "doctor",
	.summary = "show what works on this machine, and how to get the rest",
	.usage = "doctor [options]",
	.about = "Shows what this machine offers, which engine auto would pick, and the cure for\n"
		 "each thing that is missing. It needs no privileges, but with them it can try.\n",
	.epilogue = "Example:\n  sudo syscall-split doctor\n\n"
		    "Exit status: 0, whatever is missing; 2 for wrong usage.\n",
	.groups = GROUPS(&sheet_output_options, &general_options),
	.fill = examine,
};
