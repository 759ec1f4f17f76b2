/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NAGI_BASE_USER_H
#define NAGI_BASE_USER_H

#include <linux/uidgid.h>

/* Whose data some memory may hold: one of these two, or one user's id. */
typedef s64 nagi_user_t;
#define NAGI_NO_USER ((nagi_user_t)-1)
#define NAGI_SEVERAL_USERS ((nagi_user_t)-2)

static inline nagi_user_t nagi_user(kuid_t uid)
{
	return __kuid_val(uid);
}

static inline nagi_user_t nagi_both_users(nagi_user_t one, nagi_user_t other)
{
	if (one == NAGI_NO_USER || one == other)
		return other;
	return other == NAGI_NO_USER ? one : NAGI_SEVERAL_USERS;
}

#endif
