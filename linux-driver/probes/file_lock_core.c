// SPDX-License-Identifier: GPL-2.0
#include <linux/filelock.h>

struct file_lock_core probe;
