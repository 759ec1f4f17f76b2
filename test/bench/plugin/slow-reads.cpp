// A QEMU plugin that makes each read of the other machine's memory wait, as it would for PCIe. It watches
// only the kernels, so that a program computes as fast as without it.
//
//     -plugin slow-reads.so,side=host|card,ns=DELAY
#include "test/bench/plugin/aperture.h"
#include "test/bench/plugin/code.h"

#include <chrono>
#include <cstdlib>

namespace {

using namespace bench;
using Clock = std::chrono::steady_clock;

std::chrono::nanoseconds delay;

void accessed(unsigned, QemuAccess access, uint64_t address, void*)
{
    if (qemu_plugin_mem_is_store(access) || !aperture::offset_of(*qemu_plugin_get_hwaddr(access, address)))
        return;
    for (const auto end = Clock::now() + delay; Clock::now() < end;)
        continue;
}

void watch_block(QemuPluginId, QemuBlock* block)
{
    aperture::locate();
    if (!is_kernel(qemu_plugin_tb_vaddr(block)))
        return;
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++)
        watch_accesses(qemu_plugin_tb_get_insn(block, i), accessed);
}

} // namespace

extern "C" {

int qemu_plugin_version = qemu_interface_version;

int qemu_plugin_install(QemuPluginId id, const void*, int count, char** words)
{
    const Arguments arguments{{words, words + count}};
    aperture::configure(arguments);
    delay = std::chrono::nanoseconds(strtoul(arguments.need("ns"), nullptr, 10));
    qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block);
    return 0;
}
}
