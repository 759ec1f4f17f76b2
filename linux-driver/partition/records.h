/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_PARTITION_RECORDS_H
#define NAGI_PARTITION_RECORDS_H

#include "linux-driver/partition/run.h"

/* Puts the image and the records of ihk/abi/boot.h into the instance's memory. */
int nagi_lay_out_records(struct nagi_run *run, struct nagi_refusal *why);

#endif
