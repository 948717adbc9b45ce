#include "system/perf/sampler.h"

#include <errno.h>
#include <math.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "system/host/facts.h"

#define DITHER 0.25
#define MIN_PERIOD_NS (20 * NS_PER_US)

struct cpu_event {
	int fd;
	bool used;	   /* if not, the event is disabled, and nothing here interrupts its CPU */
	uint64_t count_ns; /* the event's own clock at the last tick */
	uint32_t reopenings;
};

struct sampler {
	int program_fd;
	int first_cpu;
	uint64_t mean_period_ns;
	uint64_t least_period_ns;
	uint64_t period_ns;
	uint64_t tick_ns; /* when that period was set */
	bool hurried;
	double covered_ns;  /* the time of all periods so far */
	double due_samples; /* how many samples a busy CPU had in that time */
	VEC(struct cpu_event) events;
};

int software_event_open(struct perf_event_attr attr, int cpu, int program_fd)
{
	attr.size = sizeof(attr);
	attr.type = PERF_TYPE_SOFTWARE;

	int fd = (int)syscall(SYS_perf_event_open, &attr, -1, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (ioctl(fd, PERF_EVENT_IOC_SET_BPF, program_fd)) {
		int code = -errno;

		close(fd);
		return code;
	}
	return fd;
}

static int open_event(const struct sampler *sampler, int cpu, bool used)
{
	struct perf_event_attr attr = {
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = sampler->period_ns,
		.disabled = !used,
		.exclude_idle = 1,
	};

	return software_event_open(attr, cpu, sampler->program_fd);
}

int sampler_open(struct sampler **result, int program_fd, int cpu, uint64_t period_ns)
{
	struct sampler *sampler = xcalloc(1, sizeof(*sampler));
	long count = cpu == ALL_CPUS ? sysconf(_SC_NPROCESSORS_CONF) : 1;

	sampler->program_fd = program_fd;
	sampler->first_cpu = cpu == ALL_CPUS ? 0 : cpu;
	sampler->mean_period_ns = sampler->period_ns = period_ns;
	sampler->least_period_ns = sampler_min_period_ns();
	for (int i = 0; i < count; i++) {
		int fd = open_event(sampler, sampler->first_cpu + i, cpu != ALL_CPUS);

		if (fd < 0 && fd != -ENODEV) { /* ENODEV: the CPU is offline */
			sampler_close(sampler);
			return fd;
		}
		*vec_push(&sampler->events) = (struct cpu_event){ fd, cpu != ALL_CPUS };
	}
	sampler->tick_ns = monotonic_ns();
	*result = sampler;
	return 0;
}

void sampler_use_cpu(struct sampler *sampler, size_t cpu, bool used)
{
	if (cpu >= sampler->events.len || sampler->events.at[cpu].used == used)
		return;

	struct cpu_event *event = &sampler->events.at[cpu];

	event->used = used;
	if (event->fd < 0)
		return;
	if (used)
		ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &sampler->period_ns);
	ioctl(event->fd, used ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
}

uint32_t sampler_cpu_epoch(const struct sampler *sampler, size_t cpu)
{
	const struct cpu_event *event = cpu < sampler->events.len ? &sampler->events.at[cpu] : NULL;

	return event && event->used && event->fd >= 0 ? 1 + event->reopenings : 0;
}

/* Setting a period restarts the timer, so only whole periods count as due samples. */
static void account(struct sampler *sampler)
{
	uint64_t now_ns = monotonic_ns();
	double elapsed_ns = (double)(now_ns - sampler->tick_ns);

	sampler->tick_ns = now_ns;
	if (sampler->hurried)
		return;
	sampler->covered_ns += elapsed_ns;
	sampler->due_samples += floor(elapsed_ns / (double)sampler->period_ns);
}

/* An event stops for good when its CPU goes offline, and its clock with it. */
static bool is_running(struct cpu_event *event)
{
	uint64_t before_ns = event->count_ns;

	return event->fd >= 0 && read(event->fd, &event->count_ns, sizeof(event->count_ns)) > 0 &&
	       event->count_ns != before_ns;
}

static void draw_period(struct sampler *sampler, uint64_t mean_ns, bool hurried)
{
	uint32_t range_ns = (uint32_t)(2 * DITHER * (double)mean_ns);

	account(sampler);
	sampler->hurried = hurried;
	sampler->period_ns = mean_ns - range_ns / 2 + arc4random_uniform(range_ns);
	vec_each(event, &sampler->events) {
		if (!event->used)
			continue;
		if (is_running(event)) {
			ioctl(event->fd, PERF_EVENT_IOC_PERIOD, &sampler->period_ns);
			continue;
		}
		release_fd(&event->fd);
		event->count_ns = 0;
		event->reopenings++;
		event->fd = open_event(
			sampler, sampler->first_cpu + (int)(event - sampler->events.at), true);
	}
}

uint64_t sampler_tick(struct sampler *sampler)
{
	draw_period(sampler, sampler->mean_period_ns, false);
	return sampler->period_ns;
}

void sampler_hurry(struct sampler *sampler, double period_ns)
{
	period_ns = fmax(period_ns, (double)sampler->least_period_ns);
	draw_period(sampler, (uint64_t)fmin(period_ns, (double)sampler->mean_period_ns), true);
}

void sampler_set_period(struct sampler *sampler, uint64_t period_ns)
{
	sampler->mean_period_ns = period_ns;
}

double sampler_take_period_ns(struct sampler *sampler)
{
	account(sampler);

	double period_ns = sampler->due_samples ? sampler->covered_ns / sampler->due_samples
						: (double)sampler->period_ns;

	sampler->covered_ns = sampler->due_samples = 0;
	return period_ns;
}

void sampler_close(struct sampler *sampler)
{
	if (!sampler)
		return;
	vec_each(event, &sampler->events)
		release_fd(&event->fd);
	vec_free(&sampler->events);
	free(sampler);
}

uint64_t sampler_min_period_ns(void)
{
	long rate = host_read_number("/proc/sys/kernel/perf_event_max_sample_rate", 0);

	/* The limit is applied to each timer tick, so a period must stay well clear of it. */
	return (uint64_t)fmax(MIN_PERIOD_NS, rate > 0 ? 2.0 * NS_PER_S / (double)rate : 0);
}
