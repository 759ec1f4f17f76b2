/* SPDX-License-Identifier: GPL-2.0 */
/* What mcexec and the proxy can ask of the driver. Any user who can open /dev/mcosN may. */
#ifndef NAGI_ABI_JOB_H
#define NAGI_ABI_JOB_H

#include <linux/ioctl.h>

#include "ihk/abi/counters.h"
#include "ihk/abi/request.h"

#define NAGI_JOB_IOCTL_TYPE 'j'

/*
 * On /dev/mcosN: claims cores for a job. Returns a ticket: a descriptor that one process can bind.
 * EPROTO: another build. ENXIO: not booted. ERANGE: too few cores. EBUSY: taken.
 * EUSERS: another user has the instance. EAGAIN: it is frozen.
 */
struct nagi_job_request {
    __u64 build_id;
    __u32 shares;     /* Split the cores into so many. 0 takes all that are free. */
    __s32 share;      /* The one to prefer, or -1. */
    __u32 first_core; /* Without shares: leave out so many cores. */
    __s32 proxy_fd;   /* The proxy's executable, which the job keeps for exec. */
    __u64 far_bytes;  /* The most of Linux's memory that it may page to. */
    struct nagi_thread_settings settings;
    __u32 core_count;           /* Out, also on failure. */
    __s32 holder;               /* Out, with EBUSY or EUSERS: the pid of a job in the way, or 0. */
    struct nagi_cpu_mask cores; /* Out. */
    __u64 memory_nodes;         /* Out: the nodes on which the LWK has memory. */
    __u64 core_nodes;           /* Out: the nodes of `cores`. */
    __u64 device;               /* Out: 0, or the card whose numbers those three have. */
};
#define NAGI_MAX_FAR_BYTES (1ULL << 41)
#define NAGI_OPEN_JOB _IOWR(NAGI_JOB_IOCTL_TYPE, 1, struct nagi_job_request)

/* On a ticket: gives the caller's address space its counterpart in the LWK, with one thread. */
struct nagi_bind_request {
    __u64 build_id;
    __s32 program_fd;
    __u32 slot;           /* Out: the thread's. */
    __u64 first_exchange; /* That of its first thread, and of a forked child's. */
    __u64 window_end;     /* Out. */
    __u64 gate;           /* Out. */
    __u64 flags;          /* Out: enum nagi_job_flag. */
    __u64 node;           /* Out: of the thread's first core. */
    __u64 device;         /* Out: 0, or the card. */
};
#define NAGI_BIND _IOWR(NAGI_JOB_IOCTL_TYPE, 2, struct nagi_bind_request)

/* On a ticket: returns a descriptor that polls readable when the job has ended, and takes the next. */
#define NAGI_WATCH_JOB _IO(NAGI_JOB_IOCTL_TYPE, 3)

/* On a ticket: ends the threads of processes that have left the address space while others stay in it. */
#define NAGI_SWEEP _IO(NAGI_JOB_IOCTL_TYPE, 5)

/*
 * On a ticket: the caller's next exec makes all of Linux's checks, and then fails. ECANCELED: it would have
 * run. EREMOTE: the same, but with other rights, which only a real exec can give.
 */
#define NAGI_TRY_EXEC _IO(NAGI_JOB_IOCTL_TYPE, 6)

/* On a job's first ticket, once and before it is bound: returns a descriptor as in ihk/abi/waits.h. */
#define NAGI_WATCH_WAITS _IO(NAGI_JOB_IOCTL_TYPE, 16)

/* Marks a signal's handler as one that the program does not have. With a full mask it has no effect. */
#define NAGI_STAND_IN SA_NODEFER

/* What the job has used so far. */
struct nagi_job_usage {
    __u32 ended;
    __s32 wait_status; /* Of its first process, once ended. -1 if that left the LWK or is not known. */
    __u64 cpu_ns;
    struct nagi_core_counters counters;
    struct nagi_call_counters calls;
    struct nagi_job_memory memory;
};
#define NAGI_READ_USAGE _IOR(NAGI_JOB_IOCTL_TYPE, 4, struct nagi_job_usage)

/*
 * A proxy keeps no descriptor, for the program would see it and could close it. It enters the driver
 * with msync(gate + N). The driver then acts on the exchange at window_end + N, or on the first if N is zero.
 */
#define NAGI_GATE_SIZE (NAGI_MAX_THREADS * NAGI_SHADOW_BLOCK_SIZE)

/* What the proxy has for each thread: a guard page, a stack, and a page that starts with the exchange. */
#define NAGI_SHADOW_BLOCK_SIZE (NAGI_PAGE_SIZE == 0x1000 ? 0x20000ULL : 0x40000ULL)

enum nagi_gate_operation {
    NAGI_GATE_SERVE,        /* Answers with `result`, and waits for the next request. */
    NAGI_GATE_ATTACH,       /* Becomes the shadow of `slot`, and waits for its first request. */
    NAGI_GATE_PREPARE_FORK, /* -> value: the gate of the child that the pending NAGI_CLONE made. */
    NAGI_GATE_ADOPT,        /* Through that gate, in the child: binds its address space. */
    NAGI_GATE_PREPARE_EXEC, /* (the program's descriptor) -> value: a ticket; result: the proxy's executable.
                             */
    NAGI_GATE_INQUIRE,      /* (pid or 0, enum nagi_inquiry, argument) -> payload */
    NAGI_GATE_FORGET_USE,   /* (pid or 0, enum nagi_use) */
    NAGI_GATE_SETTLE,       /* Adds the process's LWK time and memory to Linux's books. */
    NAGI_GATE_FORGET_IO,    /* Takes the reads and writes for this request off Linux's books. */
    NAGI_GATE_CLOSE,  /* value: a descriptor, to be closed without releasing the process's locks on its file.
                       */
    NAGI_GATE_REOPEN, /* value: a descriptor of a program, if only a path -> one that can be read. */
    NAGI_GATE_WATCH,  /* (a userfaultfd, its flags) -> the descriptor of one that watches LWK memory too. */
    NAGI_GATE_NAME_PEER,    /* value: a descriptor of /proc/PID/mem, which proves the right to it. */
    NAGI_GATE_PREPARE_DUMP, /* (start, end, PROT_ bits), value: region flags. Shows it in a core dump. */
    NAGI_GATE_COPY,         /* (to, from, size), either of which may be bad. */
    NAGI_GATE_COPY_STRING,  /* The same, up to a zero. Returns the length, or the size if there is none. */
    NAGI_GATE_READ,         /* (descriptor, iovec array, count), value: offset. Returns the bytes moved, */
    NAGI_GATE_WRITE,        /* by helpers on the buffers' nodes, or 0 if the call is not one to split. */
    NAGI_GATE_WAKE,         /* payload.wake -> how many of the LWK's waiters it has woken. */
};

#define NAGI_AT_POSITION (~0ULL) /* As an offset: the file's own, as for preadv2. */
#define NAGI_SMALLEST_SPLIT (4U << 20)

struct nagi_exchange_head {
    __u32 operation;
    __u32 slot;
    __u32 signal_caught; /* The shadow's handler holds a signal for the thread. */
    __u32 is_leaving;    /* The thread has ended. Linux clears this when the shadow has too. */
    __s64 result;
    __u64 value;
    __u64 args[3];
};

struct nagi_exchange {
    struct nagi_exchange_head head;
    struct nagi_request request;
    union nagi_payload payload;
};

#endif
