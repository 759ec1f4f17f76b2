// SPDX-License-Identifier: GPL-2.0
#include <linux/folio_batch.h>
