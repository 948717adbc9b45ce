/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and their loader have in common. */
#pragma once

#include "bpf/core/shared/affinity.h"
#include "bpf/core/shared/control.h"
#include "bpf/core/shared/events.h"
#include "bpf/light/shared.h"
#include "bpf/core/shared/preemption.h"
#include "bpf/uring/shared.h"
