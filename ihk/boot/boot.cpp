#include "ihk/boot/boot.h"

#include <algorithm>

#include "ihk/boot/installation.h"
#include "ihk/cli/amounts.h"
#include "ihk/lib/error.h"

namespace nagi::ihk {
namespace {

constexpr unsigned log_lines_shown = 30;

void reserve_lacking_memory(int device, const nagi_amounts& wanted, const nagi_amounts& held, Undo& undo)
{
    nagi_amounts lacking{};
    for (unsigned node = 0; node < NAGI_MAX_NODES; node++) {
        if (wanted.bytes[node] == NAGI_ALL_MEMORY)
            lacking.bytes[node] = held.bytes[node] == 0 ? NAGI_ALL_MEMORY : 0;
        else
            lacking.bytes[node] = wanted.bytes[node] - std::min(wanted.bytes[node], held.bytes[node]);
    }
    if (is_empty(lacking))
        return;
    const Pool pool(device);
    reserve_showing_progress(pool, lacking);
    undo.add([device, lacking] { Pool(device).release(lacking); });
}

void reserve_lacking_cpus(int device, CpuList cpus, const CpuList& held, Undo& undo)
{
    std::erase_if(cpus, [&](uint32_t cpu) { return std::ranges::count(held, cpu) != 0; });
    Pool(device).reserve(cpus);
    undo.add([device, cpus] { Pool(device).release(cpus); });
}

void show_end_of_log(const Instance& instance)
{
    const std::string log = instance.log();
    size_t start = log.size();
    for (unsigned lines = 0; start > 0 && (log[start - 1] != '\n' || ++lines <= log_lines_shown);)
        start--;
    std::fputs(log.c_str() + start, stderr);
}

void boot(const BootPlan& plan, int index, bool keep_failed, Undo& undo)
{
    const Instance instance = Instance::through_pool(index);
    instance.assign(plan.cpus);
    instance.assign(plan.memory);
    instance.set_routes(plan.routes);
    instance.set_image(plan.image);
    instance.set_kargs(plan.kargs);
    try {
        instance.boot(plan.hang_seconds);
    } catch (const Error&) {
        show_end_of_log(instance);
        if (keep_failed)
            undo.keep_change();
        throw;
    }
}

} // namespace

void load_driver(Undo& undo)
{
    if (!driver_is_loaded()) {
        load_driver();
        undo.add(unload_driver);
    }
}

int carry_out(const BootPlan& plan, const Holdings& holdings, bool keep_failed, Undo& undo)
{
    const int device = plan.device;
    load_driver(undo);
    Pool(device).require_administrator();
    require_unused(holdings.replaced, "end those first, or run 'mcstop+release.sh -k'");
    reserve_lacking_memory(device, plan.memory, holdings.memory, undo);
    reserve_lacking_cpus(device, plan.cpus, holdings.cpus, undo);
    stop_if_asked();

    // What is destroyed cannot be brought back, so from here the only way is forward.
    ignore_requests_to_stop();
    for (const int old : holdings.replaced)
        Pool(device).destroy(old);
    // On a card "all" is whatever is free now, and not only what the last boot had.
    if (device != host_device && plan.memory.bytes[0] == NAGI_ALL_MEMORY)
        Pool(device).release(all_memory());
    // Memory that I/O still pinned has gone back to Linux.
    reserve_lacking_memory(device, plan.memory, add_up(Pool(device).chunks()), undo);

    const int index = Pool(device).create(plan.instance.value_or(NAGI_ANY_INSTANCE));
    undo.add([device, index] { Pool(device).destroy(index); });
    boot(plan, index, keep_failed, undo);
    set_owner(index, plan.owner);
    if (const std::string path = pool_path(device); !plan.instance)
        check(chown(path.c_str(), plan.owner.user.value_or(0), plan.owner.group.value_or(0)) == 0,
              "set the owner of", path);
    return index;
}

} // namespace nagi::ihk
