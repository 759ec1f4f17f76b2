// SPDX-License-Identifier: GPL-2.0
#include <linux/memremap.h>

const size_t probe = offsetof(struct dev_pagemap_ops, folio_free);
