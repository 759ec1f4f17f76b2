/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Decides who pays when the partition's memory runs out. A user's share of it is the share that the
 * user's jobs have of the cores.
 */
#ifndef NAGI_JOB_SHORTAGE_H
#define NAGI_JOB_SHORTAGE_H

#include "linux-driver/job/space.h"

/*
 * Frees what Linux has let go of, or kills a process of the user who is furthest over that, and
 * waits a little. @on_its_nodes: memory is free, but not where @space may take it. Returns whether
 * it is worth another try.
 */
bool nagi_relieve_shortage(struct nagi_space *space, bool on_its_nodes);

#endif
