/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_X86_CONTROLS_H
#define NAGI_X86_CONTROLS_H

/* The restrictions say it all. */
static inline void nagi_publish_controls(void *state)
{
}

#endif
