#include "ihk/lib/device.h"

#include <fcntl.h>
#include <sys/ioctl.h>

#include "ihk/lib/error.h"
#include "nagi_build_id.h"

namespace nagi::ihk {
namespace {

File open_device(const std::string& path, int instance)
{
    File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file.get() < 0 && (errno == ENOENT || errno == ENXIO || errno == ENODEV)) {
        if (path == pool_path() || !driver_is_loaded())
            throw Error(ENOENT,
                        "the driver is not loaded: boot an LWK with mcreboot.sh, or run 'modprobe nagi'");
        throw Error(ENOENT, "there is no instance {}", instance);
    }
    check(file.get() >= 0, "open", path);
    return file;
}

const char* explain(int number)
{
    switch (number) {
    case EPERM:
        return "only root may do that: it needs CAP_SYS_ADMIN";
    case EPROTO:
        return "the loaded driver comes from another build of Nagi: stop it with its own mcstop+release.sh";
    case ENOMEM:
        return "Linux is out of memory";
    case EINTR:
        return "interrupted";
    default:
        return std::strerror(number);
    }
}

} // namespace

std::string pool_path(int device) { return fmt::format("/dev/mcd{}", device); }

std::string instance_path(int index) { return fmt::format("/dev/mcos{}", index); }

bool has_device(int device) { return access(pool_path(device).c_str(), F_OK) == 0; }

bool driver_is_loaded() { return has_device(host_device); }

std::vector<int> devices()
{
    std::vector<int> found;
    for (int device = host_device; device < NAGI_MAX_DEVICES; device++) {
        if (has_device(device))
            found.push_back(device);
    }
    return found;
}

Device::Device(const std::string& path, int instance)
    : file_(open_device(path, instance)), instance_(instance)
{
}

Chunks Device::chunks_of(int owner) const
{
    const Chunks chunks = list<nagi_chunk_status>(NAGI_LIST_CHUNKS, owner);
    return std::ssize(chunks) <= most_chunks ? chunks : one_for_each_node(add_up(chunks));
}

nagi_device_status Device::describe(int owner) const
{
    return list<nagi_device_status>(NAGI_DESCRIBE_DEVICE, owner, 1).at(0);
}

int Device::call(nagi_admin_operation operation, int64_t argument, const void* data, size_t& size) const
{
    nagi_admin_request request{
        NAGI_BUILD_ID, reinterpret_cast<uintptr_t>(data), size, argument, instance_, {}};
    const int result = ioctl(file_.get(), NAGI_ADMIN_IOCTL(operation), &request);
    if (const int number = errno; result < 0)
        throw Error(number, "{}", request.why.text[0] ? request.why.text : explain(number));
    size = request.size;
    return result;
}

} // namespace nagi::ihk
