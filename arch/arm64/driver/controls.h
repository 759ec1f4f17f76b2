/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_ARM64_CONTROLS_H
#define NAGI_ARM64_CONTROLS_H

void nagi_publish_controls(void *state);

#endif
