/* SPDX-License-Identifier: MIT OR GPL-2.0-only */
/* What the BPF programs and their loader have in common. */
#pragma once

#include "bpf/shared/affinity.h"
#include "bpf/shared/control.h"
#include "bpf/shared/events.h"
#include "bpf/shared/light.h"
#include "bpf/shared/preemption.h"
#include "bpf/shared/uring.h"
