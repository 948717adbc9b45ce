/* The source that notes when TCP's timers expire. Its evidence is a flag on the sleeps they end. */
#include "capture/core/source.h"

static bool network_wanted(const struct trace_request *request)
{
	return !request->light;
}

static void network_prepare(struct tracer *tracer)
{
	LOAD(&tracer->loader, on_tcp_timer);
}

static uint64_t address_named(const struct kernel_symbols *symbols, const char *name)
{
	size_t symbol = kernel_symbol_named(symbols, name);

	return symbol == NO_SYMBOL ? 0 : kernel_symbol_address(symbols, symbol);
}

static int network_open(struct tracer *tracer, void *state UNUSED, struct error *err)
{
	if (!tracer->symbols)
		return SOURCE_DECLINES;
	tracer->loader.skeleton->bss->tcp_timers =
		(struct tcp_timers){ address_named(tracer->symbols, "tcp_delack_timer"),
				     address_named(tracer->symbols, "tcp_write_timer") };
	return ATTACH(&tracer->loader, on_tcp_timer, err);
}

const struct source network_source = {
	.wanted = network_wanted,
	.prepare = network_prepare,
	.open = network_open,
};
