/*
 * libihk: reserves CPUs and memory, and boots lightweight kernels on them. See libihk(3).
 *
 * Each function returns 0 or a count, an index or a descriptor on success, and minus an errno on failure.
 * `dev` is the N of /dev/mcdN: 0 for the host, and more for a card. `os` is the N of /dev/mcosN.
 * The host's CPUs and nodes have their Linux numbers. A card numbers its own from 0.
 * A query wants `n` to be exactly the current count, so ask for that first.
 */
#ifndef IHKLIB_H
#define IHKLIB_H

#include <stddef.h> /* NOLINT(modernize-deprecated-headers) */
#include <sys/types.h>

#include <ihk/ihk_rusage.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The room that ihk_create_os_str() needs for its message. */
#define IHK_ERR_MSG_SIZE 256

struct ihk_mem_chunk {
    unsigned long size; /* In bytes. -1UL means all. */
    int numa_node_number;
};

struct ihk_ikc_cpu_map {
    int src_cpu; /* The LWK's. */
    int dst_cpu; /* The Linux CPU that takes its interrupts. */
};

enum ihklib_os_status {
    IHK_STATUS_INACTIVE,
    IHK_STATUS_BOOTING,
    IHK_STATUS_RUNNING,
    IHK_STATUS_SHUTDOWN,
    IHK_STATUS_PANIC,
    IHK_STATUS_HUNGUP,
    IHK_STATUS_FREEZING,
    IHK_STATUS_FROZEN
};

enum ihk_os_eventfd_type {
    IHK_OS_EVENTFD_TYPE_OOM = 0,
    IHK_OS_EVENTFD_TYPE_STATUS = 2,
    IHK_OS_EVENTFD_TYPE_KMSG = 101
};

enum ihk_reserve_mem_conf_keys {
    IHK_RESERVE_MEM_BALANCED_ENABLE,
    IHK_RESERVE_MEM_BALANCED_BEST_EFFORT,
    IHK_RESERVE_MEM_BALANCED_VARIANCE_LIMIT,
    IHK_RESERVE_MEM_MIN_CHUNK_SIZE,
    IHK_RESERVE_MEM_MAX_SIZE_RATIO_ALL,
    IHK_RESERVE_MEM_TIMEOUT
};

typedef struct ihk_perf_event_attr {
    unsigned long config;
    unsigned disabled : 1;
    unsigned pinned : 1;
    unsigned exclude_user : 1;
    unsigned exclude_kernel : 1;
    unsigned exclude_hv : 1;
    unsigned exclude_idle : 1;
} ihk_perf_event_attr;

enum ihk_perf_event { PERF_EVENT_ENABLE, PERF_EVENT_DISABLE, PERF_EVENT_DESTROY };

enum IHKLIB_LOGLEVEL { IHKLIB_LOGLEVEL_EMERG, IHKLIB_LOGLEVEL_ERR };

/* At IHKLIB_LOGLEVEL_ERR, each failure writes its reason to standard error. */
int ihk_set_loglevel(enum IHKLIB_LOGLEVEL level);

/* Between Linux and the pool. */
int ihk_reserve_cpu(int dev, int* cpus, int n);
int ihk_get_num_reserved_cpus(int dev);
int ihk_query_cpu(int dev, int* cpus, int n);
int ihk_release_cpu(int dev, int* cpus, int n);
int ihk_reserve_mem_conf(int dev, int key, void* value);
int ihk_reserve_mem(int dev, struct ihk_mem_chunk* chunks, int n);
int ihk_get_num_reserved_mem_chunks(int dev);
int ihk_query_mem(int dev, struct ihk_mem_chunk* chunks, int n);
int ihk_release_mem(int dev, struct ihk_mem_chunk* chunks, int n);

int ihk_create_os(int dev);
int ihk_get_num_os_instances(int dev);
int ihk_get_os_instances(int dev, int* indices, int n);
int ihk_destroy_os(int dev, int os);

/* Between the pool and an instance that has not booted. */
int ihk_os_assign_cpu(int os, int* cpus, int n);
int ihk_os_get_num_assigned_cpus(int os);
int ihk_os_query_cpu(int os, int* cpus, int n);
int ihk_os_release_cpu(int os, int* cpus, int n);
int ihk_os_assign_mem(int os, struct ihk_mem_chunk* chunks, int n);
int ihk_os_get_num_assigned_mem_chunks(int os);
int ihk_os_query_mem(int os, struct ihk_mem_chunk* chunks, int n);
int ihk_os_release_mem(int os, struct ihk_mem_chunk* chunks, int n);
int ihk_os_set_ikc_map(int os, struct ihk_ikc_cpu_map* map, int n);
int ihk_os_get_ikc_map(int os, struct ihk_ikc_cpu_map* map, int n);

int ihk_os_load(int os, char* path);
int ihk_os_kargs(int os, char* args);
int ihk_os_boot(int os);
int ihk_os_shutdown(int os);
int ihk_os_get_status(int os);
int ihk_os_get_eventfd(int os, int type);
int ihk_os_makedumpfile(int os, char* path, int level, int interactive);

int ihk_os_get_kmsg_size(int os);
int ihk_os_kmsg(int os, char* buf, ssize_t size);
int ihk_os_clear_kmsg(int os);

/* The arrays are indexed by Linux's node number. */
int ihk_os_get_num_numa_nodes(int os);
int ihk_os_query_free_mem(int os, unsigned long* bytes, int n);
int ihk_os_query_total_mem(int os, unsigned long* bytes, int n);
int ihk_os_get_num_pagesizes(int os);
int ihk_os_get_pagesizes(int os, long* sizes, int n);

/* `env` holds `n` strings NAME=value, each ended by a zero byte. */
int ihk_reserve_cpu_str(int dev, const char* env, int n);
int ihk_reserve_mem_conf_str(int dev, const char* env, int n);
int ihk_reserve_mem_str(int dev, const char* env, int n);
int ihk_os_assign_cpu_str(int os, const char* env, int n);
int ihk_os_set_ikc_map_str(int os, const char* env, int n);
int ihk_os_kargs_str(int os, const char* env, int n, const char* default_kargs);
int ihk_create_os_str(int dev, int* os, const char* env, int n, const char* image, const char* default_kargs,
                      char* err_msg);

/* Of all jobs together. Bit N of the bitmap stands for instance N. */
int ihk_os_getrusage(int os, struct ihk_os_rusage* usage, size_t size);
int ihk_os_freeze(unsigned long* os_bitmap, int bits);
int ihk_os_thaw(unsigned long* os_bitmap, int bits);

/* The processor's counters, summed over all threads of an instance. */
int ihk_os_setperfevent(int os, ihk_perf_event_attr* events, int n);
int ihk_os_perfctl(int os, int command);
int ihk_os_getperfevent(int os, unsigned long* counts, int n);

#ifdef __cplusplus
}
#endif

#endif
