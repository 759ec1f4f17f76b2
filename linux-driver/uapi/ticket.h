/* SPDX-License-Identifier: GPL-2.0 */
/* A space's file: a ticket at first, and then the window and the gate. */
#ifndef NAGI_UAPI_TICKET_H
#define NAGI_UAPI_TICKET_H

#include <linux/fs.h>

extern const struct file_operations nagi_ticket_operations;

#endif
