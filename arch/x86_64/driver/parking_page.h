/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each reserved core has a page below 4 GiB, with the code of parking_page.S and all that it uses.
 * A core comes there after each reset, and either waits or goes on to the LWK. It needs nothing
 * else, so it outlives the partition's memory, the module, and a crash of Linux.
 */
#ifndef NAGI_X86_PARKING_PAGE_H
#define NAGI_X86_PARKING_PAGE_H

#define PARKING_CODE32 0x08
#define PARKING_CODE64 0x10
#define PARKING_DATA 0x18

#define PARKING_HALT 0
#define PARKING_SLEEP 1
#define PARKING_BOOT 2

#define PARKING_ERRAND 0x300
#define PARKING_SLEEP_HINT 0x304
#define PARKING_BANKS 0x308
#define PARKING_FIRST_BANK 0x30c
#define PARKING_BANK_STRIDE 0x310
#define PARKING_ACTION_BIT 0x314
#define PARKING_PAGE_TABLE 0x318
#define PARKING_ENTRY 0x320
#define PARKING_BOOT_RECORD 0x328
#define PARKING_CORE_INDEX 0x330
#define PARKING_ARRIVED 0x338
#define PARKING_SETTINGS 0x340
#define PARKING_ERRORS 0x600
#define PARKING_STACK 0x1000

#ifndef __ASSEMBLY__
#include "arch/x86_64/driver/settings_plan.h"
#include "ihk/abi/errors.h"

#define PARKING_GATES 19

struct nagi_parking_page {
	u8 code[PARKING_ERRAND];
	u32 errand;
	u32 sleep_hint;
	u32 banks;
	u32 first_bank; /* Its status register. */
	u32 bank_stride;
	u32 action_bit; /* In a status's upper half: the error is another thread's to take. */
	u64 page_table;
	u64 entry;
	u64 boot_record;
	u64 core_index;
	u64 arrived; /* Set once the core has made its settings, and left the trampoline. */
	struct nagi_settings settings;
	u64 segments[4];
	u64 gates[PARKING_GATES];
	struct nagi_error_log errors __aligned(0x200);
};

#define PARKING_CHECK(field, offset)                                                               \
	static_assert(offsetof(struct nagi_parking_page, field) == offset)
PARKING_CHECK(errand, PARKING_ERRAND);
PARKING_CHECK(sleep_hint, PARKING_SLEEP_HINT);
PARKING_CHECK(banks, PARKING_BANKS);
PARKING_CHECK(first_bank, PARKING_FIRST_BANK);
PARKING_CHECK(bank_stride, PARKING_BANK_STRIDE);
PARKING_CHECK(action_bit, PARKING_ACTION_BIT);
PARKING_CHECK(page_table, PARKING_PAGE_TABLE);
PARKING_CHECK(entry, PARKING_ENTRY);
PARKING_CHECK(boot_record, PARKING_BOOT_RECORD);
PARKING_CHECK(core_index, PARKING_CORE_INDEX);
PARKING_CHECK(arrived, PARKING_ARRIVED);
PARKING_CHECK(settings, PARKING_SETTINGS);
PARKING_CHECK(errors, PARKING_ERRORS);
static_assert(offsetofend(struct nagi_parking_page, errors) + 256 < PARKING_STACK);
static_assert(sizeof(struct nagi_setting) == 32 && sizeof(struct nagi_hardware_error) == 64 &&
	      offsetof(struct nagi_hardware_error, bank) == 32 && NAGI_ERROR_SLOTS == 32);

extern const u8 nagi_parking_code[], nagi_parking_on_nmi[], nagi_parking_on_refusal[],
	nagi_parking_on_machine_check[];
#endif

#endif
