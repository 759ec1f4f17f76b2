// SPDX-License-Identifier: GPL-2.0
#include "linux-driver/partition/image.h"

#include <crypto/sha2.h>
#include <linux/security.h>

#include "nagi_build_id.h"
#if NAGI_PAGE_SHIFT == 16
#include "64k/nagi_image_digest.h"
#else
#include "nagi_image_digest.h"
#endif

static bool is_our_own(const void *image, size_t size)
{
	static const u8 own[SHA256_DIGEST_SIZE] = NAGI_IMAGE_DIGEST;
	u8 digest[SHA256_DIGEST_SIZE];

	sha256(image, size, digest);
	return !memcmp(digest, own, sizeof(own));
}

int nagi_check_image(const struct nagi_image_header *image, size_t size, struct nagi_refusal *why)
{
	if (size < sizeof(*image) || image->magic != NAGI_IMAGE_MAGIC)
		return nagi_refuse(why, -EINVAL, "the file is not an image of the LWK");
	if (image->build_id != NAGI_BUILD_ID)
		return nagi_refuse(why, -EINVAL,
				   "the image and the driver come from different builds");
	if (image->page_size != PAGE_SIZE)
		return nagi_refuse(why, -EINVAL,
				   "the image is for pages of %llu KiB, but Linux's have %lu KiB",
				   image->page_size >> 10, PAGE_SIZE >> 10);
	if (image->memory_size < size || image->memory_size > NAGI_CHUNK_ALIGN ||
	    image->entry - NAGI_IMAGE_BASE >= size)
		return nagi_refuse(why, -EINVAL, "the image's header is damaged");
	/* An image runs in ring 0, as a module does. This one's signature covers the digest. */
	if (!is_our_own(image, size) && security_locked_down(LOCKDOWN_MODULE_SIGNATURE))
		return nagi_refuse(
			why, -EKEYREJECTED,
			"Linux is locked down, and this is not the image that the module was built with");
	return 0;
}
