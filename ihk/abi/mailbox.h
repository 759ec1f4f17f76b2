/* SPDX-License-Identifier: GPL-2.0 */
/* One mailbox joins each LWK thread to its shadow. Only the two kernels can reach it. */
#ifndef NAGI_ABI_MAILBOX_H
#define NAGI_ABI_MAILBOX_H

#include "ihk/abi/meter.h"
#include "ihk/abi/request.h"
#include "ihk/abi/space.h"

/* Each has a byte to itself, so that the driver can set it with a plain store. */
enum nagi_attention {
    NAGI_SHADOW_WANTED = 1 << 0, /* Linux wants the shadow, which may leave the driver only with a request. */
    NAGI_SIGNAL_HELD = 1 << 8,   /* The shadow has caught a signal. */
    NAGI_MASK_MATTERS = 1 << 16, /* The thread has changed its mask for a signal that may be pending. */
    NAGI_WAS_STOPPED = 1 << 24,  /* For a tracer, which may have changed its registers or its wishes. */
};

/* How a tracer has let a thread go on. */
enum nagi_tracer_wish {
    NAGI_SHOW_CALLS = 1 << 0,
    NAGI_SKIP_CALLS = 1 << 1,
    NAGI_STEP = 1 << 2,
};

/* How a thread shares a core. */
struct nagi_priority {
    __u32 stride; /* Its share is inversely so. With zero it keeps the core from others of its rank. */
    __u8 rank;    /* A higher one always comes first. */
    __u8 is_meek; /* It does not take the core from another as it wakes. */
};

enum nagi_restriction {
    NAGI_NO_CYCLE_COUNTER = 1 << 0,
    NAGI_NO_STORE_BYPASS = 1 << 1,
    NAGI_NO_SHARED_PREDICTION = 1 << 2,
    NAGI_SHIFTED_CLOCKS = 1 << 3, /* By its time namespace. */
};

#define NAGI_THREAD_ASLEEP 2 /* It neither runs nor is ready to. */

/* Real, effective and saved, as the thread's namespace tells them. */
struct nagi_ids {
    __u32 user[3], group[3];
    __u32 are_known; /* Not while the namespace lacks one, since it may yet get a map. */
};

/*
 * On a card, a mailbox has a reflection in Linux's memory, and no request needs a read across the link. The
 * thread copies its part there with each request, and the driver writes its part to both.
 *
 * A write may be on its way for any time, so a flag that says "awake" proves nothing. Each side sends a
 * wake-up unless the other soon confirms that it has the news.
 */
struct nagi_mailbox_crossing {
    __u64 reflection; /* Physical. The driver sets it before its first answer, and only on a card. */
    __u32 heard;      /* The last request that the driver has taken. */

    /* In the reflection alone. */
    __u32 taken;                   /* The last request whose answer the thread has found. */
    __u64 resident, peak_resident; /* Its address space's, as of the request. */
};

/*
 * A thread has one request out at a time: it raises `asked`, and the driver sets `answered` to match.
 * A side that tires of polling sets its `asleep` flag, passes a full barrier and looks once more.
 * The other side publishes, passes a full barrier, and sends a wake-up if it finds the flag set.
 * A new thread starts with one request out, which is answered when it has a shadow.
 *
 * A thread changes its `signal_mask` by an exchange, and calls for its own attention if that concerns any of
 * `maybe_pending`. Just before Linux queues a signal for the process, the driver sets all those bits, passes
 * a full barrier and gives Linux the mask. So Linux decides by the true mask, or the thread asks it before
 * going on.
 *
 * A sibling sends a signal by setting its bit in `signals_sent`, and takes that back if it then finds a
 * request out. The driver hands those bits to Linux as it takes a request, so every call sees them.
 */
struct nagi_mailbox {
    /* Written by the LWK. */
    __u32 asked;
    __u32 thread_asleep;
    struct nagi_request request;

    /* Written by the driver. */
    __u32 answered NAGI_OWN_LINE;
    __u32 shadow_asleep;
    __u32 attention; /* Ask NAGI_TAKE_SIGNAL before running on. The LWK clears it. */
    __u32 dismissed; /* The thread must end. The driver touches the mailbox no more. */
    __s32 pid;
    __s32 tid;
    __s32 born_as;    /* What clone told its parent, which may use that before the thread has a shadow. */
    __u32 is_metered; /* `meter` applies. It changes only while the thread has a request out. */
    __s64 result;
    struct nagi_priority priority;
    __u32 restrictions;  /* enum nagi_restriction */
    __u16 is_traced;     /* A tracer must get to see each signal. */
    __u16 tracer_wishes; /* enum nagi_tracer_wish */
    __u64 maybe_pending;
    struct nagi_limits limits NAGI_OWN_LINE;
    struct nagi_ids ids;
    struct nagi_usage usage NAGI_OWN_LINE; /* The shadow's, as of its last answer, without its waits. */

    /* Facts about the thread, written by the LWK. The driver reads the first line with each request. */
    __u32 slot NAGI_OWN_LINE;
    __u32 core;          /* Its index. */
    __u32 clock_version; /* Odd while the next two change. */
    __u32 key_rights;    /* For protection keys, as of its request. */
    __u64 run_cycles;
    __u64 running_since; /* Cycle counter, or 0. */
    __u64 signal_mask;
    __u64 signals_sent;
    __u64 robust_list;
    __u64 tid_to_clear; /* By Linux, if the address space will outlive its process. */
    __u64 faults;
    __u64 sleeps, preemptions; /* Not counting its waits for Linux. */
    __u64 migrations;
    __u32 waits_for_date; /* It must wake if the clock is set. */
    __u32 is_borrower;    /* Its process is not the one that its address space was made for. */
    __u64 registers;      /* Physical address of the program's, valid while a request is out. */
    __u64 state;          /* The same for the rest of what the processor has for the thread. */

    /* Physical addresses of what the LWK keeps for itself, and Linux only shows. */
    __u64 state_at;    /* A byte, which may be NAGI_THREAD_ASLEEP. */
    __u64 affinity_at; /* A struct nagi_cpu_mask. */
    __u64 policy_at;   /* As in struct nagi_layout_region. */

    /* Facts about its address space. */
    __u64 space;  /* A handle. */
    __u64 shared; /* Physical address of a struct nagi_space_record. */

    struct nagi_mailbox_crossing crossing;

    union nagi_payload payload NAGI_OWN_LINE;
    struct nagi_meter meter;
};

static_assert(offsetof(struct nagi_mailbox, answered) == 64, "each direction has one cache line");

/*
 * How long a side polls before it sleeps. Most calls are answered sooner, and calls come in bursts, so most
 * cost no interrupt. A side whose polls keep failing stops, as when calls are slow or when both kernels run
 * on one processor of a virtual machine's host. Now and then it tries again, for long enough to wake the
 * other.
 */
static inline __u64 nagi_polling_ns(__u32 failures_in_a_row)
{
    if (failures_in_a_row < 4)
        return 100000;
    return failures_in_a_row % 32 == 0 ? 400000 : 0;
}

#endif
