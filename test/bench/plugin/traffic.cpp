// A QEMU plugin that counts what crosses between a host and its card. Each of the two machines loads it.
//
//     -plugin traffic.so,side=host|card,ledger=FILE,log=FILE
//
// Each stretch in which a window was open, on any CPU of either, adds one line to the log: see ledger.h.
// QEMU reports each round of a REP, and each 8 bytes of a vector or an XSAVE, as an access of its own.
// It does not report walks of page tables, or DMA.
#include "test/bench/plugin/aperture.h"
#include "test/bench/plugin/code.h"
#include "test/bench/plugin/entrances.h"
#include "test/bench/plugin/ledger.h"

#include <utility>
#include <vector>

namespace {

using namespace bench;

constexpr uint64_t page_size = 4096;
constexpr uint64_t doorbell_register = 12; // The last of ivshmem's four.

Ledger* ledger = nullptr;
FILE* log_file = nullptr;
std::vector<char> in_window; // By CPU.

Tally& tally_of(unsigned cpu, uint64_t code)
{
    return ledger->tally_of({aperture::is_on_card(), cpu, code, entrances::of(cpu)});
}

// They fill only part of a page, and QEMU gives such a page no name. All that can be taken for them is the
// first entry of an MSI-X table, which is touched only to set an interrupt up.
bool is_link_register(const QemuPlace& place, uint64_t address)
{
    return place.is_io && address % page_size <= doorbell_register &&
           std::string_view(qemu_plugin_hwaddr_device_name(&place)).starts_with("anon");
}

void accessed(unsigned cpu, QemuAccess access, uint64_t address, void* code)
{
    if (!ledger->is_open())
        return;
    const QemuPlace& place = *qemu_plugin_get_hwaddr(access, address);
    const bool is_register = is_link_register(place, address);
    if (!is_register && !aperture::offset_of(place))
        return;
    Tally& tally = tally_of(cpu, reinterpret_cast<uint64_t>(code));
    const uint64_t size = uint64_t{1} << qemu_plugin_mem_size_shift(access);
    if (!qemu_plugin_mem_is_store(access)) {
        tally.reads++;
        tally.bytes_read += size;
    } else if (is_register && address % page_size == doorbell_register) {
        tally.doorbells++;
    } else {
        tally.writes++;
        tally.bytes_written += size;
    }
}

// No cache may have an instruction that lies across, so each run of it is a read.
void fetched(unsigned cpu, void* data)
{
    if (!ledger->is_open())
        return;
    const auto size_and_code = reinterpret_cast<int64_t>(data);
    Tally& tally = tally_of(cpu, size_and_code >> 4);
    tally.reads++;
    tally.bytes_read += size_and_code & 15;
}

void begin_window(unsigned cpu, void*)
{
    if (!std::exchange(in_window[cpu], true))
        ledger->open_window();
}

void end_window(unsigned cpu, void*)
{
    if (std::exchange(in_window[cpu], false) && ledger->close_last_window())
        ledger->settle(log_file);
}

void watch_block(QemuPluginId, QemuBlock* block)
{
    if (!aperture::is_on_card())
        entrances::watch(block);
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(block); i++) {
        QemuInstruction* const instruction = qemu_plugin_tb_get_insn(block, i);
        const Bytes code = bytes_of(instruction);
        if (is_mark(code, Mark::Begin))
            watch_runs(instruction, begin_window);
        else if (is_mark(code, Mark::End))
            watch_runs(instruction, end_window);
        else if (aperture::offset_of(qemu_plugin_insn_haddr(instruction)))
            watch_runs(instruction, fetched, qemu_plugin_insn_vaddr(instruction) << 4 | code.size());
        watch_accesses(instruction, accessed);
    }
}

// Watching every access would make Linux slow to boot. So it starts with the first code above 4 GiB that is
// not a kernel's, which is a program's loader. A reset has everything translated anew.
void await_program(QemuPluginId id, QemuBlock* block)
{
    const uint64_t address = qemu_plugin_tb_vaddr(block);
    if (is_kernel(address) || address >> 32 == 0)
        return;
    aperture::locate();
    qemu_plugin_reset(id,
                      [](QemuPluginId same) { qemu_plugin_register_vcpu_tb_trans_cb(same, watch_block); });
}

} // namespace

extern "C" {

int qemu_plugin_version = qemu_interface_version;

int qemu_plugin_install(QemuPluginId id, const void*, int count, char** words)
{
    const Arguments arguments{{words, words + count}};
    aperture::configure(arguments);
    ledger = &Ledger::map(arguments.need("ledger"));
    log_file = arguments.open("log");
    in_window.resize(qemu_plugin_n_max_vcpus());
    qemu_plugin_register_vcpu_tb_trans_cb(id, await_program);
    return 0;
}
}
