/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_UAPI_GATE_H
#define NAGI_UAPI_GATE_H

#include <linux/fs.h>

/* The fsync of a space's file, which msync() on the gate reaches. */
int nagi_gate_enter(struct file *file, loff_t start, loff_t end, int data_only);

#endif
