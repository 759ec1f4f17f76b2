/*
 * libuti: starts utility threads, which keep off the cores that compute. See uti(3).
 *
 * Each function returns 0 or an errno, as those of POSIX threads do. Names and layout are McKernel's.
 */
#ifndef UTI_H
#define UTI_H

/* NOLINTBEGIN(modernize-deprecated-headers) */
#include <errno.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
/* NOLINTEND(modernize-deprecated-headers) */

#ifdef __cplusplus
extern "C" {
#endif

#define UTI_MAX_NUMA_DOMAINS 1024

#define UTI_FLAG_NUMA_SET (1ULL << 1)
#define UTI_FLAG_SAME_NUMA_DOMAIN (1ULL << 2)
#define UTI_FLAG_DIFFERENT_NUMA_DOMAIN (1ULL << 3)
#define UTI_FLAG_SAME_L1 (1ULL << 4)
#define UTI_FLAG_SAME_L2 (1ULL << 5)
#define UTI_FLAG_SAME_L3 (1ULL << 6)
#define UTI_FLAG_DIFFERENT_L1 (1ULL << 7)
#define UTI_FLAG_DIFFERENT_L2 (1ULL << 8)
#define UTI_FLAG_DIFFERENT_L3 (1ULL << 9)
#define UTI_FLAG_EXCLUSIVE_CPU (1ULL << 10)
#define UTI_FLAG_CPU_INTENSIVE (1ULL << 11)
#define UTI_FLAG_HIGH_PRIORITY (1ULL << 12)
#define UTI_FLAG_NON_COOPERATIVE (1ULL << 13)
#define UTI_FLAG_PREFER_LWK (1ULL << 14)
#define UTI_FLAG_PREFER_FWK (1ULL << 15)
#define UTI_FLAG_FABRIC_INTR_AFFINITY (1ULL << 16)

typedef struct uti_attr {
    uint64_t numa_set[UTI_MAX_NUMA_DOMAINS / 64];
    uint64_t flags;
} uti_attr_t;

enum UTI_LOGLEVEL {
    UTI_LOGLEVEL_ERR,
    UTI_LOGLEVEL_WARN,
    UTI_LOGLEVEL_DEBUG,
};

int uti_attr_init(uti_attr_t* attr);
int uti_attr_destroy(uti_attr_t* attr);

/* What the UTI_ATTR_ macros call. `nodes` has `node_count` bits. */
int uti_attr_add_flags(uti_attr_t* attr, uint64_t flags);
int uti_attr_numa_set(uti_attr_t* attr, const uint64_t* nodes, size_t node_count);

#define UTI_ATTR_NUMA_SET(attr, nodes, node_count) uti_attr_numa_set(attr, nodes, node_count)
#define UTI_ATTR_SAME_NUMA_DOMAIN(attr) uti_attr_add_flags(attr, UTI_FLAG_SAME_NUMA_DOMAIN)
#define UTI_ATTR_DIFFERENT_NUMA_DOMAIN(attr) uti_attr_add_flags(attr, UTI_FLAG_DIFFERENT_NUMA_DOMAIN)
#define UTI_ATTR_SAME_L1(attr) uti_attr_add_flags(attr, UTI_FLAG_SAME_L1)
#define UTI_ATTR_SAME_L2(attr) uti_attr_add_flags(attr, UTI_FLAG_SAME_L2)
#define UTI_ATTR_SAME_L3(attr) uti_attr_add_flags(attr, UTI_FLAG_SAME_L3)
#define UTI_ATTR_DIFFERENT_L1(attr) uti_attr_add_flags(attr, UTI_FLAG_DIFFERENT_L1)
#define UTI_ATTR_DIFFERENT_L2(attr) uti_attr_add_flags(attr, UTI_FLAG_DIFFERENT_L2)
#define UTI_ATTR_DIFFERENT_L3(attr) uti_attr_add_flags(attr, UTI_FLAG_DIFFERENT_L3)
#define UTI_ATTR_EXCLUSIVE_CPU(attr) uti_attr_add_flags(attr, UTI_FLAG_EXCLUSIVE_CPU)
#define UTI_ATTR_CPU_INTENSIVE(attr) uti_attr_add_flags(attr, UTI_FLAG_CPU_INTENSIVE)
#define UTI_ATTR_HIGH_PRIORITY(attr) uti_attr_add_flags(attr, UTI_FLAG_HIGH_PRIORITY)
#define UTI_ATTR_NON_COOPERATIVE(attr) uti_attr_add_flags(attr, UTI_FLAG_NON_COOPERATIVE)
#define UTI_ATTR_PREFER_LWK(attr) uti_attr_add_flags(attr, UTI_FLAG_PREFER_LWK)
#define UTI_ATTR_PREFER_FWK(attr) uti_attr_add_flags(attr, UTI_FLAG_PREFER_FWK)
#define UTI_ATTR_FABRIC_INTR_AFFINITY(attr) uti_attr_add_flags(attr, UTI_FLAG_FABRIC_INTR_AFFINITY)

/* As pthread_create(). Either attribute may be NULL. The thread is in its place when this returns. */
int uti_pthread_create(pthread_t* thread, const pthread_attr_t* attr, void* (*start)(void*), void* argument,
                       const uti_attr_t* uti_attr);

/* How much goes to standard error. The default is UTI_LOGLEVEL_ERR. */
int uti_set_loglevel(enum UTI_LOGLEVEL level);

#ifdef __cplusplus
}
#endif

#endif
