/* SPDX-License-Identifier: GPL-2.0 */
/* Linux's faults in a window: the LWK backs the page, if the job's budget and the memory allow. */
#ifndef NAGI_JOB_FAULT_H
#define NAGI_JOB_FAULT_H

#include "linux-driver/memory/window.h"

extern const struct nagi_window_ops nagi_space_window_ops;

#endif
