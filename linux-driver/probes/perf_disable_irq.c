// SPDX-License-Identifier: GPL-2.0
#include <linux/perf_event.h>

size_t probe = offsetof(struct perf_event, pending_disable_irq);
