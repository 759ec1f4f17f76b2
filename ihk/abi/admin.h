/* SPDX-License-Identifier: GPL-2.0 */
/* What libihk can ask of the driver about partitions, on /dev/mcdN or /dev/mcosN. */
#ifndef NAGI_ABI_ADMIN_H
#define NAGI_ABI_ADMIN_H

#include <linux/ioctl.h>

#include "ihk/abi/boot.h"

#define NAGI_ADMIN_IOCTL_TYPE 'a'
#define NAGI_MAX_INSTANCES 64
#define NAGI_POOL (-1)         /* The owner of what is reserved and not assigned. */
#define NAGI_ANY_INSTANCE (-1) /* For NAGI_CREATE: the lowest free index. */
#define NAGI_ALL_MEMORY (~0ULL)

/* A sentence for people about a request that failed. It may be empty. */
struct nagi_refusal {
    char text[200];
};

/* A request is carried out whole or not at all. EPROTO: another build. EPERM: needs CAP_SYS_ADMIN. */
struct nagi_admin_request {
    __u64 build_id;
    __u64 data; /* Address of the input, or of room for the output. */
    __u64 size; /* Of that, in bytes. Out: the size of the whole output, which may not have fitted. */
    __s64 argument;
    __s64 instance; /* Ignored on /dev/mcosN. */
    struct nagi_refusal why;
};

enum nagi_admin_operation {
    /* For anyone. */
    NAGI_LIST_INSTANCES,  /* -> __u32[] */
    NAGI_LIST_CPUS,       /* (owner) -> struct nagi_cpu_status[], in the order of assignment */
    NAGI_LIST_CHUNKS,     /* (owner) -> struct nagi_chunk_status[] */
    NAGI_LIST_JOBS,       /* -> struct nagi_job_status[] */
    NAGI_GET_STATUS,      /* -> struct nagi_instance_status */
    NAGI_GET_PROGRESS,    /* -> struct nagi_progress */
    NAGI_ASK_ABOUT_TASK,  /* struct nagi_task_question, in and out. ESRCH: it is on no LWK. */
    NAGI_DESCRIBE_DEVICE, /* (owner) -> struct nagi_device_status: the one that was opened, or an instance's
                           */

    /* For whoever can open the instance. */
    NAGI_READ_LOG,  /* -> char[] */
    NAGI_GET_USAGE, /* -> struct nagi_instance_usage */

    /* For the administrator. */
    NAGI_RESERVE_CPUS,    /* __u32[], (the options of Linux that machine_facts.h names) */
    NAGI_RELEASE_CPUS,    /* __u32[] */
    NAGI_RESERVE_MEMORY,  /* struct nagi_amounts, (the percentage of what is spare that "all" takes) */
    NAGI_RELEASE_MEMORY,  /* struct nagi_amounts */
    NAGI_CREATE,          /* (index): returns the index */
    NAGI_DESTROY,         /* EBUSY while it is open or runs a job. */
    NAGI_ASSIGN_CPUS,     /* __u32[] */
    NAGI_UNASSIGN_CPUS,   /* __u32[] */
    NAGI_ASSIGN_MEMORY,   /* struct nagi_amounts */
    NAGI_UNASSIGN_MEMORY, /* struct nagi_amounts */
    NAGI_SET_ROUTES,      /* struct nagi_route[] */
    NAGI_SET_IMAGE,       /* The image, as it lies in memory. */
    NAGI_SET_KARGS,       /* char[], with no zero byte */
    NAGI_BOOT,            /* (seconds after which a core counts as hung, or 0 for the default) */
    NAGI_SHUT_DOWN,       /* Kills the jobs. The CPUs and the memory go back to the pool. */
    NAGI_FREEZE,          /* The threads stop soon after. EBUSY: it has been asked for already. */
    NAGI_THAW,
    NAGI_CLEAR_LOG,
    NAGI_WATCH_STATUS,    /* (an eventfd to signal after a panic or a hang) */
    NAGI_CAUSE_PANIC,     /* (CPU) */
    NAGI_CAUSE_HANG,      /* (CPU) */
    NAGI_GET_LAYOUT,      /* -> __u64, the address of the boot record; then struct nagi_chunk[] */
    NAGI_READ_MEMORY,     /* (block) -> NAGI_CHUNK_ALIGN bytes. Blocks are counted through the chunks. */
    NAGI_SET_COUNTERS,    /* struct nagi_counter_wish[], in place of those that the instance has */
    NAGI_ENABLE_COUNTERS, /* (whether they are to count) */
    NAGI_READ_COUNTERS,   /* -> __u64[], summed over the threads since they were set */

    NAGI_ADMIN_OPERATIONS
};

#define NAGI_ADMIN_IOCTL(operation) _IOWR(NAGI_ADMIN_IOCTL_TYPE, operation, struct nagi_admin_request)

#define NAGI_MAX_DEVICES 16

/*
 * Device 0 is the host, and the others are cards. Each has a pool of its own, and an instance draws on that
 * of the device through which it was created. A card numbers its CPUs from 0, and has one node.
 */
struct nagi_device_status {
    __u32 index;
    __u32 cpu_count;                      /* This and the rest are a card's. */
    __u64 bytes;                          /* What an instance can get. */
    __u64 bytes_for_copies, copied_bytes; /* For pages of files, and how much of that is in use. */
    __u64 cycles_khz;
    __s32 linux_node; /* The nearest, or -1. */
    char bus_address[16];
    char processor[49];
};

/* By node: a multiple of NAGI_CHUNK_ALIGN, or NAGI_ALL_MEMORY. */
struct nagi_amounts {
    __u64 bytes[NAGI_MAX_NODES];
};

/* Of the reservation of memory that is under way. Both are zero if none is. */
struct nagi_progress {
    __u64 taken;
    __u64 wanted;
};

/* How many cores one of Linux's CPUs serves by default. docs/performance.md has the reckoning. */
#define NAGI_CORES_PER_LINUX_CPU 32U

/* `linux_cpu` takes the doorbell of `cpu`. */
struct nagi_route {
    __u32 cpu;
    __u32 linux_cpu;
};

struct nagi_cpu_status {
    struct nagi_route route;
    __u32 node;
    __u32 idle;
    __u64 frequency_khz;
    struct nagi_core_counters counters;
};

#define NAGI_INSTANCE_COUNTERS 8

/* As in a struct perf_event_attr. */
struct nagi_counter_wish {
    __u64 config;
    __u32 type;
    __u8 is_disabled, is_pinned, excludes_program, excludes_kernel;
};

struct nagi_chunk_status {
    __u64 size;
    __u64 node;
};

struct nagi_job_status {
    __s32 pid; /* 0 if it lies outside the caller's namespace. */
    __u32 uid;
    __u32 processes;
    __u32 threads;
    __u64 resident;
    char command[16];
    struct nagi_cpu_mask cores;
};

/*
 * Only for the process, its regions, what is resident in one, a thread, and the machine's total memory.
 * The second and third need the proof to be `maps`. Without that, the first lacks `window_end`.
 */
struct nagi_task_question {
    __s32 proof;   /* A descriptor of the task's `stat`, `status` or `maps` in /proc. */
    __u32 inquiry; /* enum nagi_inquiry */
    __u64 argument;
    union nagi_payload answer;
};

/* What the programs have now, in bytes, and what they have used since the boot. */
struct nagi_instance_usage {
    __u64 resident[NAGI_PAGE_SIZES];
    __u64 mirrored;
    __u64 peak_resident;
    __u64 kernel, peak_kernel; /* Page tables, regions and tables of futexes. */
    __u64 threads, most_threads;
    struct nagi_amounts by_node;
    __u64 cpu_ns[NAGI_MAX_CPUS]; /* By Linux's number. */
};

/* The values are those of enum ihklib_os_status. */
enum nagi_status {
    NAGI_STATUS_INACTIVE,
    NAGI_STATUS_BOOTING,
    NAGI_STATUS_RUNNING,
    NAGI_STATUS_SHUTDOWN,
    NAGI_STATUS_PANIC,
    NAGI_STATUS_HUNG,
    NAGI_STATUS_FREEZING,
    NAGI_STATUS_FROZEN,
};

struct nagi_instance_status {
    __u64 status;
    struct nagi_amounts total; /* What the LWK's allocator has. Zero unless it has booted. */
    struct nagi_amounts free;
};

#endif
