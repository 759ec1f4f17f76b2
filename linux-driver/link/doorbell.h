/* SPDX-License-Identifier: GPL-2.0 */
/* The interrupts by which cores wake the tasks that wait at their mailboxes. */
#ifndef NAGI_LINK_DOORBELL_H
#define NAGI_LINK_DOORBELL_H

#include "linux-driver/link/link.h"

/* Before any core starts. Disconnect them after a failure too. */
int nagi_connect_doorbells(struct nagi_link *link, const char *name, struct nagi_refusal *why);
void nagi_disconnect_doorbells(struct nagi_link *link);

void nagi_wake_all_endpoints(struct nagi_link *link);

#endif
