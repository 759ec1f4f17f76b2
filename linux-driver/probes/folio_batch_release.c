// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/pagevec.h>

void probe(struct folio_batch *batch)
{
	__folio_batch_release(batch);
}
