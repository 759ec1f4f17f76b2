/* SPDX-License-Identifier: GPL-2.0 */
/* The proxy loads the program itself. These keep that from showing where Linux's exec would not. */
#ifndef NAGI_JOB_EXEC_H
#define NAGI_JOB_EXEC_H

#include "linux-driver/job/space.h"

void nagi_exec_init(void);
void nagi_exec_exit(void);

/* See NAGI_TRY_EXEC. The trial ends with that exec, or else with the ticket. */
int nagi_begin_trial(struct nagi_space *ticket);
void nagi_end_trial(struct nagi_space *ticket);

/* Whether the caller may execute it. */
bool nagi_is_program(struct file *file);

/* Returns a new descriptor, if the caller may also read the program. */
int nagi_reopen_program(unsigned int descriptor);

/* Closing any descriptor of a file would release the process's POSIX locks on it. */
int nagi_close_keeping_locks(unsigned int descriptor);

#endif
