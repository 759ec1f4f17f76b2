// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/uapi/devices.h"

#include <linux/device.h>
#include <linux/fs.h>
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "ihk/abi/job.h"
#include "linux-driver/uapi/admin.h"
#include "linux-driver/uapi/jobs.h"

static int major;
static struct class instance_class = { .name = "mcos" };

static int open_instance(struct inode *inode, struct file *file)
{
	file->private_data = nagi_instance_open(iminor(inode));
	return file->private_data ? nonseekable_open(inode, file) : -ENXIO;
}

static int close_instance(struct inode *inode, struct file *file)
{
	nagi_instance_close(file->private_data);
	return 0;
}

static long job_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct nagi_run *run;
	long result = -ENXIO;

	if (~file->f_mode & (FMODE_READ | FMODE_WRITE))
		return -EACCES;
	run = nagi_instance_get_run(file->private_data);
	if (!run)
		return result;
	if (READ_ONCE(run->status) == NAGI_STATUS_RUNNING)
		result = nagi_job_ioctl(run->context, command, argument);
	nagi_run_put(run);
	return result;
}

static long instance_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	struct nagi_instance *instance = file->private_data;

	if (_IOC_TYPE(command) == NAGI_JOB_IOCTL_TYPE)
		return job_ioctl(file, command, argument);
	return nagi_admin_ioctl(instance->device, instance, command, (void __user *)argument);
}

static const struct file_operations instance_operations = {
	.owner = THIS_MODULE,
	.open = open_instance,
	.release = close_instance,
	.unlocked_ioctl = instance_ioctl,
};

/* One that is open when its card goes serves the card that comes in its place. */
static struct pool_file {
	struct miscdevice misc;
	char name[8];
} pool_files[NAGI_MAX_DEVICES];

static long pool_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	const struct pool_file *pool = container_of(file->private_data, struct pool_file, misc);

	return nagi_admin_ioctl(&nagi_devices[pool - pool_files], NULL, command,
				(void __user *)argument);
}

static const struct file_operations pool_operations = {
	.owner = THIS_MODULE,
	.open = nonseekable_open,
	.unlocked_ioctl = pool_ioctl,
};

/* Anyone may look, as in /proc. Changes need CAP_SYS_ADMIN, whatever the mode. */
int nagi_add_pool_file(unsigned int index)
{
	struct pool_file *pool = &pool_files[index];

	snprintf(pool->name, sizeof(pool->name), "mcd%u", (u8)index);
	pool->misc = (struct miscdevice){ .minor = MISC_DYNAMIC_MINOR,
					  .name = pool->name,
					  .fops = &pool_operations,
					  .mode = 0644 };
	return nagi_allocation_fails() ? -ENOMEM : misc_register(&pool->misc);
}

void nagi_remove_pool_file(unsigned int index)
{
	misc_deregister(&pool_files[index].misc);
}

/* It names no mode, so that udev leaves alone the one that the administrator sets. */
int nagi_add_instance_file(unsigned int index, const char *name)
{
	if (nagi_allocation_fails())
		return -ENOMEM;
	return PTR_ERR_OR_ZERO(
		device_create(&instance_class, NULL, MKDEV(major, index), NULL, "%s", name));
}

void nagi_remove_instance_file(unsigned int index)
{
	device_destroy(&instance_class, MKDEV(major, index));
}

int nagi_devices_init(void)
{
	int err;

	major = register_chrdev(0, "mcos", &instance_operations);
	if (major < 0)
		return major;
	err = class_register(&instance_class);
	if (err)
		goto out_chrdev;
	err = nagi_add_pool_file(0);
	if (err)
		goto out_class;
	return 0;

out_class:
	class_unregister(&instance_class);
out_chrdev:
	unregister_chrdev(major, "mcos");
	return err;
}

void nagi_devices_exit(void)
{
	nagi_remove_pool_file(0);
	class_unregister(&instance_class);
	unregister_chrdev(major, "mcos");
}
