/* SPDX-License-Identifier: GPL-2.0 */
/* What an LWK thread can ask of Linux, and the records that go with the questions and answers. */
#ifndef NAGI_ABI_REQUEST_H
#define NAGI_ABI_REQUEST_H

#include "ihk/abi/utility.h"

enum nagi_operation {
    /* Served by the shadow, in user space. */
    NAGI_FORWARD = 1,  /* The program's call. A signal may answer it with NAGI_NOT_STARTED. */
    NAGI_PERFORM,      /* A call of the LWK's own, which no signal puts off. */
    NAGI_TAKE_SIGNAL,  /* -> 1 and payload.signal, if the shadow has caught one. */
    NAGI_PUT_BACK,     /* payload.signal: Linux is to send it to the thread again. */
    NAGI_SET_ACTION,   /* (signal, the program's handler, its flags) */
    NAGI_DIE_OF,       /* payload.signal: dumps core. The first process of a namespace may survive. */
    NAGI_LOAD,         /* -> payload.image. Asked until the result is NAGI_LOAD_START. */
    NAGI_CLONE,        /* payload.clone -> the child's tid */
    NAGI_EXECUTE,      /* Arguments as for execveat. */
    NAGI_EXIT,         /* (status): the thread's last request. */
    NAGI_MAP,          /* Arguments as for mmap, and the shift of the file's pages as `number`. */
    NAGI_TRACE,        /* The call just made, and payload.trace. */
    NAGI_DUMP_CORE,    /* (start, end, PROT_ bits, flags) shows a range in the dump. */
    NAGI_SEGMENT_SIZE, /* (System V id) -> bytes */
    NAGI_FIND_PEER,  /* (pid) -> 1 unless it is a mere thread's; payload.peer, which only the driver fills in.
                      */
    NAGI_PID_OF,     /* (pidfd) -> pid */
    NAGI_SET_POLICY, /* (MPOL_ mode, nodes): for the memory that Linux takes for the thread. */
    NAGI_GET_WEIGHTS,    /* -> payload.weights */
    NAGI_INSTALL_FILTER, /* (flags, instructions, count): gives Linux its copy of a seccomp filter. */

    /* For a utility thread: see ihk/abi/utility.h. */
    NAGI_PREPARE_UTILITY, /* (whether it is the first of its address space) -> payload.utility */
    NAGI_RUN_ON_LINUX,    /* (signal mask, whether Linux may make its calls, rseq area, size, signature) ->
                             enum nagi_return, and payload.signal_mask */
    NAGI_RECALL,          /* (another's state, pid, tid, whether to interrupt a call): it runs no more of its
                             program on Linux until it has been back. */

    /* For a tracer. The driver prepares these, and Linux stops the shadow on its way to user space. */
    NAGI_SHOW_CALL,     /* (whether it has ended) */
    NAGI_SHOW_START,    /* Of a new program. The shadow gets (a descriptor) to execute, which has no other
                           effect. */
    NAGI_SHOW_FILTERED, /* A call for which a filter wants the tracer. It is not made: 0, or ENOSYS if none
                           listens. */
    NAGI_SHOW_FAULT,    /* payload.signal, which the shadow then catches, unless the tracer drops it. */

    /* Served inside the driver. */
    NAGI_RESOLVE = 64, /* (address, enum nagi_resolve_option, a frame for the list) -> payload.mirror */
    NAGI_WITHDRAW,     /* (start, end) and payload.frames -> the frames that are free to use. */
    NAGI_SHOW_WINDOW,  /* (start, end, PROT_ bits): put the window over the range. */
    NAGI_MEND_WINDOW,  /* (start, end) -> 1 if there was a hole, which is now window. */
    NAGI_SHORTAGE,    /* (whether only this process can help): find memory -> 1 if it is worth another try. */
    NAGI_HELP_PAGING, /* (the errno that stopped an eviction) -> 1 if it is worth another try. */
    NAGI_REPORT_BAD_PAGE, /* (physical address): on return, Linux and the LWK have retired it. */
    NAGI_ASK_ALLOWANCE,   /* (bytes wanted, if they fit): raise it, or kill a process and wait a little. */
    NAGI_LET_GO,       /* (start, end, a space's serial): the pages that are not pinned are no longer seen. */
    NAGI_FIND_MAPPING, /* (start, end) -> 1 and payload.segment: the first that Linux made for the program. */
    NAGI_SET_AFFINITY, /* (tid) and payload.cpus. ESRCH: the thread is not on this LWK. */
    NAGI_GET_AFFINITY, /* (tid) -> payload.cpus */
    NAGI_AWAIT_PAGE,   /* payload.user_fault -> 0 to try again, or EIO. */
    NAGI_POST_EVENT, /* (a bit for each watcher, UFFD_EVENT_, start, end, new start) -> 1 if any wants it. */
    NAGI_AWAIT_READERS, /* Of those events. */
    NAGI_SAMPLE,  /* (whether it fell due in the program, the address of the last fault). See nagi_meter. */
    NAGI_ATOMIC,  /* (address, enum nagi_atomic_step << 8 | size, operand's two words, expected value's two
                     words) ->  payload.word, as it was. A card has Linux's CPUs make its atomic operations on
                     their memory. */
    NAGI_EXPLAIN, /* (enum nagi_obstacle, address): tells the user why a card has refused something. */
};

enum nagi_atomic_step {
    NAGI_ATOMIC_ADD,
    NAGI_ATOMIC_AND,
    NAGI_ATOMIC_OR,
    NAGI_ATOMIC_XOR,
    NAGI_ATOMIC_EXCHANGE,
    NAGI_ATOMIC_COMPARE_EXCHANGE, /* The only one that may have 16 bytes. */
};

struct nagi_atomic_word {
    __u64 low, high;
};

/* What cannot work across PCIe. */
enum nagi_obstacle {
    NAGI_OBSTACLE_UNKNOWN_STORE,  /* An instruction that writes to Linux's memory, and that the LWK cannot
                                     make. */
    NAGI_OBSTACLE_SPLIT_ATOMIC,   /* An atomic operation there, on an address that is no multiple of its size.
                                   */
    NAGI_OBSTACLE_DEVICE_MEMORY,  /* A mapping of another device's memory. */
    NAGI_OBSTACLE_PRIORITY_FUTEX, /* A lock that inherits priority, in the card's memory. */
    NAGI_OBSTACLE_FUTEX_OPERATION, /* FUTEX_WAKE_OP with one word on each side. */
    NAGI_OBSTACLE_UTILITY_THREAD,
    NAGI_OBSTACLE_OWN_RING, /* An io_uring in memory that the program gives. */
    NAGI_OBSTACLES
};

/* A result: a signal came before the call had any effect. Run the handler, then call again. */
#define NAGI_NOT_STARTED (-512)

/* The same, but the call gives EINTR if a handler without SA_RESTART is to run. */
#define NAGI_INTERRUPTED (-514)

struct nagi_request {
    __u32 operation;
    __u32 number; /* Of the system call. */
    __u64 args[6];
};

struct nagi_signal {
    __u64 info[16];           /* A siginfo_t. */
    __u64 has_temporary_mask; /* It has interrupted a call such as ppoll. */
    __u64 temporary_mask;
};

/* The soft limits that the LWK enforces, in bytes. */
struct nagi_limits {
    __u64 address_space;
    __u64 data;
    __u64 stack;
    __u64 locked; /* All ones for a holder of CAP_IPC_LOCK. */
};

/*
 * Linux rounds a mapping up to its file's pages. If those are not of the size that the LWK expects, nothing
 * is mapped, and the answer is their shift, which no address can be.
 */
#define NAGI_MOST_PAGE_SHIFT 0xff

#define NAGI_REGION_UNIT_AT 23

enum nagi_region_flag {
    NAGI_REGION_MIRROR = 1 << 0, /* Linux's memory. Otherwise it is the LWK's, private and anonymous. */
    NAGI_REGION_SHARED = 1 << 1,
    NAGI_REGION_STACK = 1 << 2, /* The first thread's stack. */
    NAGI_REGION_HEAP = 1 << 3,
    NAGI_REGION_GROWS_DOWN = 1 << 4,
    NAGI_REGION_LOCKED = 1 << 5,
    NAGI_REGION_LOCK_ON_FAULT = 1 << 6,
    NAGI_REGION_NO_RESERVE = 1 << 7,
    NAGI_REGION_THREAD_STACK = 1 << 8,
    NAGI_REGION_HUGETLB = 1 << 9,
    NAGI_REGION_SMALL_PAGES = 1 << 10,
    NAGI_REGION_DONT_FORK = 1 << 11,
    NAGI_REGION_WIPE_ON_FORK = 1 << 12,
    NAGI_REGION_DONT_DUMP = 1 << 13,
    NAGI_REGION_SYSTEM_V = 1 << 14,
    NAGI_REGION_LARGE_PAGES = 1 << 16,
    NAGI_REGION_SEALED = 1 << 17,
    NAGI_REGION_SAVED = 1 << 18, /* It was there at the last NAGI_USE_WRITES. */
    NAGI_REGION_WATCH_MISSING = 1 << 19,
    NAGI_REGION_WATCH_WRITES = 1 << 20,
    NAGI_REGION_WATCH_FOLLOWS = 1 << 21, /* When it is moved. */
    NAGI_REGION_WATCHED = NAGI_REGION_WATCH_MISSING | NAGI_REGION_WATCH_WRITES | NAGI_REGION_WATCH_FOLLOWS,
    NAGI_REGION_VDSO = 1 << 22,                   /* A card's. */
    NAGI_REGION_UNIT = 63 << NAGI_REGION_UNIT_AT, /* With HUGETLB: the shift of its pages. */

    /* Only in the answer to an inquiry. */
    NAGI_REGION_INELIGIBLE = 1 << 29, /* For large pages. */
    NAGI_REGION_NAMED = 1 << 30,
};

/* What Linux rounds a region's addresses and lengths to. */
static inline __u64 nagi_region_unit(__u32 flags)
{
    return flags & NAGI_REGION_HUGETLB ? 1ULL << ((flags & NAGI_REGION_UNIT) >> NAGI_REGION_UNIT_AT)
                                       : NAGI_PAGE_SIZE;
}

/* What /proc/PID/clear_refs can clear. */
enum nagi_use { NAGI_USE_REFERENCES, NAGI_USE_WRITES };

/* Wherever PROT_ bits stand for a region's rights, its protection key lies above them. */
#define NAGI_KEY_SHIFT 27

/* A watcher is a userfaultfd. It has a number in its address space, which is never zero. */
#define NAGI_SPACE_WATCHERS 64
#define NAGI_NEEDS_WATCHER ENOLINK /* The errno of an access that must wait for one. */

struct nagi_user_fault {
    __u64 address;
    __u64 changes; /* The space's watch_changes, when the page was not ready. */
    __u32 watcher;
    __u32 flags;      /* UFFD_PAGEFAULT_FLAG_ bits. */
    __u32 is_in_call; /* Otherwise an instruction of the program's has faulted. */
};

struct nagi_watch {
    __u32 watcher;
    __u32 flags; /* Of NAGI_REGION_WATCHED. None ends the watch. */
};

struct nagi_segment {
    __u64 start;
    __u64 end;
    __u32 rights; /* PROT_ bits. */
    __u32 flags;  /* enum nagi_region_flag */
};

enum nagi_load_step { NAGI_LOAD_SEGMENTS, NAGI_LOAD_START, NAGI_LOAD_COPY };

#define NAGI_IMAGE_SEGMENTS 32
#define NAGI_MAX_COPIES 256

/* One copy of the program. Only with PVAS are there several, each a process of its own. */
struct nagi_copy {
    __u64 entry;
    __u64 stack_pointer;
    __u64 heap_start;
    __u64 pid_address; /* Where its pid goes, unless it is the first. */
    __u32 index;
    __u32 count;
};

/*
 * NAGI_LOAD_SEGMENTS gives all but the copy. NAGI_LOAD_COPY starts a copy in a new process, and
 * NAGI_LOAD_START the first in this one.
 */
struct nagi_image {
    __u64 mapping_top; /* New mappings go below it. */
    __u64 count;
    struct nagi_segment segments[NAGI_IMAGE_SEGMENTS];
    struct nagi_copy copy;
    __u32 small_pages_only; /* After PR_SET_THP_DISABLE. */
    __u32 denies_new_code;  /* After PR_SET_MDWE. */
    __u64 default_restorer; /* Where a handler returns to without SA_RESTORER, if the CPU allows that. */
    __u64 signal_mask;
    __u64 ignored_signals; /* The driver fills this in. */
};

struct nagi_policy {
    __u32 mode;  /* MPOL_ */
    __u32 flags; /* MPOL_F_ */
    __u64 nodes;
};

enum nagi_job_flag {
    NAGI_JOB_TRACE = 1 << 0,
    NAGI_JOB_NO_YIELD = 1 << 1,
    NAGI_JOB_FAR_MEMORY = 1 << 2,
    NAGI_JOB_ONE_TABLE = 1 << 3, /* With far memory: the cores share a page table, as they do without. */
    NAGI_JOB_PARALLEL_IO = 1 << 4,
    NAGI_JOB_PLACES_PAGES = 1 << 5, /* It has a policy, or cores on several nodes. The driver sets this. */
    NAGI_JOB_LAST_CORE_SERVES = 1 << 6, /* Utility threads come back to no other. */
    NAGI_JOB_ON_CARD = 1 << 7,          /* The driver sets this. */
};

/* What a thread keeps through exec, and what mcexec chooses for the first. The LWK checks it all. */
struct nagi_thread_settings {
    struct nagi_cpu_mask affinity;
    struct nagi_policy policy;
    __u64 heap_step;
    __u64 flags; /* enum nagi_job_flag */
};

struct nagi_inherited {
    struct nagi_thread_settings settings;
    __u64 filter; /* A handle of its seccomp filters, or 0. It never comes from a user. */
};

struct nagi_birth {
    struct nagi_inherited inherited;
    struct nagi_cpu_mask cores; /* The job's. */
    __u64 window_end;
    __u32 job; /* The index of the job's first core, whose record holds the job's memory counters. */
};

/* A thread that the LWK has made, and that waits for its shadow. */
struct nagi_newborn {
    __u64 mailbox; /* Physical. */
};

#define NAGI_WINDOW_PARTS 8

/* What a forked child's window must cover. */
struct nagi_window_plan {
    __u32 has_read_only; /* NAGI_LIST_READ_ONLY has something to say. */
    __u32 count;
    struct {
        __u64 start, end;
    } parts[NAGI_WINDOW_PARTS];
};

struct nagi_clone {
    struct nagi_newborn child; /* The driver zeroes it as it takes charge. The proxy gets the slot. */
    __u64 arguments[11];       /* A struct clone_args, for the proxy to apply to itself. */
    __u64 is_clone3;
    struct nagi_window_plan window;
};

#define NAGI_FRAME_BATCH 120
#define NAGI_FRAME_LARGE 1ULL

/* Physical addresses of frames that Linux has seen. NAGI_FRAME_LARGE marks one of 2 MiB. */
struct nagi_frames {
    __u64 count;
    __u64 frames[NAGI_FRAME_BATCH];
};

/* The frames that Linux has seen in a range. Those that come back in it are no longer seen. */
struct nagi_seen_frames {
    __u64 start;
    __u64 end;
    struct nagi_frames batch;
};

/*
 * An eviction stops with ENOSPC if far memory must grow, and with EBUSY if Linux has seen the pages that
 * should go. After so many requests for help that bring none, a page is backed from the reserve.
 */
#define NAGI_PAGING_REFUSALS 2

enum nagi_resolve_option {
    NAGI_RESOLVE_FOR_WRITE = 1 << 0,
    NAGI_RESOLVE_AHEAD = 1 << 1, /* Linux may allocate shared memory before it is touched. */
    NAGI_RESOLVE_NEAR = 1 << 2,  /* A card wants the pages of a private mapping in its own memory. */
};

/* The list has a word for each page: its physical address with these two flags, or zero. */
#define NAGI_MIRROR_PRESENT 1ULL
#define NAGI_MIRROR_WRITABLE 2ULL

/* The pages lie in one aligned block of so many. */
#define NAGI_MIRROR_PAGES (NAGI_LARGE_PAGE_SIZE / NAGI_PAGE_SIZE)

struct nagi_mirror_pages {
    __u64 revocations; /* The pages hold only if the LWK has served this many NAGI_REVOKE, no more. */
    __u64 start;
    __u32 count;
    __u32 executable;
    __u64 cache_mode; /* Bits for a page table entry. */
};

struct nagi_trace {
    __s64 result;
    __u32 forwarded;
    __u32 returned; /* Zero for a call that is about to end the thread, or may. */
};

struct nagi_peer {
    __u64 space_serial;
};

/* What a proxy can learn about a process of the LWK, to show in /proc. */
enum nagi_inquiry {
    NAGI_INQUIRE_PROCESS,  /* -> payload.process */
    NAGI_INQUIRE_REGIONS,  /* (address): the next regions that end above it -> payload.regions */
    NAGI_INQUIRE_RESIDENT, /* (start of a region) -> payload.resident */
    NAGI_INQUIRE_THREAD,   /* (tid) -> payload.thread */
    NAGI_INQUIRE_MACHINE,  /* -> payload.machine */
    NAGI_INQUIRE_CORE,     /* (Linux's CPU number) -> payload.core */
    NAGI_INQUIRE_NAME,     /* (start of a region) -> payload.name */
    NAGI_INQUIRE_PAGES,    /* (address) -> payload.pages, from there on */
};

/* Sizes are bytes. `resident` counts LWK memory; Linux knows the mirrored pages. */
struct nagi_process_facts {
    __u64 mapped, peak_mapped, locked, resident, peak_resident;
    __u64 data, stack, page_tables, far;
    __u64 stand_ins;  /* The signals that only its proxy catches. The driver fills this in. */
    __u64 window_end; /* Above it lie the proxy's own mappings, and the vDSO. */
    struct nagi_cpu_mask job_cores;
};

#define NAGI_REGION_BATCH 40

struct nagi_regions {
    __u64 count;
    struct nagi_segment regions[NAGI_REGION_BATCH];
};

/* In bytes, for a region of LWK memory. */
struct nagi_resident_facts {
    __u64 total, large, shared, referenced, far;
    struct nagi_policy policy; /* The one in force there. */
    __u64 by_node[NAGI_MAX_NODES];
};

#define NAGI_NAME_SIZE 80

struct nagi_name {
    char text[NAGI_NAME_SIZE];
};

enum nagi_page_fact {
    NAGI_PAGE_IS_LINUXS = 1 << 0,
    NAGI_PAGE_PRESENT = 1 << 1,
    NAGI_PAGE_FAR = 1 << 2,
    NAGI_PAGE_EXCLUSIVE = 1 << 3,
    NAGI_PAGE_CHANGED = 1 << 4, /* It may have, since NAGI_USE_WRITES. */
    NAGI_PAGE_GUARDED = 1 << 5,
};

struct nagi_page_facts {
    __u8 pages[512];
};

struct nagi_thread_facts {
    struct nagi_cpu_mask affinity;
    __u32 cpu;
    __u32 running;      /* Or ready to. */
    __u64 signals_sent; /* By its siblings, and not yet known to Linux. */
};

struct nagi_machine_facts {
    __u32 total_pages[NAGI_MAX_NODES]; /* Small ones. */
    __u32 free_pages[NAGI_MAX_NODES];
    struct nagi_cpu_mask cores;
};

struct nagi_core_facts {
    __u64 busy_ns, idle_ns, interrupts, switches;
};

union nagi_payload {
    struct nagi_signal signal;
    struct nagi_image image;
    struct nagi_inherited inherited;
    struct nagi_cpu_mask cpus;
    struct nagi_user_fault user_fault;
    struct nagi_watch watch;
    struct nagi_birth birth;
    struct nagi_newborn newborn;
    struct nagi_clone clone;
    struct nagi_frames frames;
    struct nagi_seen_frames seen;
    struct nagi_mirror_pages mirror;
    struct nagi_trace trace;
    struct nagi_peer peer;
    struct nagi_process_facts process;
    struct nagi_regions regions;
    struct nagi_resident_facts resident;
    struct nagi_thread_facts thread;
    struct nagi_machine_facts machine;
    struct nagi_core_facts core;
    struct nagi_name name;
    struct nagi_page_facts pages;
    struct nagi_segment segment;
    struct nagi_utility_places utility;
    struct nagi_futex_wake wake;
    struct nagi_atomic_word word;
    __u64 signal_mask;
    __u8 weights[NAGI_MAX_NODES]; /* For MPOL_WEIGHTED_INTERLEAVE. */
    __u64 bytes;
};

static_assert(sizeof(union nagi_payload) <= 1024, "a mailbox shares a page with its thread");

/* The bytes of payload that go with a request, and with its answer. */
static inline size_t nagi_request_size(__u32 operation)
{
    switch (operation) {
    case NAGI_PUT_BACK:
    case NAGI_DIE_OF:
    case NAGI_SHOW_FAULT:
        return sizeof(struct nagi_signal);
    case NAGI_CLONE:
        return sizeof(struct nagi_clone);
    case NAGI_SET_AFFINITY:
        return sizeof(struct nagi_cpu_mask);
    case NAGI_AWAIT_PAGE:
        return sizeof(struct nagi_user_fault);
    case NAGI_TRACE:
        return sizeof(struct nagi_trace);
    case NAGI_WITHDRAW:
        return sizeof(struct nagi_frames);
    default:
        return 0;
    }
}

static inline size_t nagi_answer_size(__u32 operation)
{
    switch (operation) {
    case NAGI_TAKE_SIGNAL:
        return sizeof(struct nagi_signal);
    case NAGI_LOAD:
        return sizeof(struct nagi_image);
    case NAGI_GET_AFFINITY:
        return sizeof(struct nagi_cpu_mask);
    case NAGI_PREPARE_UTILITY:
        return sizeof(struct nagi_utility_places);
    case NAGI_RUN_ON_LINUX:
        return sizeof(__u64);
    case NAGI_GET_WEIGHTS:
        return NAGI_MAX_NODES;
    case NAGI_ATOMIC:
        return sizeof(struct nagi_atomic_word);
    case NAGI_FIND_MAPPING:
        return sizeof(struct nagi_segment);
    case NAGI_RESOLVE:
        return sizeof(struct nagi_mirror_pages);
    case NAGI_WITHDRAW:
        return sizeof(struct nagi_frames);
    default:
        return 0;
    }
}

#endif
