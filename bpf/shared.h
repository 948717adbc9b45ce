/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and their loader have in common. */
#pragma once

#include "bpf/core/shared/affinity.h"
#include "bpf/core/shared/cgroups.h"
#include "bpf/core/shared/control.h"
#include "bpf/core/shared/events.h"
#include "bpf/core/shared/preemption.h"
#include "bpf/core/shared/user_stack.h"
#include "bpf/examples/shared.h"
#include "bpf/faults/shared.h"
#include "bpf/groups/shared.h"
#include "bpf/light/shared.h"
#include "bpf/network/shared.h"
#include "bpf/probes/shared.h"
#include "bpf/rivals/shared.h"
#include "bpf/roots/shared.h"
#include "bpf/slow/shared.h"
#include "bpf/stacks/shared.h"
#include "bpf/uring/shared.h"
