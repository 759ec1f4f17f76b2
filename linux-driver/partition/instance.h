/* SPDX-License-Identifier: GPL-2.0 */
/* An instance is a partition with a name. It can boot an LWK many times over. */
#ifndef NAGI_PARTITION_INSTANCE_H
#define NAGI_PARTITION_INSTANCE_H

#include <linux/mutex.h>

#include "linux-driver/partition/device.h"

struct eventfd_ctx;

#define NAGI_MAX_WATCHERS 16

/* nagi_admin_lock guards it, but for the fields that name another lock. */
struct nagi_instance {
	unsigned int index;
	char name[8];
	struct nagi_device *device; /* It never changes. */

	unsigned int cpu_count;
	struct nagi_route cpus[NAGI_MAX_CPUS];	     /* In the order of assignment. */
	DECLARE_BITMAP(named_routes, NAGI_MAX_CPUS); /* The CPUs whose route is not our choice. */
	struct nagi_image_header *image;
	size_t image_size;
	char kargs[NAGI_KARGS_SIZE];

	struct nagi_log last_log; /* A copy from the last shutdown. */
	u64 log_cleared_to;

	/* Under the table's lock. To change `run` takes both. */
	struct nagi_run *run;
	unsigned int opens;
	bool closing;

	struct mutex watchers_lock;
	unsigned int watcher_count;
	struct eventfd_ctx *watchers[NAGI_MAX_WATCHERS];
};

/* These need no lock. An open instance is not destroyed. */
struct nagi_instance *nagi_instance_open(unsigned int index);
void nagi_instance_close(struct nagi_instance *instance);
struct nagi_run *nagi_instance_get_run(struct nagi_instance *instance);
void nagi_instance_notify(struct nagi_instance *instance);

/* The rest are called under nagi_admin_lock. */
struct nagi_instance *nagi_find_instance(s64 index);
struct nagi_instance *nagi_instance_on(const struct nagi_device *device); /* The first. */
bool nagi_any_instance(void);
const struct nagi_log *nagi_instance_log(const struct nagi_instance *instance);

/* A new one has the index that is @wanted, or any, but is not yet in the table. */
struct nagi_instance *nagi_instance_new(struct nagi_device *device, s64 wanted,
					struct nagi_refusal *why);
void nagi_instance_free(struct nagi_instance *instance);
void nagi_set_instance(unsigned int index, struct nagi_instance *instance);
void nagi_instance_set_run(struct nagi_instance *instance, struct nagi_run *run);

/* Returns whether it is closing now, which an open instance cannot be. */
bool nagi_instance_set_closing(struct nagi_instance *instance, bool closing);

/* nagi_instance_notify() will signal it. */
int nagi_instance_add_watcher(struct nagi_instance *instance, int eventfd);

/* The CPU's place in `cpus`, or a refusal. */
int nagi_instance_find_core(const struct nagi_instance *instance, s64 cpu,
			    struct nagi_refusal *why);
int nagi_instance_check_resources(const struct nagi_instance *instance, struct nagi_refusal *why);

#endif
