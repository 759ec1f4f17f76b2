// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/xpmem.h"

#include <linux/miscdevice.h>
#include <linux/module.h>
#include <linux/namei.h>
#include <linux/uaccess.h>

#include "ihk/abi/attach.h"
#include "linux-driver/job/lookup.h"
#include "linux-driver/memory/attachment.h"

#define INTERFACE_VERSION 0x26005 /* XPMEM 2.6.5 */

static bool has_device = true;
module_param_named(xpmem, has_device, bool, 0444);
MODULE_PARM_DESC(xpmem, "Provide /dev/xpmem, unless another driver has that name");

/* Those who attach its memory would make their atomic operations across PCIe. */
static bool is_on_card(void)
{
	struct nagi_shadow *shadow = nagi_get_shadow_of(current);
	const bool has_card = shadow && shadow->space->lwk->link.card;

	if (shadow)
		nagi_shadow_put(shadow);
	return has_card;
}

static long make(struct xpmem_cmd_make __user *argument)
{
	struct xpmem_cmd_make wish;
	s64 id;

	if (copy_from_user(&wish, argument, sizeof(wish)))
		return -EFAULT;
	if (wish.permit_type != XPMEM_PERMIT_MODE || (wish.permit_value & ~0777ULL) ||
	    wish.vaddr >= TASK_SIZE)
		return -EINVAL;
	if (wish.size == XPMEM_MAXADDR_SIZE)
		wish.size = TASK_SIZE - wish.vaddr;
	if (!wish.size || wish.size > TASK_SIZE - wish.vaddr ||
	    !PAGE_ALIGNED(wish.vaddr | wish.size))
		return -EINVAL;
	if (is_on_card())
		return -EOPNOTSUPP;
	id = nagi_make_offer(wish.vaddr, wish.size, wish.permit_value);
	if (id < 0)
		return id;
	if (!put_user(id, &argument->segid))
		return 0;
	nagi_withdraw_offer(id);
	return -EFAULT;
}

static long remove(const struct xpmem_cmd_remove __user *argument)
{
	s64 id;

	if (get_user(id, &argument->segid))
		return -EFAULT;
	return id > 0 ? nagi_withdraw_offer(id) : -EINVAL;
}

static long get(struct xpmem_cmd_get __user *argument)
{
	struct xpmem_cmd_get wish;
	s64 id;

	if (copy_from_user(&wish, argument, sizeof(wish)))
		return -EFAULT;
	if (wish.segid <= 0 || wish.flags < 0 || wish.flags > XPMEM_RDWR ||
	    wish.permit_type != XPMEM_PERMIT_MODE || wish.permit_value)
		return -EINVAL;
	id = nagi_get_permit(wish.segid, wish.flags == XPMEM_RDWR);
	if (id < 0)
		return id;
	if (!put_user(id, &argument->apid))
		return 0;
	nagi_give_up_permit(id);
	return -EFAULT;
}

static long release(const struct xpmem_cmd_release __user *argument)
{
	s64 id;
	int err;

	if (get_user(id, &argument->apid))
		return -EFAULT;
	err = id > 0 ? nagi_give_up_permit(id) : -EINVAL;
	if (!err)
		nagi_detach_all(id);
	return err;
}

/* Rounds the size up. On success @permit has a reference. */
static int read_wish(const struct xpmem_cmd_attach __user *argument, struct xpmem_cmd_attach *wish,
		     struct nagi_permit *permit)
{
	int err;

	if (copy_from_user(wish, argument, sizeof(*wish)))
		return -EFAULT;
	wish->size = PAGE_ALIGN(wish->size);
	if (wish->apid <= 0 || wish->offset < 0 || !wish->size || wish->vaddr >= TASK_SIZE ||
	    !PAGE_ALIGNED(wish->offset | wish->vaddr))
		return -EINVAL;
	err = nagi_use_permit(wish->apid, permit);
	if (err)
		return err;
	if (wish->offset < permit->offer->size && wish->size <= permit->offer->size - wish->offset)
		return 0;
	nagi_offer_put(permit->offer);
	return -EINVAL;
}

/* It may replace any mapping but an attachment, or the very memory that it is to show. */
static bool is_in_the_way(const struct xpmem_cmd_attach *wish, const struct nagi_offer *offer)
{
	const u64 source = offer->start + wish->offset, end = wish->vaddr + wish->size;

	return wish->vaddr && (nagi_has_attached(wish->vaddr, end) ||
			       (offer->lender->mm == current->mm && source < end &&
				wish->vaddr < source + wish->size));
}

static long plan(const struct xpmem_cmd_attach __user *argument)
{
	struct xpmem_cmd_attach wish;
	struct nagi_permit permit;
	long result = read_wish(argument, &wish, &permit);

	if (result)
		return result;
	result = (permit.offer->start + wish.offset) % NAGI_LOAN_BLOCK |
		 (permit.allows_writing ? NAGI_ATTACHMENT_WRITABLE : 0);
	if (is_in_the_way(&wish, permit.offer))
		result = -EINVAL;
	nagi_offer_put(permit.offer);
	return result;
}

static long attach(struct xpmem_cmd_attach __user *argument, bool is_planned)
{
	struct xpmem_cmd_attach wish;
	struct nagi_permit permit;
	unsigned long address;
	const int err = read_wish(argument, &wish, &permit);

	if (err)
		return err;
	if (!is_planned && is_in_the_way(&wish, permit.offer)) {
		nagi_offer_put(permit.offer);
		return -EINVAL;
	}
	address = nagi_attach(wish.apid, &permit, wish.offset, wish.size, wish.vaddr);
	if (IS_ERR_VALUE(address))
		return address;
	if (!put_user(address, &argument->vaddr))
		return 0;
	nagi_detach(address);
	return -EFAULT;
}

static long detach(const struct xpmem_cmd_detach __user *argument)
{
	u64 address;

	return get_user(address, &argument->vaddr) ?: nagi_detach(address);
}

static long serve(struct file *file, unsigned int command, unsigned long number)
{
	void __user *argument = (void __user *)number;

	switch (command) {
	case XPMEM_CMD_VERSION:
		return INTERFACE_VERSION;
	case XPMEM_CMD_MAKE:
		return make(argument);
	case XPMEM_CMD_REMOVE:
		return remove(argument);
	case XPMEM_CMD_GET:
		return get(argument);
	case XPMEM_CMD_RELEASE:
		return release(argument);
	case XPMEM_CMD_ATTACH:
	case NAGI_XPMEM_ATTACH_AS_PLANNED:
		return attach(argument, command != XPMEM_CMD_ATTACH);
	case XPMEM_CMD_DETACH:
		return detach(argument);
	case XPMEM_CMD_FORK_BEGIN: /* No page is pinned, so a fork needs no preparing. */
	case XPMEM_CMD_FORK_END:
		return 0;
	case NAGI_XPMEM_IDENTIFY:
		return NAGI_XPMEM_MARK;
	case NAGI_XPMEM_PLAN:
		return plan(argument);
	default:
		return -ENOTTY;
	}
}

static const struct file_operations operations = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = serve,
};

static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "xpmem",
	.fops = &operations,
	.mode = 0666,
};

/* Linux would refuse only a device of the same class, and with a trace of the stack. */
static bool name_is_taken(void)
{
	struct path path;

	if (kern_path(XPMEM_DEV_PATH, 0, &path))
		return false;
	path_put(&path);
	return true;
}

int nagi_xpmem_init(void)
{
	int err;

	if (!has_device)
		return 0;
	err = name_is_taken() ? -EEXIST : misc_register(&device);
	if (err != -EEXIST)
		return err;
	pr_info("leaving %s to the driver that has it\n", XPMEM_DEV_PATH);
	has_device = false;
	return 0;
}

void nagi_xpmem_exit(void)
{
	if (has_device)
		misc_deregister(&device);
}
