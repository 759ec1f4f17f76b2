/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_PARTITION_IMAGE_H
#define NAGI_PARTITION_IMAGE_H

#include "linux-driver/base/failure.h"

/* Whether this may be booted. Ask again before each boot, since lockdown can begin at any time. */
int nagi_check_image(const struct nagi_image_header *image, size_t size, struct nagi_refusal *why);

#endif
