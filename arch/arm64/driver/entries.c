// SPDX-License-Identifier: GPL-2.0
/* The bits that the driver gives the LWK for its page table entries. */
#include "arch/arm64/driver/entries.h"

#include "linux-driver/machine/processor.h"

u64 nagi_far_entry(u64 address)
{
	return address | nagi_bits_for_lwk() | NAGI_PTE_NOT_BLOCK | NAGI_PTE_NOT_GLOBAL |
	       NAGI_PTE_NO_LWK_EXECUTE;
}

/* Two mappings of a page must agree in type, or the caches may lose writes. */
u64 nagi_cache_mode(const struct vm_area_struct *vma)
{
	switch (pgprot_val(vma->vm_page_prot) & PTE_ATTRINDX_MASK) {
	case PTE_ATTRINDX(MT_NORMAL):
	case PTE_ATTRINDX(MT_NORMAL_TAGGED):
		return NAGI_PTE_TYPE(NAGI_MEMORY_NORMAL);
	case PTE_ATTRINDX(MT_NORMAL_NC):
		return NAGI_PTE_TYPE(NAGI_MEMORY_UNCACHED);
	case PTE_ATTRINDX(MT_DEVICE_nGnRE):
		return NAGI_PTE_TYPE(NAGI_MEMORY_DEVICE);
	default:
		return NAGI_PTE_TYPE(NAGI_MEMORY_STRICT_DEVICE);
	}
}
