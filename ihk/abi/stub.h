/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The emulated card: what its boot stub, its driver and the bridge (test/vm.d/bridge.py) agree on.
 *
 * Each machine has an ivshmem device, whose aperture shows the other's memory. The card's first CPU is the
 * warden, which runs the stub for ever. The others are the cores. The driver writes to the card's memory and
 * rings, and the warden replies in Linux's. It writes there at no other time.
 */
#ifndef NAGI_ABI_STUB_H
#define NAGI_ABI_STUB_H

#include "ihk/abi/boot.h"

#define NAGI_BOARD_ADDRESS 0x1f0000 /* Of the struct nagi_board. */
#define NAGI_STUB_ADDRESS 0x1f1000  /* Of the struct nagi_stub. A reset clears it. */

#define NAGI_BOARD_MAGIC 0x4452422d4947414eULL /* "NAGI-BRD" */
#define NAGI_STUB_MAGIC 0x4254532d4947414eULL  /* "NAGI-STB" */

#define NAGI_STUB_MAX_CORES 64
#define NAGI_STUB_PATIENCE_S 10 /* After so long without a beat, the warden stops the cores. */

#define NAGI_IVSHMEM_VENDOR 0x1af4
#define NAGI_IVSHMEM_DEVICE 0x1110
#define NAGI_IVSHMEM_DOORBELL 12 /* Among the registers. */

enum nagi_ivshmem_bar { NAGI_IVSHMEM_REGISTERS, NAGI_IVSHMEM_VECTORS, NAGI_IVSHMEM_APERTURE };

/* What to write to the doorbell register: a peer, and one of its vectors. */
#define NAGI_RING_LINUX(core) (0U << 16 | (core))
#define NAGI_RING_CORE(core) (1U << 16 | (core))
#define NAGI_RING_WARDEN(core_count) NAGI_RING_CORE(core_count)
#define NAGI_RING_RESET (2U << 16)

/* The bridge writes it before the card first starts, and at each reset. */
struct nagi_board {
    __u64 magic;
    __u64 linux_low,
        linux_high;  /* Bytes of Linux's memory from 0 and from 4 GiB. They adjoin in the aperture. */
    __u64 was_reset; /* The driver clears it. 1 once nothing that ran before runs any more. */
};

struct nagi_stub_facts {
    __u64 magic; /* Written last. */
    __u64 build_id;
    __u64 start, end; /* The memory that neither the stub nor the firmware uses. */
    struct nagi_crossing crossing;
    struct nagi_machine_traits machine; /* All that the processor has. */
    __u32 cycles_khz;
    __u32 core_count;
    __u32 first_hardware_id; /* The others follow. */
    char processor[48];
};

enum nagi_stub_command {
    NAGI_STUB_STOP,  /* All cores. */
    NAGI_STUB_START, /* The one that `core` names. */
    NAGI_STUB_ALARM, /* Those that have been started. */
};

/* The driver asks by changing a counter, and the warden replies with the same value. */
struct nagi_stub {
    struct nagi_stub_facts facts;

    __u64 reply NAGI_OWN_LINE; /* Where the card finds the struct nagi_stub_reply. */
    __u32 beat;                /* It gets a reply only while cores run. */
    __u32 reading;             /* Of the cycle counter. */
    __u32 reads_on;            /* Another reading follows at once, and without a ring. */
    __u32 order;               /* Its reply follows those to all that was asked before it. */
    __u32 command;
    __u32 core, index;
    __u64 boot;
};

struct nagi_stub_reply {
    __u32 beat, reading, order;
    __u64 cycles;
};

#endif
