// Each call is one ioctl on the process's descriptor of the device.
#include <fcntl.h>
#include <sys/ioctl.h>

#include <atomic>
#include <cerrno>
#include <cstdint>

#include "comm/xpmem/device.h"

namespace {

constexpr int closed = -1;
std::atomic<int> shared_device{closed};

// No descriptor is ever closed, not even that of a thread that lost the race to open: XPMEM's own driver
// takes any close for the end of the process's segments.
int open_in_place_of(int stale)
{
    const int opened = open(XPMEM_DEV_PATH, O_RDWR | O_CLOEXEC);
    if (opened != closed) {
        shared_device.compare_exchange_strong(stale, opened);
    }
    return opened;
}

// `request` takes the descriptor, and returns what ioctl() does.
int on_device(auto request)
{
    if (const int device = shared_device.load(); device != closed) {
        const int result = request(device);
        if (result != -1 || errno != XPMEM_ERRNO_NOPROC) {
            return result;
        }
    }
    const int device = open_in_place_of(shared_device.load());
    return device == closed ? -1 : request(device);
}

int command(unsigned long number, void* arguments)
{
    return on_device([=](int device) { return ioctl(device, number, arguments); });
}

__u64 number_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

} // namespace

int xpmem_version() { return command(XPMEM_CMD_VERSION, nullptr); }

xpmem_segid_t xpmem_make(void* vaddr, size_t size, int permit_type, void* permit_value)
{
    xpmem_cmd_make make{number_of(vaddr), size, permit_type, number_of(permit_value), 0};
    return command(XPMEM_CMD_MAKE, &make) == -1 ? -1 : make.segid;
}

int xpmem_remove(xpmem_segid_t segid)
{
    xpmem_cmd_remove remove{segid};
    return command(XPMEM_CMD_REMOVE, &remove);
}

// Programs pass the segment's mode here too, and count on its being ignored: a driver refuses any value.
xpmem_apid_t xpmem_get(xpmem_segid_t segid, int flags, int permit_type, void* /*permit_value*/)
{
    xpmem_cmd_get get{segid, flags, permit_type, 0, 0};
    return command(XPMEM_CMD_GET, &get) == -1 ? -1 : get.apid;
}

int xpmem_release(xpmem_apid_t apid)
{
    xpmem_cmd_release release{apid};
    return command(XPMEM_CMD_RELEASE, &release);
}

void* xpmem_attach(xpmem_addr addr, size_t size, void* vaddr)
{
    xpmem_cmd_attach attach{addr.apid, addr.offset, size, number_of(vaddr), closed, 0};
    const int result = on_device([&](int device) {
        attach.fd = device;
        return ioctl(device, XPMEM_CMD_ATTACH, &attach);
    });
    return reinterpret_cast<void*>(result == -1 ? UINTPTR_MAX : attach.vaddr);
}

int xpmem_detach(void* vaddr)
{
    xpmem_cmd_detach detach{number_of(vaddr)};
    return command(XPMEM_CMD_DETACH, &detach);
}
