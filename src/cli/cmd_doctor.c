/* `doctor`: what works on this machine, and how to get the rest. */
#include "check/doctor.h"
#include "cli/command.h"
#include "cli/publish.h"
#include "cli/status.h"

static int examine(const struct options *options, struct sheet *sheet, struct error *err UNUSED)
{
	doctor(sheet, options->request.verbose);
	return STATUS_OK;
}

static int run_doctor(const struct options *options)
{
	return publish_filled_sheet(options, examine);
}

static const struct option_group *const groups[] = { &sheet_output_options, &general_options,
						     NULL };

const struct command doctor_command = {
	.name = "doctor",
	.summary = "show what works on this machine, and how to get the rest",
	.usage = "doctor [options]",
	.about = "Shows what this machine offers, which engine auto would pick, and the cure for\n"
		 "each thing that is missing. It needs no privileges, but with them it can try.\n",
	.epilogue = "Example:\n  sudo syscall-split doctor\n\n"
		    "Exit status: 0, whatever is missing; 2 for wrong usage.\n",
	.groups = groups,
	.run = run_doctor,
};
