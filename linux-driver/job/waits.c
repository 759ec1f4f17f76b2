// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/job/waits.h"

#include <linux/file.h>
#include <linux/hash.h>
#include <linux/sizes.h>
#include <linux/timex.h>
#include <linux/unistd.h>

#include "linux-driver/job/utility.h"
#include "linux-driver/link/thread.h"

/* The marks move apart as the sum grows, so an hour of waiting gives some 1,700 samples. */
#define SHORTEST_STEP_NS (200 * NSEC_PER_USEC)
#define STEPS_IN_SUM 128

/* With one meter, a thread that sleeps in a call would leave few samples for the others. */
#define LONG_WAIT_NS (10 * NSEC_PER_MSEC)

#define MOST_QUEUED SZ_8M

/* Returns the weight of the wait's sample, or 0 if it gets none. */
static u64 weigh(struct nagi_waits *waits, u64 wait_ns)
{
	struct nagi_wait_meter *meter =
		wait_ns < LONG_WAIT_NS ? &waits->short_ones : &waits->long_ones;
	u64 weight = 0;

	spin_lock(&waits->meters_lock);
	meter->sum_ns += wait_ns;
	while (meter->mark_ns < meter->sum_ns) {
		const u64 step = max_t(u64, meter->mark_ns / STEPS_IN_SUM, SHORTEST_STEP_NS);

		meter->mark_ns += step;
		weight += step;
	}
	spin_unlock(&waits->meters_lock);
	return weight;
}

static void name_file(struct nagi_wait_sample *sample, struct file *file)
{
	const char *name = file ? file_path(file, sample->file, sizeof(sample->file)) : "";

	if (IS_ERR(name))
		name = "";
	memmove(sample->file, name, strlen(name) + 1);
}

static bool moves_data(const struct nagi_request *request)
{
	static const u32 calls[] = { __NR_read,	 __NR_write,	__NR_pread64, __NR_pwrite64,
				     __NR_readv, __NR_writev,	__NR_preadv,  __NR_pwritev,
				     __NR_fsync, __NR_fdatasync };

	for (size_t at = 0; request->operation == NAGI_FORWARD && at < ARRAY_SIZE(calls); at++) {
		if (request->number == calls[at])
			return true;
	}
	return false;
}

/* Hold mmap_lock. */
static void name_subject(struct nagi_wait_sample *sample, const struct nagi_request *request)
{
	if (request->operation == NAGI_RESOLVE) {
		const struct vm_area_struct *vma = vma_lookup(current->mm, request->args[0]);

		name_file(sample, vma ? vma->vm_file : NULL);
	} else if (moves_data(request)) {
		struct file *file = fget(request->args[0]);

		name_file(sample, file);
		if (file)
			fput(file);
	}
}

/* It changes with the files that have code in the caller's address space. Hold mmap_lock. */
static u64 sum_of_code(void)
{
	VMA_ITERATOR(iterator, current->mm, 0);
	const struct vm_area_struct *vma;
	u64 sum = 0;

	for_each_vma(iterator, vma) {
		if (vma->vm_file && (vma->vm_flags & VM_EXEC))
			sum += (vma->vm_start + file_inode(vma->vm_file)->i_ino) * GOLDEN_RATIO_64;
	}
	return sum;
}

/* Their code, and their starts. The text is followed by PATH_MAX of scratch. Hold mmap_lock. */
static size_t list_code(char *text)
{
	VMA_ITERATOR(iterator, current->mm, 0);
	const struct vm_area_struct *vma;
	size_t size = 0;

	for_each_vma(iterator, vma) {
		const char *name;
		size_t length;

		if (!vma->vm_file || (vma->vm_flags & VM_MAYSHARE) ||
		    (vma->vm_pgoff && !(vma->vm_flags & VM_EXEC)))
			continue;
		name = file_path(vma->vm_file, text + NAGI_WAIT_MAPS_SIZE, PATH_MAX);
		if (IS_ERR(name) || strchr(name, '\n'))
			continue;
		length = snprintf(text + size, NAGI_WAIT_MAPS_SIZE - size,
				  "%lx-%lx r--p %lx %x:%x %llu %s\n", vma->vm_start, vma->vm_end,
				  vma->vm_pgoff << PAGE_SHIFT,
				  MAJOR(file_inode(vma->vm_file)->i_sb->s_dev),
				  MINOR(file_inode(vma->vm_file)->i_sb->s_dev),
				  (u64)file_inode(vma->vm_file)->i_ino, name);
		if (size + length < NAGI_WAIT_MAPS_SIZE)
			size += length;
	}
	return size;
}

/* As far as it can be read with no order to the LWK. Returns the size. */
static size_t copy_stack(struct nagi_window *window, u64 start, char *to)
{
	size_t size = 0, part;

	for (; size < NAGI_WAIT_STACK_SIZE && start + size < window->end; size += part) {
		part = min(PAGE_SIZE - offset_in_page(start + size), NAGI_WAIT_STACK_SIZE - size);
		if (!nagi_window_read(window, start + size, to + size, part))
			break;
	}
	return size;
}

static void describe_thread(struct nagi_shadow *shadow, struct nagi_queued_sample *queued)
{
	struct nagi_wait_sample *sample = &queued->sample;
	struct nagi_space *space = shadow->space;
	int token;

	if (nagi_enter(&space->lwk->link, &token))
		nagi_thread_note_place(&shadow->endpoint, sample);
	nagi_leave(&space->lwk->link, token);
	sample->space = space->remote.serial;
	sample->operation = shadow->request.operation;
	sample->stack_size = copy_stack(&space->window, sample->stack_pointer, queued->rest);
}

/* Hold the lock of the waits, which keeps the list of code ahead of the samples that lack it. */
static struct nagi_queued_sample *make_sample(struct nagi_shadow *shadow)
{
	struct nagi_queued_sample *queued;
	bool has_new_code;
	size_t room;
	u64 code;

	if (mmap_read_lock_killable(current->mm))
		return NULL;
	code = sum_of_code();
	has_new_code = code != shadow->space->code_in_samples;
	room = sizeof(*queued) + NAGI_WAIT_STACK_SIZE +
	       (has_new_code ? NAGI_WAIT_MAPS_SIZE + PATH_MAX : 0);
	queued = nagi_zalloc_charged(room);
	if (queued) {
		struct nagi_wait_sample *sample = &queued->sample;

		queued->room = room;
		describe_thread(shadow, queued);
		name_subject(sample, &shadow->request);
		if (has_new_code)
			sample->maps_size = list_code(queued->rest + sample->stack_size);
		shadow->space->code_in_samples = code;
	}
	mmap_read_unlock(current->mm);
	return queued;
}

void nagi_count_wait(struct nagi_shadow *shadow, long result)
{
	const struct nagi_books *books = &shadow->books;
	const u64 wait_ns = mul_u64_u64_shr(get_cycles() - books->lap_began, books->cycle_ns, 32);
	struct nagi_job *job = shadow->space->job;
	struct nagi_waits *waits = job->waits;
	const u64 weight_ns =
		shadow->request.operation && !nagi_is_away(shadow) ? weigh(waits, wait_ns) : 0;
	struct nagi_queued_sample *queued = NULL;

	if (!weight_ns || mutex_lock_killable(&waits->lock))
		return;
	if (!waits->is_closed && waits->queued_bytes < MOST_QUEUED)
		queued = make_sample(shadow);
	if (queued) {
		queued->sample.weight_ns = weight_ns;
		queued->sample.wait_ns = wait_ns;
		queued->sample.result = result;
		waits->queued_bytes += queued->room;
		list_add_tail(&queued->link, &waits->queue);
	}
	mutex_unlock(&waits->lock);
	wake_up_all(&job->changed);
}

struct nagi_queued_sample *nagi_take_sample(struct nagi_job *job)
{
	struct nagi_waits *waits = job->waits;
	struct nagi_queued_sample *queued;

	mutex_lock(&waits->lock);
	queued = list_first_entry_or_null(&waits->queue, struct nagi_queued_sample, link);
	if (queued) {
		list_del(&queued->link);
		waits->queued_bytes -= queued->room;
	}
	mutex_unlock(&waits->lock);
	return queued;
}

/* A process of the job, which can get a ticket too, must not read the stacks of the others. */
int nagi_start_sampling(struct nagi_space *ticket)
{
	struct nagi_waits *waits = nagi_zalloc_charged(sizeof(*waits));
	struct nagi_job *job = ticket->job;
	bool is_in_time;

	if (!waits)
		return -ENOMEM;
	spin_lock_init(&waits->meters_lock);
	mutex_init(&waits->lock);
	INIT_LIST_HEAD(&waits->queue);

	mutex_lock(&ticket->life_lock);
	mutex_lock(&job->lwk->lock);
	is_in_time = !ticket->mm && job->space_count == 1 && !job->waits;
	if (is_in_time)
		job->waits = waits;
	mutex_unlock(&job->lwk->lock);
	mutex_unlock(&ticket->life_lock);
	if (!is_in_time)
		kvfree(waits);
	return is_in_time ? 0 : -EBUSY;
}

void nagi_stop_sampling(struct nagi_job *job)
{
	struct nagi_queued_sample *queued;

	mutex_lock(&job->waits->lock);
	job->waits->is_closed = true;
	mutex_unlock(&job->waits->lock);
	while ((queued = nagi_take_sample(job)))
		kvfree(queued);
}
