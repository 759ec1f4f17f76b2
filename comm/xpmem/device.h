/* The ioctls of /dev/xpmem. XPMEM fixed their numbers and layouts, so either library works on either driver.
 */
#pragma once

#include <linux/ioctl.h>

#include "comm/xpmem/include/xpmem.h"

#define XPMEM_CMD_VERSION _IO('x', 0)
#define XPMEM_CMD_MAKE _IO('x', 1)
#define XPMEM_CMD_REMOVE _IO('x', 2)
#define XPMEM_CMD_GET _IO('x', 3)
#define XPMEM_CMD_RELEASE _IO('x', 4)
#define XPMEM_CMD_ATTACH _IO('x', 5)
#define XPMEM_CMD_DETACH _IO('x', 6)
#define XPMEM_CMD_FORK_BEGIN _IO('x', 7)
#define XPMEM_CMD_FORK_END _IO('x', 8)

/* NOLINTBEGIN(readability-identifier-naming) */
struct xpmem_cmd_make {
    __u64 vaddr;
    __u64 size;
    __s32 permit_type;
    __u64 permit_value;
    xpmem_segid_t segid; /* Out. */
};

struct xpmem_cmd_remove {
    xpmem_segid_t segid;
};

struct xpmem_cmd_get {
    xpmem_segid_t segid;
    __s32 flags;
    __s32 permit_type;
    __u64 permit_value;
    xpmem_apid_t apid; /* Out. */
};

struct xpmem_cmd_release {
    xpmem_apid_t apid;
};

struct xpmem_cmd_attach {
    xpmem_apid_t apid;
    __s64 offset;
    __u64 size;
    __u64 vaddr; /* In and out. */
    __s32 fd;    /* The device, for Cray's driver. */
    __s32 flags;
};

struct xpmem_cmd_detach {
    __u64 vaddr;
};
/* NOLINTEND(readability-identifier-naming) */

static_assert(sizeof(struct xpmem_cmd_make) == 40 && sizeof(struct xpmem_cmd_get) == 32 &&
                  sizeof(struct xpmem_cmd_attach) == 40,
              "these are XPMEM's layouts");
