/*
 * libxpmem: maps the memory of one process into another, with XPMEM's interface. See xpmem(3).
 *
 * Each function returns -1 and sets errno on failure. The module reads this file too.
 */
#ifndef XPMEM_H
#define XPMEM_H

#include <linux/types.h>

#ifndef __KERNEL__
#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */
#include <sys/types.h>
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* NOLINTBEGIN(modernize-use-using, readability-identifier-naming) */
typedef __s64 xpmem_segid_t; /* Names a segment to every process of the node. */
typedef __s64 xpmem_apid_t;  /* Names one process's permit to attach a segment. */

struct xpmem_addr {
    xpmem_apid_t apid;
    off_t offset; /* From the start of the segment. */
};
/* NOLINTEND(modernize-use-using, readability-identifier-naming) */

#define XPMEM_DEV_PATH "/dev/xpmem"

/* As the size of a segment: up to the end of the address space. */
#define XPMEM_MAXADDR_SIZE ((size_t)-1)

/* The errno of a driver that wants a child of fork() to open the device anew. The library does so. */
#define XPMEM_ERRNO_NOPROC 2004

/* The flags of xpmem_get(). */
#define XPMEM_RDONLY 0x1
#define XPMEM_RDWR 0x2

/* The only type of permit. Its value is a mode as for a file, such as (void*)0600. */
#define XPMEM_PERMIT_MODE 0x1

#ifndef __KERNEL__

/* The driver's version of the interface: the major number is in the bits above 16. */
int xpmem_version(void);

/* Offers whole pages of the caller's address space, mapped or not, and withdraws them. */
xpmem_segid_t xpmem_make(void* vaddr, size_t size, int permit_type, void* permit_value);
int xpmem_remove(xpmem_segid_t segid);

/* Asks for a permit, and gives it up with all of its attachments. `permit_value` is ignored. */
xpmem_apid_t xpmem_get(xpmem_segid_t segid, int flags, int permit_type, void* permit_value);
int xpmem_release(xpmem_apid_t apid);

/* Maps a part of a segment at `vaddr`, or anywhere if that is null, and unmaps it. A failure is (void*)-1. */
void* xpmem_attach(struct xpmem_addr addr, size_t size, void* vaddr);
int xpmem_detach(void* vaddr);

#endif

#ifdef __cplusplus
}
#endif

#endif
