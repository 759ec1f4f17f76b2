#include "ihk/abi/boot.h"
#include "nagi_build_id.h"

extern "C" const char boot_entry[], image_size[];

// A nagi_image_header, with the types that let the linker fill it in.
extern "C" [[gnu::section(".header"), gnu::used]] const struct ImageHeader {
    __u64 magic;
    __u64 build_id;
    const char* entry;
    const char* memory_size;
    __u64 page_size;
} image_header{NAGI_IMAGE_MAGIC, NAGI_BUILD_ID, boot_entry, image_size, NAGI_PAGE_SIZE};

static_assert(sizeof image_header == sizeof(nagi_image_header));
