// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/admin.h"

#include <linux/capability.h>
#include <linux/module.h>
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "linux-driver/partition/blocks.h"
#include "linux-driver/partition/lock.h"
#include "linux-driver/partition/run.h"
#include "linux-driver/uapi/counters.h"
#include "linux-driver/uapi/instances.h"
#include "linux-driver/uapi/questions.h"
#include "linux-driver/uapi/reports.h"
#include "linux-driver/uapi/setup.h"
#include "nagi_build_id.h"

static int reserve_cpus(struct nagi_admin_call *call)
{
	return nagi_reserve_cpus(call->device, call->input, call->input_size / sizeof(u32),
				 call->argument, call->why);
}

static int release_cpus(struct nagi_admin_call *call)
{
	return nagi_release_cpus(call->device, call->input, call->input_size / sizeof(u32),
				 call->why);
}

static int reserve_memory(struct nagi_admin_call *call)
{
	if (call->argument < 1 || call->argument > 100)
		return -EINVAL;
	return call->device->memory_ops->reserve(call->device, call->input, call->argument,
						 call->why);
}

static int release_memory(struct nagi_admin_call *call)
{
	return nagi_release_memory(call->device, call->input, call->why);
}

enum need {
	ADMIN = BIT(0),
	OPENED = BIT(1), /* It came through the instance's own device, or from the administrator. */
	INSTANCE = BIT(2),
	INACTIVE = BIT(3),
	BOOTED = BIT(4),
	NO_LOCK = BIT(5),
	NOT_FAILED = BIT(6),
	RUNNING = BOOTED | NOT_FAILED,
	SETTING_UP = ADMIN | INSTANCE | INACTIVE,
};

struct operation {
	int (*run)(struct nagi_admin_call *call);
	unsigned int needs;
	size_t item_size; /* Zero if it takes no input. */
	size_t fewest, most;
};

#define ONE(type) sizeof(type), 1, 1
#define UP_TO(count, type) sizeof(type), 0, count

static const struct operation operations[NAGI_ADMIN_OPERATIONS] = {
	[NAGI_LIST_INSTANCES] = { nagi_report_instances },
	[NAGI_LIST_CPUS] = { nagi_report_cpus },
	[NAGI_LIST_CHUNKS] = { nagi_report_chunks },
	[NAGI_LIST_JOBS] = { nagi_report_jobs, INSTANCE },
	[NAGI_GET_STATUS] = { nagi_report_status, INSTANCE },
	[NAGI_GET_PROGRESS] = { nagi_report_progress, NO_LOCK },
	[NAGI_ASK_ABOUT_TASK] = { nagi_answer_about_task, NO_LOCK, ONE(struct nagi_task_question) },
	[NAGI_DESCRIBE_DEVICE] = { nagi_report_device },
	[NAGI_READ_LOG] = { nagi_report_log, OPENED | INSTANCE },
	[NAGI_GET_USAGE] = { nagi_report_usage, OPENED | INSTANCE | RUNNING },
	[NAGI_RESERVE_CPUS] = { reserve_cpus, ADMIN, UP_TO(NAGI_MAX_CPUS, u32) },
	[NAGI_RELEASE_CPUS] = { release_cpus, ADMIN, UP_TO(NAGI_MAX_CPUS, u32) },
	[NAGI_RESERVE_MEMORY] = { reserve_memory, ADMIN | NO_LOCK, ONE(struct nagi_amounts) },
	[NAGI_RELEASE_MEMORY] = { release_memory, ADMIN, ONE(struct nagi_amounts) },
	[NAGI_CREATE] = { nagi_instance_create, ADMIN },
	[NAGI_DESTROY] = { nagi_instance_destroy, ADMIN | INSTANCE },
	[NAGI_ASSIGN_CPUS] = { nagi_instance_assign_cpus, SETTING_UP, UP_TO(NAGI_MAX_CPUS, u32) },
	[NAGI_UNASSIGN_CPUS] = { nagi_instance_unassign_cpus, SETTING_UP,
				 UP_TO(NAGI_MAX_CPUS, u32) },
	[NAGI_ASSIGN_MEMORY] = { nagi_instance_assign_memory, SETTING_UP,
				 ONE(struct nagi_amounts) },
	[NAGI_UNASSIGN_MEMORY] = { nagi_instance_unassign_memory, SETTING_UP,
				   ONE(struct nagi_amounts) },
	[NAGI_SET_ROUTES] = { nagi_instance_set_routes, SETTING_UP,
			      UP_TO(NAGI_MAX_CPUS, struct nagi_route) },
	[NAGI_SET_IMAGE] = { nagi_instance_set_image, SETTING_UP, UP_TO(NAGI_CHUNK_ALIGN, char) },
	[NAGI_SET_KARGS] = { nagi_instance_set_kargs, SETTING_UP,
			     UP_TO(NAGI_KARGS_SIZE - 1, char) },
	[NAGI_BOOT] = { nagi_instance_boot, SETTING_UP },
	[NAGI_SHUT_DOWN] = { nagi_instance_shut_down, ADMIN | INSTANCE },
	[NAGI_FREEZE] = { nagi_instance_freeze, ADMIN | INSTANCE | RUNNING },
	[NAGI_THAW] = { nagi_instance_thaw, ADMIN | INSTANCE | RUNNING },
	[NAGI_CLEAR_LOG] = { nagi_instance_clear_log, ADMIN | INSTANCE },
	[NAGI_WATCH_STATUS] = { nagi_instance_watch, ADMIN | INSTANCE },
	[NAGI_CAUSE_PANIC] = { nagi_instance_cause_panic, ADMIN | INSTANCE | RUNNING },
	[NAGI_CAUSE_HANG] = { nagi_instance_cause_hang, ADMIN | INSTANCE | RUNNING },
	[NAGI_GET_LAYOUT] = { nagi_report_layout, ADMIN | INSTANCE | BOOTED },
	[NAGI_READ_MEMORY] = { nagi_report_block, ADMIN | INSTANCE | BOOTED },
	[NAGI_SET_COUNTERS] = { nagi_instance_set_counters, ADMIN | INSTANCE | BOOTED,
				UP_TO(NAGI_INSTANCE_COUNTERS, struct nagi_counter_wish) },
	[NAGI_ENABLE_COUNTERS] = { nagi_instance_enable_counters, ADMIN | INSTANCE | BOOTED },
	[NAGI_READ_COUNTERS] = { nagi_instance_read_counters, ADMIN | INSTANCE | BOOTED },
};

static int run_on_instance(const struct operation *operation, struct nagi_admin_call *call,
			   s64 index)
{
	struct nagi_instance *instance = nagi_find_instance(index);

	if (!instance)
		return nagi_refuse(call->why, -ENOENT, "there is no instance %lld", index);
	if (operation->needs & INACTIVE && instance->run)
		return nagi_refuse(call->why, -EBUSY,
				   "instance %lld has booted: shut it down first", index);
	if (operation->needs & BOOTED && !instance->run)
		return nagi_refuse(call->why, -EINVAL, "instance %lld has not booted", index);
	if (operation->needs & NOT_FAILED &&
	    READ_ONCE(instance->run->status) != NAGI_STATUS_RUNNING)
		return nagi_refuse(call->why, -EINVAL, "instance %lld is not running", index);
	call->instance = instance;
	call->device = instance->device;
	return operation->run(call);
}

static int run(const struct operation *operation, struct nagi_admin_call *call, s64 index)
{
	int result;

	if (operation->needs & NO_LOCK)
		return operation->run(call);
	result = nagi_admin_enter();
	if (result)
		return result;
	result = operation->needs & INSTANCE ? run_on_instance(operation, call, index)
					     : operation->run(call);
	nagi_admin_leave();
	return result;
}

static void *copy_input(const struct operation *operation, const struct nagi_admin_request *request)
{
	const u64 items = request->size / operation->item_size;
	void *input;

	if (request->size % operation->item_size || items < operation->fewest ||
	    items > operation->most)
		return ERR_PTR(-EINVAL);
	input = nagi_zalloc(request->size);
	if (!input)
		return ERR_PTR(-ENOMEM);
	if (copy_from_user(input, u64_to_user_ptr(request->data), request->size)) {
		kvfree(input);
		return ERR_PTR(-EFAULT);
	}
	return input;
}

static int serve(const struct operation *operation, struct nagi_device *device,
		 struct nagi_admin_request *request)
{
	struct nagi_admin_call call = { .device = device,
					.argument = request->argument,
					.why = &request->why };
	int result;

	if (operation->item_size) {
		call.input = copy_input(operation, request);
		if (IS_ERR(call.input))
			return PTR_ERR(call.input);
		call.input_size = request->size;
	}
	result = run(operation, &call, request->instance);
	if (result >= 0 && call.output &&
	    copy_to_user(u64_to_user_ptr(request->data), call.output,
			 min_t(u64, request->size, call.output_size)))
		result = -EFAULT;
	request->size = call.output_size;
	kvfree(call.output);
	kvfree(call.input);
	return result;
}

long nagi_admin_ioctl(struct nagi_device *device, struct nagi_instance *opened,
		      unsigned int command, void __user *argument)
{
	const unsigned int number = _IOC_NR(command);
	const struct operation *operation;
	struct nagi_admin_request request;
	int result;

	if (number >= NAGI_ADMIN_OPERATIONS || command != NAGI_ADMIN_IOCTL(number))
		return -ENOTTY;
	operation = &operations[array_index_nospec(number, NAGI_ADMIN_OPERATIONS)];
	if (operation->needs & (opened ? ADMIN : ADMIN | OPENED) && !capable(CAP_SYS_ADMIN))
		return -EPERM;
	if (copy_from_user(&request, argument, sizeof(request)))
		return -EFAULT;
	if (request.build_id != NAGI_BUILD_ID)
		return -EPROTO;

	if (opened)
		request.instance = opened->index;
	memset(&request.why, 0, sizeof(request.why));
	result = serve(operation, device, &request);
	return copy_to_user(argument, &request, sizeof(request)) ? -EFAULT : result;
}
