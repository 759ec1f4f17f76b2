// mcstop+release.sh: stops the LWKs and gives Linux back all that was taken.
#include <algorithm>

#include "ihk/boot/holders.h"
#include "ihk/boot/installation.h"
#include "ihk/cli/command.h"
#include "ihk/cli/worker.h"
#include "ihk/lib/admin_lock.h"
#include "ihk/lib/error.h"
#include "ihk/lib/instance.h"
#include "ihk/lib/linux_settings.h"
#include "ihk/lib/pool.h"
#include "ihk/lib/topology_record.h"

namespace nagi::ihk {
namespace {

struct Options {
    Text device, instance, rmmod;
    bool kill = false, keep_driver = false;
};

// What is to be stopped. With neither, everything is.
struct Scope {
    std::optional<int> device;
    std::optional<uint32_t> instance;
};

void evict_users(const Instance& instance)
{
    set_owner(instance.index(), {.user = 0, .group = {}});
    instance.shut_down();
    kill_holders(instance_path(instance.index()));
}

void remove_instance(int index, bool kill)
{
    const Instance instance = Instance::through_pool(index);
    const int device = instance.device_index();
    const CpuList cpus = instance.cpus();
    nagi_amounts memory = add_up(instance.chunks());
    if (kill)
        evict_users(instance);
    destroy_instance(index);
    if (!has_device(device))
        return;

    // What I/O still pinned has gone back to Linux already.
    const Pool pool(device);
    const nagi_amounts pooled = add_up(pool.chunks());
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++)
        memory.bytes[node] = std::min(memory.bytes[node], pooled.bytes[node]);
    pool.release(memory);
    pool.release(cpus);
}

// Returns whether the driver now holds nothing.
bool give_back(const Scope& scope, bool kill)
{
    Pool().require_administrator();
    Indices doomed = find_instances(scope.device);
    if (scope.device && doomed.empty())
        const Pool must_exist(*scope.device);
    std::erase_if(doomed, [&](uint32_t index) { return scope.instance.value_or(index) != index; });
    if (!kill)
        require_unused(doomed, "end those first, or add -k to kill them");
    for (const int index : doomed)
        remove_instance(index, kill);
    for (const int device : scope.instance ? std::vector<int>{} : devices()) {
        if (scope.device.value_or(device) != device)
            continue;
        const Pool pool(device);
        pool.release(all_memory());
        pool.release(pool.cpus());
    }
    return find_instances().empty() &&
           std::ranges::all_of(devices(), [](int device) { return Pool(device).is_empty(); });
}

void stop(const Options& options, const Scope& scope)
{
    const AdminLock lock;
    stop_if_asked();
    ignore_requests_to_stop();
    try {
        if (driver_is_loaded() && !give_back(scope, options.kill))
            return;
    } catch (const Error& error) {
        // After an upgrade we cannot talk to the old driver, but it unloads if it holds nothing.
        if (error.number() != EPROTO || !unload_driver())
            throw;
    }
    restore_linux();
    for (int card = host_device + 1; card < NAGI_MAX_DEVICES;
         card++) // One that was removed has left its own.
        forget_topology(record_of_card(card).c_str());
    if (options.keep_driver || !driver_is_loaded())
        return;
    if (options.kill) {
        for (const int device : devices())
            kill_holders(pool_path(device));
    }
    if (!unload_driver())
        say("note: everything is given back, but the driver stays loaded, because a process still uses it");
}

} // namespace
} // namespace nagi::ihk

int main(int argc, char** argv)
{
    using namespace nagi::ihk;
    Command command("mcstop+release.sh",
                    "Stop the lightweight kernels, and give their CPUs and memory back to Linux.");
    Options options;
    command.flag("-k,--kill", options.kill, "Kill the jobs, and other processes that have the devices open");
    command.flag("-R,--keep-driver", options.keep_driver, "Leave the driver loaded");
    command.option("--device", "N", options.device, "Stop and release only this card, or with 0 the host");
    command.option("--instance", "N", options.instance, "Stop and release only this instance");
    command.option("-r", "PATH", options.rmmod, "McKernel's: accepted, and not needed");
    return command.run(argc, argv, [&] {
        Scope scope;
        if (options.device)
            scope.device = parse_number(*options.device, "device", NAGI_MAX_DEVICES);
        if (options.instance)
            scope.instance = parse_number(*options.instance, "instance", NAGI_MAX_INSTANCES);
        if (!driver_is_loaded() && (geteuid() != 0 || access(state_directory, F_OK) != 0))
            return;
        become_root(argv);
        run_in_worker([&] { stop(options, scope); });
    });
}
