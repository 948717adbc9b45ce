#include "trace/probing.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>

#include "analysis/calibration.h"
#include "base/clock.h"
#include "system/host/privileges.h"
#include "trace/probe_timing.h"

#define DISPATCHER "x64_sys_call"
#define STUB_PREFIX "__x64_sys_"
#define EMPTY_METHOD "read_null" /* of /dev/null: what the calibration reads */
#define MAX_LATE_METHODS 64
#define HITS_PER_READ 5	      /* the dispatcher, and a pair each on vfs_read and the method */
#define AFFORDABLE_SHARE 0.05 /* of one CPU, for the target and its bystanders together */
#define COST_WINDOW_NS (200 * NS_PER_MS)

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
	bool splits[FAMILY_COUNT];
	bool probes_methods;
	VEC(struct late_method) late;

	double hit_ns; /* the cost of a probe that fires outside a timed call */
	uint64_t window_start_ns;
	uint64_t hits_before_window;
	_Atomic enum probing_state state;
	pthread_t remover; /* once the state is not PROBES_ON */
};

static int probe(struct probing *self, enum probe_site site, const char *function,
		 const struct family *family)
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
	int code = probe(self, PROBE_DISPATCH, DISPATCHER, NULL);

	if (!code)
		return 0;
	for (const struct family *family = families; family < families + FAMILY_COUNT; family++) {
		for (const char *const *call = family->calls; *call; call++) {
			AUTO_FREE char *stub = xasprintf(STUB_PREFIX "%s", *call);
			int stub_code = probe(self, PROBE_DISPATCH, stub, NULL);

			/* The calibration reads, so without that stub the others have no known
			 * cost. */
			if (stub_code && call == families[0].calls)
				return stub_code;
			code = stub_code ? code : 0;
		}
	}
	return code;
}

static bool probe_vfs(struct probing *self, size_t family)
{
	self->splits[family] =
		!probe(self, PROBE_VFS, families[family].vfs_function, &families[family]);
	return self->splits[family];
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

	int dispatch_code = probe_dispatch(self);

	if (!probe_vfs(self, 0) && dispatch_code)
		return fail(err, dispatch_code, "%s",
			    dispatch_code == -EOPNOTSUPP ? "this kernel was built without them"
							 : strerror(-dispatch_code));
	code = time_probe_stage(self->loader, &timings->vfs, err);
	if (code)
		return code;
	/* With kernel.ftrace_enabled=0, say, a kprobe attaches and then does nothing. */
	if (!timings->vfs.fired)
		return fail(err, -EIO, "they attach, but never fire");
	timings->method = timings->vfs;
	if (!self->splits[0] || probe(self, PROBE_METHOD, EMPTY_METHOD, NULL))
		return 0;
	timings->has_method = true;
	return time_probe_stage(self->loader, &timings->method, err);
}

static bool shows_a_family(const struct trace_request *request)
{
	vec_each(name, &request->only_calls)
		if (family_of(*name))
			return true;
	return !request->only_calls.len;
}

static int try_type(struct probing *self, enum probe_type type, struct probe_costs *costs,
		    struct error *err)
{
	struct probe_timings timings = { 0 };

	self->type = type;
	loader_set_probe_costs(self->loader, &(struct probe_costs){ 0 });

	int code = attach_and_time(self, &timings, err);

	if (code) {
		loader_unprobe(self->loader);
		return code;
	}
	derive_probe_costs(&timings, costs);
	self->hit_ns = (costs->added_ns + costs->file_added_ns) / HITS_PER_READ;
	if (self->request->trial || !shows_a_family(self->request))
		return 0;
	for (size_t family = 1; family < FAMILY_COUNT && self->splits[0]; family++)
		probe_vfs(self, family);
	self->probes_methods = timings.has_method;
	for (size_t i = 0; i < ARRAY_SIZE(common_methods) && self->probes_methods; i++)
		probe(self, PROBE_METHOD, common_methods[i], NULL);
	while (loader_take_wanted_method(self->loader))
		continue; /* the calibration's own */
	return 0;
}

int probing_open(struct probing **result, struct loader *loader,
		 const struct kernel_symbols *symbols, const struct trace_request *request,
		 struct probe_costs *costs, struct error *err)
{
	struct probing self = { .loader = loader, .symbols = symbols, .request = request };
	char reasons[sizeof(err->text)] = "";
	int code = -EINVAL;

	if (!symbols)
		return fail(err, -EPERM, "function probes need the kernel's symbols, and so %s",
			    privileges_cure_for_symbols());
	for (enum probe_type type = PROBE_FENTRY; type < PROBE_TYPE_COUNT; type++) {
		if (request->probe_type != PROBE_AUTO && request->probe_type != type)
			continue;
		code = try_type(&self, type, costs, err);
		if (!code) {
			*result = xcalloc(1, sizeof(self));
			**result = self;
			return 0;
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
	if (probing->state == PROBES_ON)
		loader_unprobe(probing->loader);
	else
		pthread_join(probing->remover, NULL);
	vec_free(&probing->late);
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

static bool costs_too_much(struct probing *self)
{
	uint64_t now_ns = monotonic_ns();
	uint64_t elapsed_ns = now_ns - self->window_start_ns;

	if (elapsed_ns < COST_WINDOW_NS)
		return false;

	uint64_t hits = loader_probe_hits(self->loader);
	double cost_ns = (double)(hits - self->hits_before_window) * self->hit_ns;

	self->window_start_ns = now_ns;
	self->hits_before_window = hits;
	return cost_ns > AFFORDABLE_SHARE * (double)elapsed_ns;
}

/* In a thread, since samples must be drained and signals heard during the seconds that it takes. */
static void *remove_probes(void *probing)
{
	struct probing *self = probing;

	loader_unprobe(self->loader);
	self->state = PROBES_OFF;
	return NULL;
}

enum probing_state probing_state(const struct probing *probing)
{
	return probing->state;
}

void probing_tick(struct probing *probing)
{
	if (probing->state != PROBES_ON)
		return;
	if (probing->request->engine == CHOOSE_AUTO && probing->request->probe_type == PROBE_AUTO &&
	    costs_too_much(probing)) {
		probing->state = PROBES_LEAVING;
		if (pthread_create(&probing->remover, NULL, remove_probes, probing))
			probing->state = PROBES_ON;
		return;
	}
	/* Bounded, since a method that cannot be probed is wanted again at once. */
	for (int i = 0; i < MAX_LATE_METHODS; i++) {
		uint64_t address = loader_take_wanted_method(probing->loader);

		if (!address)
			return;
		probe_late(probing, address);
	}
}

bool probing_splits(const struct probing *probing, const struct family *family)
{
	return probing->splits[family - families];
}

void probing_note(const struct probing *probing, struct result *result)
{
	if (probing->state != PROBES_ON)
		result_note(
			result,
			"The probes were taken off, as they cost the machine over %.0f%% of a CPU. Samples split the calls from then on.",
			100 * AFFORDABLE_SHARE);
	vec_each(method, &probing->late)
		if (!method->probed && shows_a_family(probing->request))
			result_note(result,
				    "%s could not be probed, so `vfs` and `op` of its files are "
				    "`unsplit`.",
				    method->name ?: "A method without a symbol");
}
