#include "bench/bench.h"

#include <errno.h>

#include "system/host/facts.h"
#include "system/module/module.h"
#include "system/timing/timing.h"

#define WARM_UP_NS (20 * NS_PER_MS)

const struct experiment experiments[] = {
	{ "read", bench_read },	  { "gates", bench_gates }, { "clock", bench_clock },
	{ "ring0", bench_ring0 }, { "chain", bench_chain }, { 0 },
};

/* Spinning also brings the CPU up to speed. */
static double measure_tick_ns(void)
{
	uint64_t start_ns = monotonic_ns();
	uint64_t start = timing_ticks();
	uint64_t elapsed_ns;

	do
		elapsed_ns = monotonic_ns() - start_ns;
	while (elapsed_ns < WARM_UP_NS);
	return (double)elapsed_ns / (double)(timing_ticks() - start);
}

int bench_run(const struct experiment *experiment, const struct bench_request *request,
	      struct sheet *sheet, struct error *err)
{
	AUTO_CLOSE int module = module_open(err);
	cpu_set_t affinity;

	*sheet = (struct sheet){ .kind = "bench" };
	if (request->fifo && sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }))
		return fail_errno(err, -errno, "--fifo needs CAP_SYS_NICE and a real-time budget");
	timing_pin(&affinity);
	host_describe(&sheet->machine);
	sheet_add_fact(sheet, "experiment", experiment->name);

	struct bench bench = { request, module, measure_tick_ns(), sheet };
	int code = experiment->run(&bench, err);

	if (!code)
		end_table(&bench);
	timing_unpin(&affinity);
	return code;
}
