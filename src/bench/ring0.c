/* What a program would save by running in ring 0, where its system calls are function calls. */
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "bench/bench.h"
#include "bench/scratch.h"
#include "system/module/module.h"
#include "system/timing/timing.h"

#define LOOP 100
#define UNROLLED 10 /* a longer chain costs as much to copy in as it saves in counting */
#define LONG_LOOP 10000
#define BUDGET_NS (150 * NS_PER_MS)
#define ANY_DESCRIPTOR (-1L)
#define FILE_NAME "file"

struct step {
	long nr;
	enum kmod_action action;
	__u64 args[KMOD_ARGUMENTS];
	bool takes_result; /* of the step before, as its first argument */
};

struct operation {
	const char *name;
	long loop;
	long expected; /* of its last step */
	long step_count;
	struct step steps[2];
	int spares[LOOP]; /* the descriptors that a loop of dup makes, closed between runs */
	int module;

	/* For ring 0, the loop is written out UNROLLED times, and a counting atom repeats that. */
	uint32_t atom_count;
	struct kmod_atom atoms[2 * UNROLLED + 1];
	long rounds_left;
};

static bool is_expected(const struct operation *operation, long result)
{
	return operation->expected == ANY_DESCRIPTOR ? result >= 0 : result == operation->expected;
}

static bool in_user_space(void *context)
{
	const struct operation *operation = context;
	long result = 0;

	for (long i = 0; i < operation->loop; i++) {
		for (const struct step *step = operation->steps;
		     step < operation->steps + operation->step_count; step++) {
			struct kmod_call call = kmod_call_of(step->action, step->args);

			result = syscall(step->nr, step->takes_result ? (__u64)result : call.at[0],
					 call.at[1], call.at[2], call.at[3], call.at[4]);
			if (result < 0)
				return false;
		}
	}
	return is_expected(operation, result);
}

static void write_chain(struct operation *operation)
{
	/* The counter comes first, so that the last result is a call's and can be checked. */
	operation->atoms[operation->atom_count++] = (struct kmod_atom){
		KMOD_ADD, .arguments = { (uintptr_t)&operation->rounds_left, (uint64_t)-1 },
		.stop_if = KMOD_NEGATIVE
	};
	for (int i = 0; i < UNROLLED * operation->step_count; i++) {
		const struct step *step = &operation->steps[i % operation->step_count];
		struct kmod_atom *atom = &operation->atoms[operation->atom_count];

		*atom = (struct kmod_atom){ step->action, .stop_if = KMOD_NEGATIVE,
					    .from_results = step->takes_result };
		for (int argument = 0; argument < KMOD_ARGUMENTS; argument++)
			atom->arguments[argument] = step->args[argument];
		if (step->takes_result)
			atom->arguments[0] = operation->atom_count - 1;
		operation->atom_count++;
	}
	operation->atoms[operation->atom_count - 1].jump_if = KMOD_ALWAYS;
}

/* The chain is meant to end at its step limit, which falls right after the last call. */
static bool in_ring0(void *context)
{
	struct operation *operation = context;
	uint32_t steps = (uint32_t)(operation->loop / UNROLLED) * operation->atom_count;
	struct kmod_chain request = { (uintptr_t)operation->atoms, operation->atom_count,
				      .max_steps = steps };

	operation->rounds_left = operation->loop / UNROLLED;
	return module_run_chain(operation->module, &request) == -ELOOP && !operation->rounds_left &&
	       is_expected(operation, request.result);
}

static void close_spares(void *context)
{
	const struct operation *operation = context;

	for (int i = 0; i < LOOP && operation->expected == ANY_DESCRIPTOR; i++)
		close(operation->spares[i]);
}

static bool cross(void *context)
{
	for (int i = 0; i < LOOP; i++)
		raw_call_make(context);
	return true;
}

/* Returns the share that is saved. */
static double compare(const struct bench *bench, struct operation *operation)
{
	struct job job = { in_user_space, close_spares, operation, (double)operation->loop };
	struct cost user = measure(bench, &job, BUDGET_NS);
	double ring0_ns;

	if (bench->module >= 0) {
		write_chain(operation);
		job.run = in_ring0;
		ring0_ns = measure(bench, &job, BUDGET_NS).median_ns;
	} else {
		struct raw_call null = { .nr = null_call_number() };
		struct cost crossing =
			measure(bench, &(struct job){ cross, NULL, &null, LOOP }, BUDGET_NS);

		/* Best times are compared, as the machine's speed may change between medians. */
		ring0_ns =
			user.median_ns * fmax(0, 1 - (double)operation->step_count *
								 crossing.best_ns / user.best_ns);
	}
	close_spares(operation);

	struct sheet_row *row = add_cost(bench, operation->name, user);
	double share = 1 - ring0_ns / user.median_ns;

	sheet_add_number(row, (double)operation->loop, TONE_PLAIN);
	sheet_add_number(row, ring0_ns, TONE_PLAIN);
	sheet_add_number(row, 100 * share, TONE_PLAIN);
	return share;
}

int bench_ring0(const struct bench *bench, struct error *err)
{
	CLEANUP(scratch_leave) struct scratch scratch;
	int code = scratch_enter(&scratch, err);
	AUTO_CLOSE int file = code ? -1 : open(FILE_NAME, O_RDONLY | O_CREAT | O_CLOEXEC, 0600);
	bool measured = bench->module >= 0;
	const long default_action[4] = { 0 }; /* the kernel's struct sigaction, with SIG_DFL */
	struct operation operations[] = {
		{ "open+close", LOOP, 0, 2,
		  .steps = { { SYS_openat, KMOD_OPEN, .args = { (long)FILE_NAME, O_RDONLY } },
			     { SYS_close, KMOD_CLOSE, .takes_result = true } } },
		{ "link+unlink", LOOP, 0, 2,
		  .steps = { { SYS_linkat, KMOD_LINK, .args = { (long)FILE_NAME, (long)"twin" } },
			     { SYS_unlinkat, KMOD_UNLINK, .args = { (long)"twin" } } } },
		{ "dup", LOOP, ANY_DESCRIPTOR, 1,
		  .steps = { { SYS_dup, KMOD_DUP, .args = { file } } } },
		{ "signal", LOOP, 0, 1,
		  .steps = { { SYS_rt_sigaction, KMOD_SIGACTION,
			       .args = { SIGURG, (long)default_action, 0, sizeof(long) } } } },
		{ "getpid", LONG_LOOP, getpid(), 1,
		  .steps = { { SYS_getpid, .action = KMOD_GETPID } } },
		{ "getppid", LONG_LOOP, getppid(), 1,
		  .steps = { { SYS_getppid, .action = KMOD_GETPPID } } },
		{ "getuid", LONG_LOOP, getuid(), 1,
		  .steps = { { SYS_getuid, .action = KMOD_GETUID } } },
	};
	double least = 1, most = 0;

	if (file < 0)
		return code ?: fail_errno(err, -errno, "cannot make a file in %s", scratch.path);
	begin_table(bench, "ring0: the same calls from user space, and from inside the kernel",
		    "calls", true);
	sheet_add_fact(bench->sheet, "ring0", measured ? "measured" : "predicted");
	sheet_add_field(bench->sheet, "loop", "loop", FIELD_COUNT);
	sheet_add_field(bench->sheet, "ring0_ns", measured ? "ring 0" : "predicted", FIELD_NS);
	sheet_add_field(bench->sheet, "saving_percent", "saves %", FIELD_NS);
	for (size_t i = 0; i < ARRAY_SIZE(operations); i++) {
		for (int spare = 0; spare < LOOP && operations[i].expected == ANY_DESCRIPTOR;
		     spare++)
			operations[i].spares[spare] = dup(file);
		operations[i].module = bench->module;

		double share = compare(bench, &operations[i]);

		least = fmin(least, share);
		most = fmax(most, share);
	}
	sheet_summarise(bench->sheet, "In ring 0 these calls %s %.0f%% to %.0f%% of their time.",
			measured ? "save" : "would save", 100 * least, 100 * most);
	if (!measured)
		sheet_note(bench->sheet,
			   "Without the module this is a prediction: each call less one crossing.");
	return 0;
}
