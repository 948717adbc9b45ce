/* The source of the `probe` engine: which functions are probed, and with which kind of probe. */
#include "capture/core/source.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/clock.h"
#include "capture/core/calibrate.h"
#include "capture/probes/budget.h"
#include "model/frames.h"
#include "system/host/facts.h"
#include "system/host/privileges.h"
#include "capture/core/refusal.h"

#define EMPTY_METHOD "read_null" /* of /dev/null: what the calibration reads */
#define MAX_LATE_METHODS 64

/* These are probed from the start, so that even a single call is split. No kernel has them all. */
static const struct {
	const char *slot; /* in struct file_operations */
	const char *const *functions;
} common_methods[] = {
	{ "read", NAMES("read_zero", "seq_read") },
	{ "write", NAMES("write_null") },
	{ "read_iter",
	  NAMES("urandom_read_iter", "pipe_read", "anon_pipe_read", "sock_read_iter", "tty_read",
		"shmem_file_read_iter", "ext4_file_read_iter", "xfs_file_read_iter",
		"btrfs_file_read_iter", "ovl_read_iter", "proc_reg_read_iter") },
	{ "write_iter",
	  NAMES("pipe_write", "anon_pipe_write", "sock_write_iter", "tty_write",
		"shmem_file_write_iter", "generic_file_write_iter", "ext4_file_write_iter",
		"xfs_file_write_iter", "btrfs_file_write_iter", "ovl_write_iter") },
};

struct late_method {
	uint64_t address;
	const char *name; /* NULL if it has none */
	bool probed;
};

struct probes {
	struct tracer *tracer;
	struct probe_links links;
	enum probe_type type;
	text_list families; /* the `vfs` functions that have probes */
	bool probes_methods;
	VEC(struct late_method) late;
	struct probe_budget budget;
	struct ring_buffer *batches; /* NULL if the probes stay whatever they cost */
	uint64_t due_ns;
	uint64_t skips; /* before this period */
	bool too_busy;	/* for the probes to go on at all */
};

static int refused(int code, struct error *err)
{
	bool unsupported = code == -EOPNOTSUPP || code == -KERNEL_ENOTSUPP;

	return fail(err, code, "%s",
		    unsupported ? "this kernel was built without them" : strerror(-code));
}

static int too_busy(struct probes *self, struct error *err)
{
	self->too_busy = true;
	return fail(err, -EBUSY, "they would cost the machine too much");
}

/* Fills in the rest of the point from its function's name. */
static int probe(struct probes *self, struct probe_point point)
{
	const struct kernel_symbols *symbols = self->tracer->symbols;
	size_t symbol = kernel_symbol_named(symbols, point.function);

	if (text_list_has(&self->tracer->request->unprobed, point.function))
		return -EPERM;
	if (symbol == NO_SYMBOL)
		return -ENOENT;
	/* The kernel finds the function by its name too, and might take a namesake. */
	if (!kernel_symbol_is_unique(symbols, symbol))
		return -ENOTUNIQ;
	point.module = kernel_symbol_module(symbols, symbol);
	point.address = kernel_symbol_address(symbols, symbol);
	return probe_links_add(&self->links, self->type, &point);
}

static int probe_method(struct probes *self, const char *function, const char *slot)
{
	return probe(self, (struct probe_point){ PROBE_METHOD, function, .slot = slot });
}

/* arm64 and older kernels have no dispatcher, and the newest do not let it be probed. */
static int probe_dispatch(struct probes *self)
{
	int code =
		dispatcher_function
			? probe(self, (struct probe_point){ PROBE_DISPATCH, dispatcher_function })
			: -ENOENT;

	if (!code)
		return 0;
	for_each_family(family) {
		for (const char *const *call = family->names; *call; call++) {
			AUTO_FREE char *stub = xasprintf("%s%s", stub_prefix, *call);
			int stub_code = probe(self, (struct probe_point){ PROBE_DISPATCH, stub });

			/* Only read's stub is calibrated, so the others depend on it. */
			if (stub_code && call == call_table->names)
				return stub_code;
			code = stub_code ? code : 0;
		}
	}
	return code;
}

static int probe_vfs(struct probes *self, const struct call_facts *family)
{
	int code = probe(self,
			 (struct probe_point){ PROBE_VFS, family->vfs_function, .family = family });

	if (!code)
		text_list_add_once(&self->families, xstrdup(family->vfs_function));
	return code;
}

/*
 * Attaches the probes that a read of /dev/null passes, and times that read. A layer whose cost it
 * cannot show is left without probes.
 */
static int attach_and_time(struct probes *self, struct probe_timings *timings, struct error *err)
{
	/*
	 * Every call on the machine would pass the dispatcher's probe, and it would be one more to
	 * wait for when they must come off. Without it the clock starts at sys_enter.
	 */
	bool frugal = request_leaves_engine_open(self->tracer->request);
	double unprobed_ns = empty_read_ns();
	int dispatch_code = frugal ? -ECANCELED : probe_dispatch(self);
	int vfs_code = probe_vfs(self, call_table);

	if (vfs_code && dispatch_code)
		return refused(frugal ? vfs_code : dispatch_code, err);
	timings->tracepoint_stopwatch_ns =
		dispatch_code ? self->tracer->calibration.stopwatch_ns : 0;

	/* If the machine is too busy for probes, we find out while only this pair slows it. */
	self->budget.hit_ns = fmax(0, empty_read_ns() - unprobed_ns) / 2;
	if (probe_budget_finds_busy(&self->budget))
		return too_busy(self, err);

	timings->has_method = !vfs_code && !probe_method(self, EMPTY_METHOD, "read");

	int code = time_probe_stage(&self->tracer->sums, &timings->first, err);

	timings->last = timings->first;
	/* With debug/kprobes/enabled at 0, say, a kprobe attaches and then does nothing. */
	return code || timings->first.fired ? code : fail(err, -EIO, "they attach, but never fire");
}

static bool shows_a_family(const struct trace_request *request)
{
	vec_each(name, &request->only_calls)
		if (call_facts(*name)->vfs_function)
			return true;
	return calls_are_excluded(&request->only_calls);
}

static int attach_the_rest(struct probes *self, struct probe_timings *timings, struct error *err)
{
	if (probe_budget_finds_busy(&self->budget))
		return too_busy(self, err);
	if (self->tracer->request->trial || !shows_a_family(self->tracer->request))
		return 0;
	for_each_family(family)
		if (family != call_table && self->families.len)
			probe_vfs(self, family);
	for (size_t i = 0; i < ARRAY_SIZE(common_methods) && self->probes_methods; i++) {
		for (const char *const *name = common_methods[i].functions; *name; name++) {
			if (probe_budget_is_spent(&self->budget))
				return too_busy(self, err);
			probe_method(self, *name, common_methods[i].slot);
		}
	}

	/* The kernel finds a kprobe in a small hash table, so each new one can slow the others. */
	int code = time_probe_stage(&self->tracer->sums, &timings->last, err);

	/* Forget our own reads, and the methods that they have asked to have probed. */
	probe_budget_begin_period(&self->budget);
	memset(self->tracer->loader.skeleton->bss->wanted_methods, 0,
	       WANTED_METHODS * sizeof(__u64));
	return code;
}

static int try_type(struct probes *self, enum probe_type type, struct probe_costs *costs,
		    struct error *err)
{
	struct probe_timings timings = { self->tracer->bare_reads };
	int code = probe_type_refusal(type);

	if (code)
		return refused(code, err);
	/*
	 * A kprobe would attach, and leave a stale flag in ftrace's records. ftrace_shutdown()
	 * finds that later, warns, and turns ftrace off until the next boot.
	 */
	if (host_read_number("/proc/sys/kernel/ftrace_enabled", 1) == 0)
		return fail(err, -EPERM, "kernel.ftrace_enabled is 0");
	self->type = type;
	code = attach_and_time(self, &timings, err);
	if (!code) {
		derive_probe_costs(&timings, costs);
		/* A pair on vfs_read, and one on the method. */
		self->budget.hit_ns =
			(costs->added_ns + costs->file_added_ns) / (timings.has_method ? 4 : 2);
		self->probes_methods = timings.has_method && !self->tracer->request->trial &&
				       shows_a_family(self->tracer->request);
		code = attach_the_rest(self, &timings, err);
		derive_probe_costs(&timings, costs);
	}
	if (code) {
		probe_links_drop_all(&self->links);
		probe_links_free(&self->links);
		text_list_free(&self->families);
		*costs = (struct probe_costs){ 0 };
	}
	return code;
}

static bool probes_wanted(const struct trace_request *request)
{
	/* Probes would put their trampolines in the stacks, and take most of the samples. */
	return request->engine != CHOOSE_SAMPLE &&
	       !(request->stacks && request_leaves_engine_open(request));
}

static void probes_prepare(struct tracer *tracer)
{
	struct bpf_program *program;

	if (probe_type_refusal(PROBE_KPROBE) && probe_type_refusal(PROBE_FENTRY))
		return;
	tracer->loader.skeleton->rodata->counts_passes =
		request_leaves_engine_open(tracer->request);
	bpf_object__for_each_program(program, tracer->loader.skeleton->obj)
		if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE)
			bpf_program__set_autoload(program, true);
}

/* Keeps the first kind of probe that attaches and fires. If none does, `err` says why for each. */
static int choose_type(struct probes *self, struct error *err)
{
	char reasons[sizeof(err->text)] = "";
	int code = -EINVAL;

	if (!self->tracer->symbols)
		return fail(err, -EPERM, "function probes need the kernel's symbols, and so %s",
			    privileges_cure_for_symbols());
	for (enum probe_type type = PROBE_FENTRY; type < PROBE_TYPE_COUNT; type++) {
		size_t used = strlen(reasons);

		if (self->tracer->request->probe_type != PROBE_AUTO &&
		    self->tracer->request->probe_type != type)
			continue;
		code = try_type(self, type, &self->tracer->calibration.probes, err);
		if (!code || self->too_busy)
			return code;
		snprintf(reasons + used, sizeof(reasons) - used, "%s%s probes (%.150s)",
			 used ? " or " : "", probe_type_names[type], err->text);
	}
	return fail(err, code, "cannot use %s%s", reasons,
		    self->tracer->request->trial ? "" : "; --engine sample needs none");
}

static int probes_open(struct tracer *tracer, void *state, struct error *err)
{
	bool optional = request_leaves_engine_open(tracer->request);
	struct probes *self = state;

	*self = (struct probes){ tracer,
				 { &tracer->loader },
				 .budget = { &self->links, optional } };

	int code = choose_type(self, err);

	if (self->too_busy)
		note_add(&tracer->notes, NOTE_TOO_BUSY, NULL, PROBE_BUDGET_SHARE);
	return code && optional ? SOURCE_DECLINES : code;
}

/*
 * Probes need samples only for `entry`, and each one disturbs a call that they time. If the probes
 * may leave, the rate stays the full one throughout, so that all samples weigh alike.
 */
static void probes_limit(const void *state, struct sampling_limits *limits)
{
	limits->is_optional = true;
	if (((const struct probes *)state)->budget.applies)
		return;
	limits->share = fmin(limits->share, USUAL_SAMPLING_SHARE / 2);
	limits->starts_fast = false;
}

static void probes_ready(struct tracer *tracer, void *state UNUSED)
{
	const struct probe_costs *costs = &tracer->calibration.probes;
	struct probe_control *control = probe_control_of(&tracer->loader);

	control->stopwatch_cost_ns = llround(costs->stopwatch_ns);
	control->inside_ns = llround(costs->inside_ns);
	control->vfs_outside_ns = llround(costs->vfs_outside_ns);
	control->method_outside_ns = llround(costs->method_outside_ns);
}

static void probes_describe(const void *state, struct capture_scope *scope)
{
	scope->engine = ENGINE_PROBE;
	scope->probe_type = ((const struct probes *)state)->type;
}

static int take_batch(void *budget, void *batch_ns, size_t size UNUSED)
{
	probe_budget_add_batch(budget, *(uint64_t *)batch_ns);
	return 0;
}

static int probes_start(struct tracer *tracer, void *state, struct error *err)
{
	struct bpf_map *batches = tracer->loader.skeleton->maps.batches;
	struct probes *self = state;

	self->skips = probe_links_skips(&self->links);
	if (!self->budget.applies)
		return 0;

	int code = loader_open_ring(&self->batches, batches, take_batch, &self->budget, err);

	if (code)
		return code;
	/* The batches so far were the calibration's. */
	ring_buffer__consume(self->batches);
	self->budget.hot_batches = 0;
	tracer->alarm_fd = bpf_map__fd(batches);
	return 0;
}

static uint64_t probes_due_ns(const void *state)
{
	const struct probes *self = state;

	return self->tracer->alarmed ? 0 : self->due_ns;
}

static void probe_late(struct probes *self, uint64_t wanted)
{
	uint64_t address = wanted | UINT64_MAX << METHOD_SLOT_SHIFT;
	const char *slot = probe_links_slot_at(
		&self->links, (uint32_t)(wanted >> METHOD_SLOT_SHIFT) * sizeof(void *));
	size_t symbol = kernel_symbol_at(self->tracer->symbols, address);
	const char *name = kernel_symbol_name(self->tracer->symbols, symbol);

	vec_each(known, &self->late)
		if (known->address == address)
			return;
	if (self->late.len >= MAX_LATE_METHODS)
		return;

	bool named =
		name && slot && kernel_symbol_address(self->tracer->symbols, symbol) == address;

	*vec_push(&self->late) = (struct late_method){
		.address = address,
		.name = name,
		.probed = named && self->probes_methods && !probe_method(self, name, slot),
	};
}

/* Probes the methods that the target has been seen to use, unless the probes must come off. */
static int probes_tick(struct tracer *tracer, void *state, struct error *err UNUSED)
{
	__u64 *wanted = tracer->loader.skeleton->bss->wanted_methods;
	struct probes *self = state;

	self->due_ns = monotonic_ns() + tracer->tick_ns;
	tracer->alarmed = false;
	if (self->batches)
		ring_buffer__consume(self->batches);
	if (!probe_budget_enforce(&self->budget))
		return 0;
	for (size_t i = 0; i < WANTED_METHODS; i++)
		if (wanted[i])
			probe_late(self, take(&wanted[i]));
	return 0;
}

static void probes_drain(struct tracer *tracer, void *state, struct evidence *evidence)
{
	struct probes *self = state;

	evidence->probes = (struct probe_evidence){ self->type, self->budget.state != PROBES_ON,
						    text_list_copy(&self->families),
						    probe_links_skips(&self->links) - self->skips };
	self->skips += evidence->probes.skips;
	if (evidence->probes.taken_off)
		note_add(&evidence->notes, NOTE_PROBES_LEFT, NULL, PROBE_BUDGET_SHARE);
	vec_each(method, &self->late)
		if (!method->probed && shows_a_family(tracer->request))
			note_add(&evidence->notes, NOTE_METHOD_UNPROBED,
				 method->name ?: "A method without a symbol", 0);
}

static void probes_close(struct tracer *tracer UNUSED, void *state)
{
	struct probes *self = state;

	probe_budget_close(&self->budget);
	probe_links_free(&self->links);
	ring_buffer__free(self->batches);
	vec_free(&self->late);
	text_list_free(&self->families);
}

const struct source probes_source = {
	.state_size = sizeof(struct probes),
	.wanted = probes_wanted,
	.prepare = probes_prepare,
	.open = probes_open,
	.limit = probes_limit,
	.ready = probes_ready,
	.start = probes_start,
	.describe = probes_describe,
	.due_ns = probes_due_ns,
	.tick = probes_tick,
	.drain = probes_drain,
	.close = probes_close,
};
