// Lays out the records of ihk/abi/boot.h, and starts the cores one by one.
#include "kernel/hal/boot.h"
#include "base/atomic.h"
#include "kernel/hal/entry.h"
#include "test/machine/hardware/cores.h"

namespace sim {
namespace {

using nagi::direct;

constexpr unsigned first_cpu = 2; // So that an index is not mistaken for Linux's number.
constexpr size_t node_stride = size_t{2} << 30;

PhysAddr write_records(const Shape& shape)
{
    PhysAddr next = partition_start;
    const auto take = [&](size_t size) { return raw(std::exchange(next, next + nagi::align_up(size))); };
    const PhysAddr record{take(sizeof(nagi_boot))};
    nagi_boot& boot = *direct<nagi_boot>(record);
    boot.log = take(sizeof(nagi_log));
    boot.chunks = take(shape.nodes * sizeof(nagi_chunk));
    boot.chunk_count = boot.linux_nodes = shape.nodes;
    boot.core_count = shape.cores;
    boot.cycles_khz = millisecond;
    boot.clock.scale = boot.card_clock.monotonic.later.scale = uint64_t{1} << 32;
    if (shape.is_card)
        boot.crossing = {page_size, large_page_size - page_size, 0};
    for (unsigned index = 0; index < shape.cores; index++) {
        boot.cores[index] = take(sizeof(nagi_core_record));
        nagi_core_record& core = *direct<nagi_core_record>(PhysAddr{boot.cores[index]});
        core.cpu = first_cpu + index;
        core.node = index * shape.nodes / shape.cores;
        core.hardware_id = index;
        core.reflection = boot.cores[index] + offsetof(nagi_core_record, channel);
        core.bell =
            boot.cores[index - index % NAGI_BELL_CELLS] + offsetof(nagi_core_record, channel.to_linux);
    }
    for (unsigned node = 0; node < shape.nodes; node++)
        direct<nagi_chunk>(PhysAddr{boot.chunks})[node] = {raw(partition_start) + node * node_stride,
                                                           (shape.mebibytes << 20) / shape.nodes,
                                                           node == 0 ? next - partition_start : 0, node};
    return record;
}

} // namespace

void boot(const Shape& shape)
{
    install_memory();
    const PhysAddr record = write_records(shape);
    cores.resize(shape.cores);
    for (unsigned index = 0; index < shape.cores; index++) {
        Core& core = cores[index];
        core.actor = &start_actor([=] { nagi::entry::start_core(nagi::entry::prepare_core(record, index)); });
        core.actor->core = &core;
        const auto& own = *direct<nagi_core_record>(PhysAddr{direct<nagi_boot>(record)->cores[index]});
        spin_until([&] { return nagi::load_acquire(own.started) != 0; });
    }
}

} // namespace sim
