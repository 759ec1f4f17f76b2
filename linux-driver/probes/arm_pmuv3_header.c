// SPDX-License-Identifier: GPL-2.0
#include <linux/perf/arm_pmuv3.h>
