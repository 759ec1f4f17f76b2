/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Linux owns a thread's limits, priority and namespaces, and tells nobody when they change. So the
 * driver copies them to the LWK with each answer, and a worker looks for what other processes have
 * changed. That only touches memory, unless there is news that a thread must wake or move for.
 */
#ifndef NAGI_JOB_REVIEW_H
#define NAGI_JOB_REVIEW_H

#include "linux-driver/job/shadow.h"

/* The caller has entered, and is the shadow's task. */
void nagi_publish_own_settings(struct nagi_shadow *shadow);

/* A space is reviewed from when it has a task until it has no shadows. Stop before its mm goes. */
void nagi_review_init(struct nagi_space *space);
void nagi_review_start(struct nagi_space *space);
void nagi_review_soon(struct nagi_space *space); /* For a shadow of the space. */
void nagi_review_stop(struct nagi_space *space);

/* Brings both kernels' books up to date now. */
void nagi_settle(struct nagi_space *space);

#endif
