// One partition, and the LWK that may be running on it.
#pragma once

#include <optional>

#include "ihk/lib/device.h"
#include "ihk/lib/lists.h"

namespace nagi::ihk {

CpuList numbers_of(const std::vector<nagi_cpu_status>& cpus);

// One of the words of `ihkosctl get status`.
std::string_view name_of(uint64_t status);

inline bool is_frozen(uint64_t status)
{
    return status == NAGI_STATUS_FREEZING || status == NAGI_STATUS_FROZEN;
}

// Without a group, only the user may run jobs. With neither, everyone may.
struct Owner {
    std::optional<uid_t> user;
    std::optional<gid_t> group;
};

void set_owner(int index, const Owner& owner);

// Throws unless the driver would take them.
void check_kargs(std::string_view arguments);

class Instance {
public:
    // Opens its own device, so the caller needs the right to, and the instance stays while this does.
    explicit Instance(int index) : device_(instance_path(index), index) {}
    // Goes through /dev/mcd0, which anyone may read.
    static Instance through_pool(int index) { return Instance(Device(pool_path(), index)); }

    int index() const { return device_.instance(); }
    nagi_device_status describe_device() const { return device_.describe(index()); }
    int device_index() const { return static_cast<int>(describe_device().index); }

    void assign(const CpuList& cpus) const { device_.send(NAGI_ASSIGN_CPUS, cpus); }
    void release(const CpuList& cpus) const { device_.send(NAGI_UNASSIGN_CPUS, cpus); }
    void assign(const nagi_amounts& amounts) const { device_.send(NAGI_ASSIGN_MEMORY, amounts.bytes); }
    void release(const nagi_amounts& amounts) const { device_.send(NAGI_UNASSIGN_MEMORY, amounts.bytes); }
    void set_routes(const Routes& routes) const { device_.send(NAGI_SET_ROUTES, routes); }
    // As read_image() gives it.
    void set_image(std::string_view image) const { device_.send(NAGI_SET_IMAGE, image); }
    void set_kargs(std::string_view arguments) const;

    // A core counts as hung after so many seconds without progress. Zero picks the driver's default.
    void boot(unsigned hang_seconds = 0) const { device_.ask(NAGI_BOOT, hang_seconds); }
    void shut_down() const { device_.ask(NAGI_SHUT_DOWN); }

    // The first only begins it. The second gives the threads some seconds to stop.
    void freeze() const { device_.ask(NAGI_FREEZE); }
    void await_frozen() const;
    void thaw() const { device_.ask(NAGI_THAW); }

    nagi_instance_status status() const;
    nagi_instance_usage usage() const;
    std::vector<nagi_cpu_status> cores() const;
    CpuList cpus() const { return numbers_of(cores()); }
    Routes routes() const;
    Chunks chunks() const;
    std::vector<nagi_job_status> jobs() const;

    std::string log() const;
    void clear_log() const { device_.ask(NAGI_CLEAR_LOG); }

    // An eventfd that counts panics and hangs.
    File watch_status() const;
    void cause_panic(unsigned cpu) const { device_.ask(NAGI_CAUSE_PANIC, cpu); }
    void cause_hang(unsigned cpu) const { device_.ask(NAGI_CAUSE_HANG, cpu); }

    const Device& device() const { return device_; }

private:
    explicit Instance(Device device) : device_(std::move(device)) {}

    Device device_;
};

} // namespace nagi::ihk
