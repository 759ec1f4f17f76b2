/* SPDX-License-Identifier: GPL-2.0 */
/* What a process outside the job can learn about one on an LWK. It interrupts no core. */
#ifndef NAGI_UAPI_QUESTIONS_H
#define NAGI_UAPI_QUESTIONS_H

#include "linux-driver/uapi/admin_call.h"

int nagi_answer_about_task(struct nagi_admin_call *call);

#endif
