/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_JOB_DUMP_H
#define NAGI_JOB_DUMP_H

#include <linux/mm.h>

/* The name of a mapping, which Linux asks for when all threads have stopped for a core dump. */
const char *nagi_name_for_dump(struct vm_area_struct *vma);

#endif
