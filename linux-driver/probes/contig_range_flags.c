// SPDX-License-Identifier: GPL-2.0
#include <linux/gfp.h>

acr_flags_t probe = ACR_FLAGS_NONE;
