/* SPDX-License-Identifier: GPL-2.0 */
/* /dev/xpmem, which anyone may open. It needs no instance. */
#ifndef NAGI_UAPI_XPMEM_H
#define NAGI_UAPI_XPMEM_H

int nagi_xpmem_init(void);
void nagi_xpmem_exit(void);

#endif
