/* SPDX-License-Identifier: GPL-2.0 */
/* Shadows that share a CPU poll in turns, which spares each a doorbell, a wake-up and a sleep. */
#ifndef NAGI_LINK_TURNS_H
#define NAGI_LINK_TURNS_H

#include "linux-driver/link/endpoint.h"

/* After a poll has failed. Returns whether a request has come. The caller has entered. */
bool nagi_take_turns(struct nagi_endpoint *endpoint);

#endif
