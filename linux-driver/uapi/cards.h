/* SPDX-License-Identifier: GPL-2.0 */
/* Makes a device of each card that comes, and ends its jobs when it goes. */
#ifndef NAGI_UAPI_CARDS_H
#define NAGI_UAPI_CARDS_H

int nagi_cards_init(void);
void nagi_cards_exit(void);

#endif
