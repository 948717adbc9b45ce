/* A cpu-clock event on each CPU, which runs a BPF program. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Opens any software event for all tasks on a CPU. Returns a descriptor, or a negative errno. */
int software_event_open(struct perf_event_attr attr, int cpu, int program_fd);

struct sampler;

#define ALL_CPUS (-1)

/*
 * Starts sampling on one CPU, or makes ready to on all that are online. Returns 0 or a negative
 * errno.
 */
int sampler_open(struct sampler **result, int program_fd, int cpu, uint64_t period_ns);

/* Starts or stops sampling on one of ALL_CPUS. That needs no privilege. */
void sampler_use_cpu(struct sampler *sampler, size_t cpu, bool used);

/*
 * Draws a new period near the one asked for, so that no loop can keep step with it, and takes in
 * the CPUs that have come online. Call it many times a second. Returns the period.
 */
uint64_t sampler_tick(struct sampler *sampler);

/* Likewise with a shorter period, until the next tick. That time is left out of the mean below. */
void sampler_hurry(struct sampler *sampler, double period_ns);

/* Changes the period that the next ticks draw theirs near. */
void sampler_set_period(struct sampler *sampler, uint64_t period_ns);

/* The mean time between samples on a busy CPU since the last call. */
double sampler_take_period_ns(struct sampler *sampler);

/* Accepts NULL. */
void sampler_close(struct sampler *sampler);

/* The shortest period that the kernel does not throttle. */
uint64_t sampler_min_period_ns(void);

/* 0 unless this CPU is sampled. It grows when the CPU has been offline, which ends all its events.
 */
uint32_t sampler_cpu_epoch(const struct sampler *sampler, size_t cpu);
