/* SPDX-License-Identifier: GPL-2.0 */
/* What the LWK asks of /dev/xpmem beyond XPMEM's interface, so that it can place an attachment itself. */
#ifndef NAGI_ABI_ATTACH_H
#define NAGI_ABI_ATTACH_H

#include "comm/xpmem/device.h"
#include "ihk/abi/base.h"

/* Gives the mark, unlike any other device that has ioctls with XPMEM's numbers. */
#define NAGI_XPMEM_IDENTIFY _IO('x', 0xe0)
#define NAGI_XPMEM_MARK 0x6e616769

/* Checks all that XPMEM_CMD_ATTACH does. Gives the offset of the owner's address in 2 MiB, with this flag. */
#define NAGI_XPMEM_PLAN _IOW('x', 0xe1, struct xpmem_cmd_attach)
#define NAGI_ATTACHMENT_WRITABLE 1

/* Attaches with no objection to the address. */
#define NAGI_XPMEM_ATTACH_AS_PLANNED _IOWR('x', 0xe2, struct xpmem_cmd_attach)

#endif
