// A QEMU plugin that reports the atomic operations which one machine makes on the other's memory. QEMU makes
// them work, and PCIe would not. It watches only locked instructions, and so costs little.
//
//     -plugin atomics.so,side=host|card,log=FILE
//
// Each guilty instruction adds one line: the side, the CPU, its address, and the place in the other's RAM.
#include "test/bench/plugin/aperture.h"
#include "test/bench/plugin/code.h"

#include <cinttypes>
#include <cstdio>
#include <mutex>
#include <set>

namespace {

using namespace bench;

std::mutex lock; // For the two below.
std::set<uint64_t> reported;
FILE* log_file = nullptr;

// QEMU reports an atomic operation as one store, or as a load and a store. If the store faults, as it does
// where the LWK takes the operation over, the load is no offence.
void accessed(unsigned cpu, QemuAccess access, uint64_t address, void* data)
{
    if (!qemu_plugin_mem_is_store(access))
        return;
    const auto offset = aperture::offset_of(*qemu_plugin_get_hwaddr(access, address));
    if (!offset)
        return;
    const auto code = reinterpret_cast<uint64_t>(data);
    const std::lock_guard guard(lock);
    if (!reported.insert(code).second)
        return;
    fprintf(log_file, "%s %u %016" PRIx64 " %#" PRIx64 "\n", aperture::is_on_card() ? "card" : "host", cpu,
            code, *offset);
    fflush(log_file);
}

void watch_block(QemuPluginId, QemuBlock* block)
{
    aperture::locate();
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
        QemuInstruction* const instruction = qemu_plugin_tb_get_insn(block, i);
        if (is_locked(bytes_of(instruction)))
            watch_accesses(instruction, accessed);
    }
}

} // namespace

extern "C" {

int qemu_plugin_version = qemu_interface_version;

int qemu_plugin_install(QemuPluginId id, const void*, int count, char** words)
{
    const Arguments arguments{{words, words + count}};
    aperture::configure(arguments);
    log_file = arguments.open("log");
    qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block);
    return 0;
}
}
