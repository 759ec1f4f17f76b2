// The CPUs and memory that are taken from Linux, and the instances that they can be assigned to.
#pragma once

#include <optional>

#include "ihk/lib/device.h"
#include "ihk/lib/lists.h"

namespace nagi::ihk {

using Indices = std::vector<uint32_t>;

// Those of one device, or of all. An instance outlasts a card that is removed.
Indices find_instances(std::optional<int> device = {});

// Shuts it down first. It waits a second for the instance's users to leave.
void destroy_instance(int index);

class Pool {
public:
    explicit Pool(int device = host_device);

    bool is_card() const { return index_ != host_device; }
    nagi_device_status describe() const { return device_.describe(NAGI_POOL); }

    // Of what a node can spare, for "all".
    static constexpr int default_percent = 95;

    void reserve(const CpuList& cpus) const;
    void release(const CpuList& cpus) const;
    void reserve(const nagi_amounts& amounts, int percent = default_percent) const;
    void release(const nagi_amounts& amounts) const;
    nagi_progress progress() const;

    // What is reserved and not assigned.
    CpuList cpus() const;
    Chunks chunks() const;
    bool is_empty() const { return cpus().empty() && chunks().empty(); }

    // Only root can open the new instance's device. Returns its index.
    int create(int index = NAGI_ANY_INSTANCE) const;
    int create_for_everyone() const;
    // These concern only instances that draw on this pool.
    void destroy(int index) const;
    Indices instances() const { return find_instances(index_); }

    // Throws unless the caller may change things.
    void require_administrator() const;

private:
    bool holds_cpus() const;
    void prepare_for_first_cpu() const;
    void tidy_after_last_cpu() const;
    void take_from_linux(const CpuList& cpus) const;

    int index_;
    Device device_;
};

} // namespace nagi::ihk
