/* SPDX-License-Identifier: GPL-2.0 */
/* All that differs between the versions of Linux. Each NAGI_HAVE_ answers a file in probes/. */
#ifndef NAGI_BASE_COMPAT_H
#define NAGI_BASE_COMPAT_H

#include <linux/eventfd.h>
#include <linux/file.h>
#include <linux/fs.h>
#include <linux/fsnotify_backend.h>
#include <linux/mm.h>
#include <linux/perf_event.h>
#include <linux/sched/coredump.h>
#include <linux/sched/signal.h>

#include "nagi_probes.h"

#if NAGI_HAVE_CPUID_API_HEADER
#include <asm/cpuid/api.h>
#endif
#if NAGI_HAVE_EXEC_STATE
#include <linux/sched/exec_state.h>
#endif
#if NAGI_HAVE_FILELOCK_HEADER
#include <linux/filelock.h>
#endif
#if NAGI_HAVE_LEAFOPS_HEADER
#include <linux/leafops.h>
#else
#include <linux/swap.h>
#include <linux/swapops.h>
#endif

#if NAGI_HAVE_YOUNG_IS_BOOL
#define nagi_young_t bool
#else
#define nagi_young_t int
#endif

/* The arguments of the tracepoints around a migration. */
#if NAGI_HAVE_MIGRATE_REASON_ENUM
#define nagi_reason_t enum migrate_reason
#else
#define nagi_reason_t int
#endif
#if NAGI_HAVE_FIVE_MIGRATION_COUNTS
#define NAGI_MIGRATION_COUNTS ulong a, ulong b, ulong c, ulong d, ulong e
#else
#define NAGI_MIGRATION_COUNTS ulong a, ulong b, ulong c, ulong d, ulong e, ulong f
#endif

/* Linux reads the pointer under RCU, but does not declare it so. */
#define nagi_under_rcu(context) (*(struct perf_event_context __rcu *const __force *)&(context))

/* Older kernels keep a task's hardware events apart from its software events. */
#if NAGI_HAVE_ONE_PERF_CONTEXT
#define NAGI_PERF_CONTEXTS 1
#define nagi_perf_context(task, index) nagi_under_rcu((task)->perf_event_ctxp)
#else
#define NAGI_PERF_CONTEXTS perf_nr_task_contexts
#define nagi_perf_context(task, index) nagi_under_rcu((task)->perf_event_ctxp[index])
#endif

/* From local_clock() to the time of an active perf context. */
#if NAGI_HAVE_PERF_TIME_CTX
#define nagi_time_offset(context) ((context)->time.offset)
#else
#define nagi_time_offset(context) ((context)->timeoffset)
#endif

/* Newer kernels overwrite the type of a clock event, and its heirs ask for that one. */
#if NAGI_HAVE_PERF_ORIG_TYPE
#define nagi_asked_type(event) ((event)->orig_type)
#else
#define nagi_asked_type(event) ((event)->attr.type)
#endif

#if NAGI_HAVE_PERF_DISABLE_IRQ
#define nagi_disabling_work(event) (&(event)->pending_disable_irq)
#else
#define nagi_disabling_work(event) (&(event)->pending_irq)
#endif

#ifndef fd_file
#define fd_file(held) ((held).file)
#endif

#if !NAGI_HAVE_SYSTEM_DFL_WQ
#define system_dfl_wq system_unbound_wq
#endif

#ifndef VM_SHADOW_STACK
#define VM_SHADOW_STACK VM_NONE
#endif

#if !NAGI_HAVE_ZAP_SPECIAL_RANGE
#define zap_special_vma_range zap_vma_ptes
#endif

#if !NAGI_HAVE_WRMSRQ
#define rdmsrq rdmsrl
#define rdmsrq_safe rdmsrl_safe
#define rdmsrq_safe_on_cpu rdmsrl_safe_on_cpu
#define wrmsrq wrmsrl
#define wrmsrq_safe wrmsrl_safe
#define wrmsrq_safe_on_cpu wrmsrl_safe_on_cpu
#endif

/* Exported, but declared in a header that is not installed. */
void rcu_expedite_gp(void);
void rcu_unexpedite_gp(void);

static inline void nagi_eventfd_signal(struct eventfd_ctx *event)
{
#if NAGI_HAVE_EVENTFD_SIGNAL_WITHOUT_COUNT
	eventfd_signal(event);
#else
	eventfd_signal(event, 1);
#endif
}

/* Whether the entry stands for a page that Linux has begun to migrate. */
static inline bool nagi_entry_is_moving(pte_t entry)
{
#if NAGI_HAVE_LEAFOPS_HEADER
	return softleaf_is_migration(softleaf_from_pte(entry));
#else
	return is_swap_pte(entry) && is_migration_entry(pte_to_swp_entry(entry));
#endif
}

/* For a mapping that is being made. */
static inline void nagi_add_vma_flags(struct vm_area_struct *vma, vm_flags_t flags)
{
#if NAGI_HAVE_VM_FLAGS_SET
	vm_flags_set(vma, flags);
#else
	vma->vm_flags |= flags;
#endif
}

static inline void nagi_clear_vma_flags(struct vm_area_struct *vma, vm_flags_t flags)
{
#if NAGI_HAVE_VM_FLAGS_SET
	vm_flags_clear(vma, flags);
#else
	vma->vm_flags &= ~flags;
#endif
}

/* One of the counts of resident pages, as roughly as Linux reads it. It may be below zero. */
static inline long nagi_read_rss(struct mm_struct *mm, int kind)
{
#if NAGI_HAVE_RSS_IS_PERCPU
	return percpu_counter_read(&mm->rss_stat[kind]);
#else
	return atomic_long_read(&mm->rss_stat.count[kind]);
#endif
}

/* The next reading has it, however small it is. */
static inline void nagi_add_rss(struct mm_struct *mm, int kind, long pages)
{
#if NAGI_HAVE_RSS_IS_PERCPU
	percpu_counter_add_batch(&mm->rss_stat[kind], pages, 1);
#else
	atomic_long_add(pages, &mm->rss_stat.count[kind]);
#endif
}

static inline int nagi_mark_file_system(struct fsnotify_mark *mark, struct super_block *sb)
{
#if NAGI_HAVE_MARK_TAKES_OBJECT
	return fsnotify_add_mark(mark, sb, FSNOTIFY_OBJ_TYPE_SB, 0);
#else
	return fsnotify_add_mark(mark, &sb->s_fsnotify_marks, FSNOTIFY_OBJ_TYPE_SB, 0, NULL);
#endif
}

/* Where Linux takes flags, a migration type still compiles, and asks for CMA. */
static inline int nagi_alloc_contig_range(unsigned long start, unsigned long end, gfp_t flags)
{
#if NAGI_HAVE_CONTIG_RANGE_FLAGS
	return alloc_contig_range(start, end, ACR_FLAGS_NONE, flags);
#else
	return alloc_contig_range(start, end, MIGRATE_MOVABLE, flags);
#endif
}

/* Drops one of the caller's pending signals that are not in @kept, if it has any. Hold siglock. */
static inline bool nagi_drop_signal(sigset_t *kept)
{
	kernel_siginfo_t info;
	enum pid_type type;

#if NAGI_HAVE_DEQUEUE_SIGNAL_OF_TASK
	return dequeue_signal(current, kept, &info, &type);
#else
	return dequeue_signal(kept, &info, &type);
#endif
}

/* Whether the signal that the caller is sending is that of its own Syscall User Dispatch. */
static inline bool nagi_is_dispatching(void)
{
#if NAGI_HAVE_CALL_DISPATCH
	return in_task() && current->syscall_dispatch.on_dispatch;
#else
	return false;
#endif
}

static inline void nagi_set_robust_list(struct robust_list_head __user *list)
{
#if NAGI_HAVE_FUTEX_IN_TASK
	current->futex.robust_list = list;
#else
	current->robust_list = list;
#endif
}

/* Returns the user namespace in which the task's program began. task_lock() must hold its mm. */
static inline struct user_namespace *nagi_exec_namespace(struct task_struct *task, bool *dumpable)
{
#if NAGI_HAVE_EXEC_STATE
	const struct task_exec_state *state =
		rcu_dereference_protected(task->exec_state, lockdep_is_held(&task->alloc_lock));

	*dumpable = READ_ONCE(state->dumpable) == TASK_DUMPABLE_OWNER;
	return state->user_ns;
#else
	*dumpable = get_dumpable(task->mm) == SUID_DUMP_USER;
	return task->mm->user_ns;
#endif
}

/* Whether a POSIX lock was taken through this very file. */
static inline bool nagi_has_posix_lock(struct file *file)
{
	struct file_lock_context *context = smp_load_acquire(&file_inode(file)->i_flctx);
	struct file_lock *lock;
	bool found = false;

	if (!context)
		return false;
	spin_lock(&context->flc_lock);
#if NAGI_HAVE_FILE_LOCK_CORE
	list_for_each_entry(lock, &context->flc_posix, c.flc_list)
		found |= lock->c.flc_file == file;
#else
	list_for_each_entry(lock, &context->flc_posix, fl_list)
		found |= lock->fl_file == file;
#endif
	spin_unlock(&context->flc_lock);
	return found;
}

/* Looks up a page that has no struct page, such as a device's. */
static inline int nagi_follow_pfn(struct vm_area_struct *vma, unsigned long address,
				  unsigned long *pfn, bool *writable)
{
#if NAGI_HAVE_FOLLOW_PFNMAP
	struct follow_pfnmap_args args = { .vma = vma, .address = address };
	int err = follow_pfnmap_start(&args);

	if (err)
		return err;
	*pfn = args.pfn;
	*writable = args.writable;
	follow_pfnmap_end(&args);
#else
	spinlock_t *lock;
	pte_t *entry;
#if NAGI_HAVE_FOLLOW_PTE_OF_VMA
	int err = follow_pte(vma, address, &entry, &lock);
#else
	int err = follow_pte(vma->vm_mm, address, &entry, &lock);
#endif

	if (err)
		return err;
	*pfn = pte_pfn(*entry);
	*writable = pte_write(*entry);
	__acquire(lock);
	pte_unmap_unlock(entry, lock);
#endif
	return 0;
}

#if NAGI_HAVE_DEVICE_FOLIO_FREE
typedef struct folio nagi_device_page_t;
#define NAGI_DEVICE_PAGE_FREE folio_free
#else
typedef struct page nagi_device_page_t;
#define NAGI_DEVICE_PAGE_FREE page_free
#endif

#if !NAGI_HAVE_PAGE_PGMAP
#define page_pgmap(page) ((page)->pgmap)
#endif

/* Without memory of devices a card cannot be probed, but a partition needs none. */
#ifndef CONFIG_ZONE_DEVICE
#define memremap_pages(map, node) ERR_PTR(-EOPNOTSUPP)
#define memunmap_pages(map) ((void)(map))
#define nagi_init_device_page(page, map) BUG()
#elif NAGI_HAVE_DEVICE_PAGE_TAKES_MAP
#define nagi_init_device_page(page, map) zone_device_page_init(page, map, 0)
#else
#define nagi_init_device_page(page, map) zone_device_page_init(page)
#endif

#endif
