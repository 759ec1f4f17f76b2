/* SPDX-License-Identifier: GPL-2.0 */
/* The requests that change nothing. They read memory, and interrupt no core. */
#ifndef NAGI_UAPI_REPORTS_H
#define NAGI_UAPI_REPORTS_H

#include "linux-driver/uapi/admin_call.h"

int nagi_report_instances(struct nagi_admin_call *call);
int nagi_report_device(struct nagi_admin_call *call);
int nagi_report_cpus(struct nagi_admin_call *call);
int nagi_report_chunks(struct nagi_admin_call *call);
int nagi_report_jobs(struct nagi_admin_call *call);
int nagi_report_status(struct nagi_admin_call *call);
int nagi_report_usage(struct nagi_admin_call *call);
int nagi_report_progress(struct nagi_admin_call *call);
int nagi_report_log(struct nagi_admin_call *call);
int nagi_report_layout(struct nagi_admin_call *call);
int nagi_report_block(struct nagi_admin_call *call);

#endif
