// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The tracer's BPF object. Its parts share static functions, so they are headers. */
#include "bpf/affinity.h"
#include "bpf/calls.h"
#include "bpf/census.h"
#include "bpf/clock.h"
#include "bpf/probes.h"
#include "bpf/samples.h"
#include "bpf/threads.h"
#include "bpf/tracers.h"
#include "bpf/uring.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
