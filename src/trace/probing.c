#include "trace/probing.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "analysis/calibration.h"
#include "model/frames.h"
#include "system/host/privileges.h"
#include "trace/probe_timing.h"

#define EMPTY_METHOD "read_null" /* of /dev/null: what the calibration reads */
#define MAX_LATE_METHODS 64

/* Probed from the start, so that even a single call is split. A kernel has some of each line. */
static const char *const common_methods[] = {
	"write_null",
	"read_zero",
	"urandom_read_iter",
	"pipe_read",
	"pipe_write",
	"anon_pipe_read",
	"anon_pipe_write",
	"sock_read_iter",
	"sock_write_iter",
	"tty_read",
	"tty_write",
	"shmem_file_read_iter",
	"shmem_file_write_iter",
	"generic_file_write_iter",
	"ext4_file_read_iter",
	"ext4_file_write_iter",
	"xfs_file_read_iter",
	"xfs_file_write_iter",
	"btrfs_file_read_iter",
	"btrfs_file_write_iter",
	"ovl_read_iter",
	"ovl_write_iter",
	"seq_read",
	"proc_reg_read_iter",
};

struct late_method {
	uint64_t address;
	const char *name; /* NULL if it has none */
	bool probed;
};

struct probing {
	struct loader *loader;
	const struct kernel_symbols *symbols;
	const struct trace_request *request;
	enum probe_type type;
	text_list splits;
	bool probes_methods;
	VEC(struct late_method) late;

	double tracepoint_stopwatch_ns;
	struct probe_budget budget;
	bool too_busy; /* for the probes to go on at all */
};

static int refused(int code, struct error *err)
{
	return fail(err, code, "%s",
		    code == -EOPNOTSUPP ? "this kernel was built without them" : strerror(-code));
}

static int too_busy(struct probing *self, struct error *err)
{
	self->too_busy = true;
	return fail(err, -EBUSY, "they would cost the machine too much");
}

static int probe(struct probing *self, enum probe_site site, const char *function,
		 const struct call_facts *family)
{
	size_t symbol = kernel_symbol_named(self->symbols, function);

	vec_each(name, &self->request->unprobed)
		if (!strcmp(*name, function))
			return -EPERM;
	if (symbol == NO_SYMBOL)
		return -ENOENT;

	struct probe_point point = {
		.site = site,
		.function = function,
		.module = kernel_symbol_module(self->symbols, symbol),
		.address = kernel_symbol_address(self->symbols, symbol),
		.family = family,
	};

	return loader_probe(self->loader, self->type, &point);
}

/* Older kernels have no dispatcher, and the newest do not let it be probed. */
static int probe_dispatch(struct probing *self)
{
	int code = probe(self, PROBE_DISPATCH, dispatcher_function, NULL);

	if (!code)
		return 0;
	for_each_family(family) {
		for (const char *const *call = family->names; *call; call++) {
			AUTO_FREE char *stub = xasprintf("%s%s", stub_prefix, *call);
			int stub_code = probe(self, PROBE_DISPATCH, stub, NULL);

			/* Only read's stub is calibrated, so the others depend on it. */
			if (stub_code && call == call_table->names)
				return stub_code;
			code = stub_code ? code : 0;
		}
	}
	return code;
}

static int probe_vfs(struct probing *self, const struct call_facts *family)
{
	int code = probe(self, PROBE_VFS, family->vfs_function, family);

	if (!code)
		text_list_add_once(&self->splits, xstrdup(family->vfs_function));
	return code;
}

/*
 * Each layer's probes go on in turn, and a read of /dev/null shows what they add. A layer whose
 * cost that cannot show is left without probes.
 */
static int attach_and_time(struct probing *self, struct probe_timings *timings, struct error *err)
{
	int code = time_probe_stage(self->loader, &timings->bare, err);

	if (code)
		return code;

	/*
	 * Every call on the machine would pass the dispatcher's probe, and it would be one more to
	 * wait for when they must come off. Without it the clock starts at sys_enter.
	 */
	bool frugal = request_leaves_engine_open(self->request);
	double unprobed_ns = time_empty_read();
	int dispatch_code = frugal ? -ECANCELED : probe_dispatch(self);
	int vfs_code = probe_vfs(self, call_table);

	if (vfs_code && dispatch_code)
		return refused(frugal ? vfs_code : dispatch_code, err);
	timings->tracepoint_stopwatch_ns = dispatch_code ? self->tracepoint_stopwatch_ns : 0;

	/* A machine that reads much shows now, before it has to bear more than this pair. */
	self->budget.hit_ns = fmax(0, time_empty_read() - unprobed_ns) / 2;
	if (probe_budget_finds_busy(&self->budget))
		return too_busy(self, err);
	code = time_probe_stage(self->loader, &timings->vfs, err);
	if (code)
		return code;
	/* With kernel.ftrace_enabled=0, say, a kprobe attaches and then does nothing. */
	if (!timings->vfs.fired)
		return fail(err, -EIO, "they attach, but never fire");
	timings->method = timings->vfs;
	if (vfs_code || probe(self, PROBE_METHOD, EMPTY_METHOD, NULL))
		return 0;
	timings->has_method = true;
	return time_probe_stage(self->loader, &timings->method, err);
}

static bool shows_a_family(const struct trace_request *request)
{
	vec_each(name, &request->only_calls)
		if (call_facts(*name)->vfs_function)
			return true;
	return !request->only_calls.len;
}

static int attach_the_rest(struct probing *self, struct error *err)
{
	if (probe_budget_finds_busy(&self->budget))
		return too_busy(self, err);
	if (self->request->trial || !shows_a_family(self->request))
		return 0;
	for_each_family(family)
		if (family != call_table && self->splits.len)
			probe_vfs(self, family);
	for (size_t i = 0; i < ARRAY_SIZE(common_methods) && self->probes_methods; i++) {
		if (probe_budget_is_spent(&self->budget))
			return too_busy(self, err);
		probe(self, PROBE_METHOD, common_methods[i], NULL);
	}
	while (loader_take_wanted_method(self->loader))
		continue; /* the calibration's own */
	return 0;
}

static int try_type(struct probing *self, enum probe_type type, struct probe_costs *costs,
		    struct error *err)
{
	struct probe_timings timings = { 0 };
	int code = loader_probe_refusal(type);

	if (code)
		return refused(code, err);
	self->type = type;
	loader_set_probe_costs(self->loader, &(struct probe_costs){ 0 });
	code = attach_and_time(self, &timings, err);
	if (!code) {
		derive_probe_costs(&timings, costs);
		/* A pair on vfs_read, and one on the method. */
		self->budget.hit_ns =
			(costs->added_ns + costs->file_added_ns) / (timings.has_method ? 4 : 2);
		self->probes_methods = timings.has_method && !self->request->trial &&
				       shows_a_family(self->request);
		code = attach_the_rest(self, err);
	}
	if (code) {
		loader_unprobe(self->loader);
		text_list_free(&self->splits);
		*costs = (struct probe_costs){ 0 };
	}
	return code;
}

int probing_open(struct probing **result, struct loader *loader,
		 const struct kernel_symbols *symbols, const struct trace_request *request,
		 struct calibration *calibration, struct result *outset, struct error *err)
{
	struct probing self = { .loader = loader,
				.symbols = symbols,
				.request = request,
				.tracepoint_stopwatch_ns = calibration->stopwatch_ns,
				.budget = { loader,
					    .applies = request_leaves_engine_open(request) } };
	char reasons[sizeof(err->text)] = "";
	int code = -EINVAL;

	if (!symbols)
		return fail(err, -EPERM, "function probes need the kernel's symbols, and so %s",
			    privileges_cure_for_symbols());
	for (enum probe_type type = PROBE_FENTRY; type < PROBE_TYPE_COUNT; type++) {
		if (request->probe_type != PROBE_AUTO && request->probe_type != type)
			continue;
		code = try_type(&self, type, &calibration->probes, err);
		if (!code) {
			*result = xcalloc(1, sizeof(self));
			**result = self;
			return 0;
		}
		if (self.too_busy) {
			note_add(&outset->notes, NOTE_TOO_BUSY, NULL, PROBE_BUDGET_SHARE);
			return code;
		}

		size_t used = strlen(reasons);

		snprintf(reasons + used, sizeof(reasons) - used, "%s%s probes (%.150s)",
			 used ? " or " : "", probe_type_names[type], err->text);
	}
	return fail(err, code, "cannot use %s; --engine sample needs none", reasons);
}

void probing_close(struct probing *probing)
{
	if (!probing)
		return;
	probe_budget_close(&probing->budget);
	vec_free(&probing->late);
	text_list_free(&probing->splits);
	free(probing);
}

enum probe_type probing_type(const struct probing *probing)
{
	return probing->type;
}

static void probe_late(struct probing *self, uint64_t address)
{
	size_t symbol = kernel_symbol_at(self->symbols, address);
	const char *name = kernel_symbol_name(self->symbols, symbol);

	vec_each(known, &self->late)
		if (known->address == address)
			return;
	if (self->late.len >= MAX_LATE_METHODS)
		return;

	/* Probes go by name, and static functions can share one. */
	bool named = name && kernel_symbol_named(self->symbols, name) == symbol &&
		     kernel_symbol_address(self->symbols, symbol) == address;

	*vec_push(&self->late) = (struct late_method){
		.address = address,
		.name = name,
		.probed = named && self->probes_methods && !probe(self, PROBE_METHOD, name, NULL),
	};
}

enum probing_state probing_state(const struct probing *probing)
{
	return probing->budget.state;
}

void probing_tick(struct probing *probing)
{
	if (!probe_budget_enforce(&probing->budget))
		return;
	/* Bounded, since a method that cannot be probed is wanted again at once. */
	for (int i = 0; i < MAX_LATE_METHODS; i++) {
		uint64_t address = loader_take_wanted_method(probing->loader);

		if (!address)
			return;
		probe_late(probing, address);
	}
}

const text_list *probing_splits(const struct probing *probing)
{
	return &probing->splits;
}

void probing_note(const struct probing *probing, struct result *result)
{
	if (probing->budget.state != PROBES_ON)
		note_add(&result->notes, NOTE_PROBES_LEFT, NULL, PROBE_BUDGET_SHARE);
	vec_each(method, &probing->late)
		if (!method->probed && shows_a_family(probing->request))
			note_add(&result->notes, NOTE_METHOD_UNPROBED,
				 method->name ?: "A method without a symbol", 0);
}
