// SPDX-License-Identifier: MIT OR GPL-2.0-only
/* The tracer's BPF object. Its parts share static functions, so they are headers. */
#include "bpf/core/affinity.h"
#include "bpf/core/calls.h"
#include "bpf/light/scan.h"
#include "bpf/core/clock.h"
#include "bpf/probes/probes.h"
#include "bpf/core/samples.h"
#include "bpf/core/threads.h"
#include "bpf/core/tracers.h"
#include "bpf/uring/requests.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";
