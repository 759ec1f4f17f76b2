/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What the driver hands to the LWK at boot. All of it lies in the partition's memory, and stays shared.
 *
 * The driver starts the cores one at a time, core 0 first, at the image's entry: with paging on, interrupts
 * off and no stack, with the boot record's physical address as the first argument and the core's index as
 * the second. machine_facts.h has the rest for each architecture. The first page table maps the image at
 * NAGI_IMAGE_BASE and every chunk at NAGI_DIRECT_MAP plus its address. Once a core sets `started`, it no
 * longer needs that table. The last core sets the state to NAGI_LWK_RUNNING first.
 */
#ifndef NAGI_ABI_BOOT_H
#define NAGI_ABI_BOOT_H

#include "arch/this/machine_facts.h"
#include "ihk/abi/channel.h"
#include "ihk/abi/clock.h"
#include "ihk/abi/counters.h"
#include "ihk/abi/errors.h"

#define NAGI_IMAGE_MAGIC 0x4b574c2d4947414eULL /* "NAGI-LWK" */
#define NAGI_CHUNK_ALIGN 0x200000ULL           /* Also the most that an image may take. */
#define NAGI_KARGS_SIZE 256
#define NAGI_LOG_SIZE 0x20000U

/* The image is an ELF file. Its loadable segments, laid out from NAGI_IMAGE_BASE, start with this. */
struct nagi_image_header {
    __u64 magic;
    __u64 build_id;
    __u64 entry;
    __u64 memory_size; /* With the part that the driver must fill with zeros. */
    __u64 page_size;
};

/* Start and size are multiples of NAGI_CHUNK_ALIGN. */
struct nagi_chunk {
    __u64 start;
    __u64 size;
    __u64 used; /* Whole pages at the start, which the driver took for the image and these records. */
    __u32 node;
};

struct nagi_log {
    __u64 written;      /* Bytes since boot. Byte N is at text[N % NAGI_LOG_SIZE]. */
    __u64 private_from; /* All ones until a panic. What follows has addresses, and is for root. */
    char text[NAGI_LOG_SIZE];
};

/* CLOCK_MONOTONIC = base_ns + ((cycle counter - base_cycles) * scale >> 32). The driver updates it. */
struct nagi_clock {
    __u32 version; /* Odd while it changes. */
    __u64 base_cycles;
    __u64 base_ns;
    __u64 scale;
    __s64 realtime_offset;
    __s64 boottime_offset;
    __s64 tai_offset;
    __s64 tick_offset; /* Of the clock by which times() counts. */
};

/* From Linux's generator. The LWK stirs it into its own whenever the version is new. */
struct nagi_seed {
    __u64 version; /* Zero until Linux has one to give. */
    __u32 words[8];
};

/* The driver zeroes it and fills in what precedes `started`. */
struct nagi_core_record {
    __u32 cpu; /* Linux's number. */
    __u32 node;
    __u64 hardware_id; /* Its address for interrupts. */
    struct nagi_core_traits machine;
    __u64 doorbell;   /* The route to Linux, or on a card what to write to the doorbell register. */
    __u64 bell;       /* Physical address of the struct nagi_bell that goes with it. */
    __u64 reflection; /* That of the channel's reflection. Unless the core is a card's, it is the channel
                         itself. */

    /* A core hangs if it stays in the kernel while `progress` and the counters stand still. */
    __u32 started NAGI_OWN_LINE;
    __u32 in_kernel; /* Zero while it runs a program or is halted. */
    __u64 progress;
    __u32 cached_pages, stocked_pages; /* Free, on its own node, but not counted in `free_pages`. */
    __u32 idle;
    __u32 frequency_khz; /* While it was awake, between its last two looks. Zero if it cannot tell. */
    struct nagi_core_counters counters;

    /* After a panic, or an alarm that finds the state no longer running. As in an ELF NT_PRSTATUS. */
    __u64 crash_registers[NAGI_CRASH_REGISTERS];

    struct nagi_channel channel;
    struct nagi_call_counters calls;
    struct nagi_job_memory job_memory;
    struct nagi_error_log errors;
};

enum nagi_lwk_state { NAGI_LWK_BOOTING, NAGI_LWK_RUNNING, NAGI_LWK_PANICKED, NAGI_LWK_HUNG };

struct nagi_node_memory {
    __u64 total_pages; /* What the allocator got, after the LWK's own needs at boot. */
    __u64 free_pages;
} NAGI_OWN_LINE;

/* How a card reaches the host. All zeros for a partition of the host itself. */
struct nagi_crossing {
    __u64 linux_start, linux_size; /* The aperture on Linux's memory, above all of the card's. Whole GiB. */
    __u64 doorbell_register;       /* 32 bits wide. */
};

/* The driver zeroes it and fills in what precedes `state`. Addresses are physical, as the LWK's cores see
 * them. */
struct nagi_boot {
    __u64 image;
    __u64 log;
    __u64 chunks; /* An array, in rising order. */
    __u32 chunk_count;
    __u32 core_count;
    __u64 cores[NAGI_MAX_CPUS]; /* Records, in the order of assignment. */
    __u64 cycles_khz;
    struct nagi_machine_traits machine;
    __u32 linux_nodes; /* How many have memory. */
    char kargs[NAGI_KARGS_SIZE];
    struct nagi_crossing crossing;

    /* The driver sets NAGI_LWK_HUNG, then alarms the cores. Each logs where it was, and halts. */
    __u32 state NAGI_OWN_LINE;
    __u64 page_table; /* The LWK's own, for reading a dump. */
    struct nagi_clock clock NAGI_OWN_LINE;
    struct nagi_seed seed NAGI_OWN_LINE;
    struct nagi_node_memory memory[NAGI_MAX_NODES];
    struct nagi_clock_page card_clock; /* On a card, `clock` has only its tick_offset. */
};

#endif
