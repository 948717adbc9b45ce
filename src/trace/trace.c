/* The course of a run. */
#include "trace/run.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <unistd.h>

#include "base/clock.h"
#include "system/host/privileges.h"
#include "trace/calibrate.h"

#define TICK_NS (50 * NS_PER_MS)
#define SAMPLING_SHARE 0.02 /* of each CPU's time */
#define LIGHT_SAMPLING_SHARE 0.003
#define MAX_PERIOD_NS (10 * NS_PER_MS)
#define MAX_SAMPLES_PER_S 32000 /* over all CPUs: we have to place each one */

/* `auto` finds out by trying, and has no complaint if probes are not to be had. */
static int choose_engine(struct trace *trace, struct error *err)
{
	const struct trace_request *request = trace->request;

	/* Probes would put their trampolines in the stacks, and take most of the samples. */
	if (request->engine == CHOOSE_SAMPLE ||
	    (request->stacks && request_leaves_engine_open(request)))
		return 0;

	int code = probing_open(&trace->probing, trace->loader, trace->symbols, request,
				&trace->calibration, &trace->outset, err);

	return request_leaves_engine_open(request) ? 0 : code;
}

static void update_ledger_mode(struct trace *trace)
{
	struct ledger_mode mode = {
		.probed = trace->probing && probing_state(trace->probing) != PROBES_OFF,
		.uncorrected = trace->request->uncorrected,
	};

	ledger_set_mode(trace->ledger, mode);
}

static void apply_calibration(struct trace *trace)
{
	struct calibration *calibration = &trace->calibration;

	if (trace->request->uncorrected) {
		calibration->residue_ns.value = calibration->stopwatch_ns = 0;
		calibration->probes = (struct probe_costs){ 0 };
	}
	loader_set_costs(trace->loader, calibration->stopwatch_ns, calibration->sample_ns);
	loader_set_probe_costs(trace->loader, &calibration->probes);
	update_ledger_mode(trace);
}

static int open_stacks(struct trace *trace, struct error *err)
{
	if (!trace->request->stacks)
		return 0;
	if (trace->sampling)
		return fail(err, -EPERM, "stacks need %s",
			    trace->symbols ? privileges_cure_for_perf_events()
					   : privileges_cure_for_symbols());
	loader_take_stacks(trace->loader, NULL, NULL); /* the calibration's */
	return stack_book_open(&trace->stacks, trace->loader, trace->ledger, err);
}

static int prepare(struct trace *trace, struct error *err)
{
	int code = target_open(&trace->target, &trace->request->target, err);

	code = code ?: privileges_check(err);
	code = code ?: loader_open(&trace->loader, trace->request, err);
	if (code)
		return code;
	trace->symbols = kernel_symbols_load();
	trace->sampling = trace->symbols ? 0 : -ENOENT;
	trace->ledger = ledger_new(trace->loader, trace->symbols);
	code = calibrate(trace->loader, trace->ledger, &trace->sampling, &trace->calibration, err);
	code = code ?: open_stacks(trace, err);
	code = code ?: choose_engine(trace, err);
	if (!code)
		apply_calibration(trace);
	return code;
}

int trace_open(struct trace **result, const struct trace_request *request, struct error *err)
{
	struct trace *trace = xcalloc(1, sizeof(*trace));

	trace->request = request;

	int code = prepare(trace, err);

	if (code)
		trace_close(trace);
	else
		*result = trace;
	return code;
}

static uint64_t sample_period_ns(const struct trace *trace)
{
	/* Probes need samples only for `entry`, and each one disturbs the call that they are
	 * timing. Where they may leave, the rate is the full one throughout: all samples weigh
	 * alike. */
	bool probes_stay = trace->probing && !request_leaves_engine_open(trace->request);
	double share = trace->request->sampling_share ?: SAMPLING_SHARE / (probes_stay ? 2 : 1);

	if (trace->request->light)
		share = LIGHT_SAMPLING_SHARE;

	double cpus = (double)sysconf(_SC_NPROCESSORS_ONLN);
	double period_ns = fmin(trace->calibration.sample_ns / share, MAX_PERIOD_NS);

	period_ns = fmax(period_ns, cpus * NS_PER_S / MAX_SAMPLES_PER_S);
	return (uint64_t)fmax(period_ns, (double)sampler_min_period_ns());
}

int trace_start(struct trace *trace, struct trace_scope *scope, struct error *err)
{
	const struct target *target = &trace->target;

	if (!trace->sampling)
		trace->sampling =
			sampler_open(&trace->sampler, loader_sample_program(trace->loader),
				     ALL_CPUS, sample_period_ns(trace));
	describe_outset(trace);
	if (trace->request->light)
		trace->windows = windows_new(trace->loader, &trace->calibration);
	trace->collected_ns = monotonic_ns();

	struct target_ids ids = { target->ids.at, target->ids.len, target->cgroup_id };
	int code = loader_start(trace->loader, &trace->request->target, &ids, err);

	if (code)
		return code;
	trace->start_ns = monotonic_ns();
	trace->tick_ns = trace->start_ns + TICK_NS;
	*scope = (struct trace_scope){
		.engine = trace->probing ? ENGINE_PROBE : ENGINE_SAMPLE,
		.probe_type = trace->probing ? probing_type(trace->probing) : PROBE_AUTO,
		.samples = trace->sampler,
		.processes = loader_status(trace->loader).processes,
		.thread = target->thread,
		.owner = target->owner,
	};
	return 0;
}

int trace_release(struct trace *trace, struct error *err)
{
	return trace->target.command.pid ? command_release(&trace->target.command, err) : 0;
}

static void tick(struct trace *trace)
{
	ledger_update(trace->ledger);
	if (trace->stacks)
		stack_book_update(trace->stacks);
	loader_tick(trace->loader);
	if (trace->probing)
		probing_tick(trace->probing);
	update_ledger_mode(trace);
	if (trace->sampler)
		sampler_tick(trace->sampler);
	trace->tick_ns = monotonic_ns() + TICK_NS;
}

/* We keep still during a window, so as not to take a CPU from the target that it measures. */
static uint64_t next_work_ns(const struct trace *trace)
{
	if (!trace->windows)
		return trace->tick_ns;

	uint64_t due_ns = windows_due_ns(trace->windows);

	return windows_are_open(trace->windows) || due_ns < trace->tick_ns ? due_ns
									   : trace->tick_ns;
}

static int work(struct trace *trace, uint64_t now_ns, struct error *err)
{
	if (trace->windows && now_ns >= windows_due_ns(trace->windows))
		return windows_step(trace->windows, trace->sampler, err);
	tick(trace);
	return 0;
}

int trace_wait(struct trace *trace, uint64_t until_ns, int wake_fd, struct error *err)
{
	struct pollfd fds[] = { { wake_fd, POLLIN, 0 }, { trace->target.exits_fd, POLLIN, 0 } };

	for (;;) {
		if (target_gone(&trace->target) || loader_status(trace->loader).thread_gone)
			return TRACE_TARGET_GONE;
		if (fds[0].revents)
			return TRACE_WOKEN;

		uint64_t now_ns = monotonic_ns();

		if (now_ns - trace->start_ns >= until_ns)
			return TRACE_TIME_UP;

		uint64_t due_ns = next_work_ns(trace);

		if (now_ns >= due_ns) {
			int code = work(trace, now_ns, err);

			if (code)
				return code;
			continue;
		}

		uint64_t left_ns = until_ns - (now_ns - trace->start_ns);
		uint64_t to_work_ns = due_ns - now_ns;
		struct timespec timeout = { 0,
					    (long)(left_ns < to_work_ns ? left_ns : to_work_ns) };

		if (ppoll(fds, ARRAY_SIZE(fds), &timeout, NULL) < 0 && errno != EINTR)
			return fail_errno(err, -errno, "cannot wait for the target");
	}
}

void trace_stop(struct trace *trace)
{
	if (trace->stop_ns)
		return;
	if (trace->windows)
		windows_close(trace->windows, trace->sampler);
	trace->stop_ns = monotonic_ns();
	loader_stop(trace->loader);
}

void trace_signal_command(struct trace *trace, int signal)
{
	command_signal(&trace->target.command, signal);
}

int trace_command_status(struct trace *trace, bool block)
{
	return command_status(&trace->target.command, block);
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	sampler_close(trace->sampler);
	windows_free(trace->windows);
	stack_book_close(trace->stacks);
	probing_close(trace->probing);
	ledger_free(trace->ledger);
	kernel_symbols_free(trace->symbols);
	loader_close(trace->loader);
	result_free(&trace->outset);
	target_close(&trace->target);
	free(trace);
}
