/* SPDX-License-Identifier: GPL-2.0 */
/* Where the module's two halves meet: one owns partitions and boots them, the other runs jobs on
 * them. */
#ifndef NAGI_LWK_H
#define NAGI_LWK_H

#include <linux/fs.h>

#include "ihk/abi/boot.h"

/* One boot of an LWK, as the job half sees it. */
struct nagi_lwk;

struct nagi_job_summary {
	pid_t pid; /* Of its first process, in the caller's namespace. */
	uid_t uid;
	u32 processes;
	u32 threads;
	u64 resident;
	char command[16];
	struct nagi_cpu_mask cores;
};

int nagi_jobs_init(void);
void nagi_jobs_exit(void);

/* Call it with the boot record filled in, before any core starts. It keeps the record's clock. */
struct nagi_lwk *nagi_lwk_attach(struct nagi_boot *boot, unsigned int instance);

/*
 * Call it once the cores are stopped. Kills the jobs, with @reason on their standard error. On
 * return nothing here touches the partition's memory and no process maps it, though I/O may still
 * pin pages. A second call does nothing.
 */
void nagi_lwk_abort(struct nagi_lwk *lwk, const char *reason);

/* How long the messages may put off the killing, however many jobs there are. */
#define NAGI_TELL_JOBS_MS 500

/* After nagi_lwk_abort(), once no doorbell can ring. */
void nagi_lwk_put(struct nagi_lwk *lwk);

/* From the doorbell's handler, for each core that is routed to it. */
void nagi_lwk_doorbell(struct nagi_lwk *lwk, unsigned int core);

/* Makes NAGI_OPEN_JOB fail from now on. Gives -EBUSY, and changes nothing, if a job runs. */
int nagi_lwk_close(struct nagi_lwk *lwk);

/* The ioctls of type NAGI_JOB_IOCTL_TYPE. Keep @lwk alive meanwhile: it may wait for a second. */
long nagi_lwk_ioctl(struct nagi_lwk *lwk, struct file *file, unsigned int command,
		    unsigned long argument);

/* Fills in at most @capacity summaries, and returns how many jobs there are. */
unsigned int nagi_lwk_list_jobs(struct nagi_lwk *lwk, struct nagi_job_summary *jobs,
				unsigned int capacity);

/* @command is NAGI_INJECT_PANIC or NAGI_INJECT_HANG. */
int nagi_lwk_inject(struct nagi_lwk *lwk, unsigned int core, enum nagi_command command);

/* Whether a core has failed to answer a call, which counts as a hang. */
bool nagi_lwk_unresponsive(struct nagi_lwk *lwk);

/* For a page of the partition that has gone bad. If it has the LWK's own data, the LWK fails. */
void nagi_lwk_retire_page(struct nagi_lwk *lwk, unsigned long pfn);

/* Retires those of the jobs' far pages, from @first to @last, that Linux has marked as bad. */
void nagi_lwk_retire_far_pages(struct nagi_lwk *lwk, unsigned long first, unsigned long last);

/* From the partition half: sends NAGI_VECTOR_CHANNEL. Safe in any context. */
void nagi_interrupt_core(const struct nagi_core_record *core);

#endif
