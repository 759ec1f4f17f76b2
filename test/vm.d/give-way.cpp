// A QEMU plugin that lets a spinning CPU give its host core away, as KVM does for a loop of PAUSEs.
// A guest has more CPUs than the host has cores, so the CPU that a spinner waits for is often not running.
// It also mends the race that patches.h describes.
#include "test/bench/plugin/qemu.h"
#include "test/vm.d/patches.h"

#include <algorithm>
#include <chrono>
#include <string_view>
#include <thread>

namespace {

// x86-64's PAUSE, and arm64's YIELD and WFE. None is an instruction of the other architecture.
constexpr std::string_view pause_codes[] = {"\xf3\x90", "\x3f\x20\x03\xd5", "\x5f\x20\x03\xd5"};

// IRETQ and ERET.
constexpr std::string_view return_codes[] = {"\x48\xcf", "\xe0\x03\x9f\xd6"};

// About as long as a CPU that is running takes to answer.
constexpr unsigned pauses_between_naps = 64;

// After a mere yield the host would not move a waiting thread over from another core.
constexpr std::chrono::microseconds nap{20};

void paused(unsigned, void*)
{
    thread_local unsigned pauses = 0;
    if (++pauses % pauses_between_naps == 0)
        std::this_thread::sleep_for(nap);
}

QemuPluginId own_id;
thread_local FreshCode fresh_code;

void watch_blocks(QemuPluginId id);

// A reset drops all translations before this CPU runs another block.
void returning(unsigned, void*)
{
    if (fresh_code.has_changed())
        qemu_plugin_reset(own_id, watch_blocks);
}

void watch_block(QemuPluginId, QemuBlock* block)
{
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); ++i) {
        QemuInstruction* instruction = qemu_plugin_tb_get_insn(block, i);
        const std::string_view code(static_cast<const char*>(qemu_plugin_insn_data(instruction)),
                                    qemu_plugin_insn_size(instruction));
        if (std::ranges::count(pause_codes, code))
            qemu_plugin_register_vcpu_insn_exec_cb(instruction, paused, qemu_reads_no_registers, nullptr);
        if (std::ranges::count(return_codes, code))
            qemu_plugin_register_vcpu_insn_exec_cb(instruction, returning, qemu_reads_no_registers, nullptr);
        if (static_cast<int64_t>(qemu_plugin_insn_vaddr(instruction)) < 0)
            fresh_code.note(qemu_plugin_insn_haddr(instruction), code);
    }
}

void watch_blocks(QemuPluginId id) { qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block); }

} // namespace

extern "C" {

int qemu_plugin_version = qemu_interface_version;

int qemu_plugin_install(QemuPluginId id, const void*, int, char**)
{
    own_id = id;
    watch_blocks(id);
    return 0;
}
}
