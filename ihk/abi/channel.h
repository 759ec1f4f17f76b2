/* SPDX-License-Identifier: GPL-2.0 */
/* The control channel: one for each LWK core, between the LWK and the driver. No user can map it. */
#ifndef NAGI_ABI_CHANNEL_H
#define NAGI_ABI_CHANNEL_H

#include "ihk/abi/mailbox.h"
#include "ihk/abi/ring.h"

/* The driver's synchronous calls. A space is named by the handle in its threads' mailboxes. */
enum nagi_command {
    NAGI_CREATE_SPACE = 1, /* payload.birth -> payload.newborn */
    NAGI_KILL_SPACE,       /* Its threads are told to end. */
    NAGI_REAP_SPACE,       /* Frees payload.frames, and gives the next. -EAGAIN until it is gone. */
    NAGI_BACK_PAGE, /* (address, enum nagi_backing): make the page present and unshared, for the window. With
                       NAGI_NEEDS_WATCHER -> payload.user_fault */
    NAGI_REVOKE,    /* (start, end): drop the mirrored pages. */
    NAGI_FREE_FRAMES, /* payload.frames, which Linux has let go of. */
    NAGI_INQUIRE,     /* (enum nagi_inquiry, argument) -> payload */
    NAGI_LEND_FAR,   /* payload.frames: 2 MiB of far memory each, in one frame or in a table of small ones. */
    NAGI_RECALL_FAR, /* (the index of a job that has ended) */
    NAGI_UNSEE,      /* (end): acts on payload.seen, and gives the next range. It is empty after the last. */
    NAGI_LIST_READ_ONLY, /* (address) -> payload.regions: the next that need a read-only window. */
    NAGI_SPLIT_FRAME,    /* (physical address): a large frame in quarantine will come back as small ones. */
    NAGI_HIDE_FRAMES, /* payload.frames, small and in quarantine, leave the direct map until they are freed.
                       */
    NAGI_SHED,       /* (whether it may interrupt its cores) -> payload.bytes: free what it can do without. */
    NAGI_PEEK,       /* (address, size) -> page: read within one page, whatever its rights. */
    NAGI_POKE,       /* The same, to write. */
    NAGI_FORGET_USE, /* (enum nagi_use) */
    NAGI_MOVE_THREAD, /* (slot) and payload.cpus, its new affinity. */
    NAGI_INHERIT,     /* (slot, whether the driver will hold the filter) -> payload.inherited */
    NAGI_DROP_FILTER, /* (handle) */
    NAGI_WATCH, /* (start, end) and payload.watch. EREMOTE: the memory is Linux's, as for the next two. */
    NAGI_FILL,  /* (address, enum nagi_filling) and page: for a watched page that is missing. */
    NAGI_GUARD, /* (start, end) and payload.watch: whether writes must wait for the watcher. */
    NAGI_FORGET_WATCHER, /* (its number) */
    NAGI_WAKE_FUTEX,     /* payload.wake, for a utility thread. */
    NAGI_SEE_PAGES, /* (address, count or NAGI_SEE_ONE_LEAF with it) -> page: a list as for NAGI_RESOLVE. A
                       card marks the pages as seen itself, since the driver's compare-and-swap cannot reach
                       it. */

    /* These go to all cores at once, which stand still until the last has done its part. */
    NAGI_RETIRE_PAGE,     /* (physical address): it has gone bad. A panic if it has the LWK's own data. */
    NAGI_RETIRE_FAR_PAGE, /* (the loan, which page of it) */
    NAGI_CHANGE_HANDS,    /* (whether to wipe even memory that this boot has not used): no job is running. */

    NAGI_INJECT_PANIC,
    NAGI_INJECT_HANG,
};

enum nagi_backing {
    NAGI_BACK_FOR_WRITE = 1 << 0,
    NAGI_BACK_FROM_RESERVE = 1 << 1, /* Even if no page can be evicted. */
    NAGI_BACK_IN_ORDER = 1 << 2,     /* Linux is likely to go on to the next pages. */
};

#define NAGI_SEE_ONE_LEAF (1ULL << 32) /* Stop at the end of the first page, small or large. */
#define NAGI_NOT_READY_TO_SEE 4ULL     /* In the list, for a page that is there but cannot be shown. */

enum nagi_filling { NAGI_FILL_WITH_ZEROS = 1 << 0, NAGI_FILL_GUARDED = 1 << 1 };

struct nagi_call {
    __u32 asked; /* The driver raises it after it has filled in the call. */
    __u32 command;
    __u64 space;
    __u64 args[2];
    __u32 size;                   /* Of the payload or the page, in both directions. */
    __u32 answered NAGI_OWN_LINE; /* The LWK sets it to `asked` after it has filled in the answer. */
    __s64 result;
    union {
        union nagi_payload payload;
        __u8 page[NAGI_MOST_PAGE_SIZE];
    };
};

/* A card's core has a second one in Linux's memory, its reflection. Each side reads only the one that is
 * near. */
struct nagi_channel {
    struct nagi_ring to_lwk;
    struct nagi_bell to_linux; /* In use only if `bell` of some core's record names it. */
    struct nagi_call call;
    struct nagi_ring from_card; /* In place of the bell, which needs atomic operations. */
};

#endif
