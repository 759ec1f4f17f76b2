#include "ihk/lib/pool.h"

#include <algorithm>

#include "ihk/lib/admin_lock.h"
#include "ihk/lib/card_record.h"
#include "ihk/lib/error.h"
#include "ihk/lib/instance.h"
#include "ihk/lib/linux_settings.h"
#include "ihk/lib/topology_record.h"
#include "ihk/lib/waiting.h"

namespace nagi::ihk {
namespace {

std::string path_of(int device)
{
    if (device != host_device && !has_device(device))
        throw Error(ENOENT, "there is no device {}: {}", device,
                    !NAGI_RUNS_CARDS     ? "only an x86-64 host can have cards"
                    : driver_is_loaded() ? "the driver has found no such card"
                                         : "the driver, which finds the cards, is not loaded");
    return pool_path(device);
}

} // namespace

Indices find_instances(std::optional<int> device)
{
    const Device driver(pool_path(), NAGI_POOL);
    Indices found;
    for (const uint32_t index : driver.list<uint32_t>(NAGI_LIST_INSTANCES)) {
        unless_gone([&] {
            if (!device || std::cmp_equal(driver.describe(index).index, *device))
                found.push_back(index);
        });
    }
    return found;
}

void destroy_instance(int index)
{
    const Device device(pool_path(), index);
    const auto try_to_destroy = [&device] {
        try {
            return device.ask(NAGI_DESTROY) == 0;
        } catch (const Error& error) {
            if (error.number() != EBUSY)
                throw;
            return false;
        }
    };
    if (!comes_true(try_to_destroy))
        device.ask(NAGI_DESTROY);
}

Pool::Pool(int device) : index_(device), device_(path_of(device), NAGI_POOL) {}

void Pool::require_administrator() const { device_.send(NAGI_RESERVE_CPUS, CpuList{}); }

bool Pool::holds_cpus() const
{
    const auto has_cpus = [this](int owner) {
        return !device_.list<nagi_cpu_status>(NAGI_LIST_CPUS, owner).empty();
    };
    return has_cpus(NAGI_POOL) || std::ranges::any_of(instances(), has_cpus);
}

void Pool::prepare_for_first_cpu() const
{
    if (is_card())
        record_card(describe(), record_of_card(index_).c_str());
    else
        prepare_linux();
}

void Pool::tidy_after_last_cpu() const
{
    if (is_card())
        forget_topology(record_of_card(index_).c_str());
    else
        restore_linux();
}

void Pool::take_from_linux(const CpuList& cpus) const
{
    const bool bus_locks_are_fatal = makes_bus_locks_fatal(first_line_of("/proc/cmdline"));
    take_at_full_speed(cpus, [&] {
        note_moved_interrupts([&] { device_.send(NAGI_RESERVE_CPUS, cpus, bus_locks_are_fatal); });
    });
}

void Pool::reserve(const CpuList& cpus) const
{
    require_administrator();
    if (cpus.empty())
        return;
    const AdminLock lock;
    try {
        if (!holds_cpus())
            prepare_for_first_cpu();
        if (is_card())
            device_.send(NAGI_RESERVE_CPUS, cpus);
        else
            take_from_linux(cpus);
    } catch (...) {
        if (!holds_cpus())
            tidy_after_last_cpu();
        throw;
    }
}

void Pool::release(const CpuList& cpus) const
{
    require_administrator();
    const AdminLock lock;
    device_.send(NAGI_RELEASE_CPUS, cpus);
    if (!is_card())
        restore_governors(cpus);
    if (!holds_cpus())
        tidy_after_last_cpu();
}

void Pool::reserve(const nagi_amounts& amounts, int percent) const
{
    device_.send(NAGI_RESERVE_MEMORY, amounts.bytes, percent);
}

void Pool::release(const nagi_amounts& amounts) const { device_.send(NAGI_RELEASE_MEMORY, amounts.bytes); }

nagi_progress Pool::progress() const { return device_.list<nagi_progress>(NAGI_GET_PROGRESS).at(0); }

CpuList Pool::cpus() const { return numbers_of(device_.list<nagi_cpu_status>(NAGI_LIST_CPUS, NAGI_POOL)); }

Chunks Pool::chunks() const { return device_.chunks_of(NAGI_POOL); }

int Pool::create(int index) const { return device_.ask(NAGI_CREATE, index); }

int Pool::create_for_everyone() const
{
    const int index = create();
    set_owner(index, {});
    return index;
}

void Pool::destroy(int index) const
{
    require_administrator();
    if (const int its = Instance::through_pool(index).device_index(); its != index_)
        throw Error(ENOENT, "instance {} belongs to device {}, not to device {}", index, its, index_);
    destroy_instance(index);
}

} // namespace nagi::ihk
