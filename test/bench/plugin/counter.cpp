// A QEMU plugin that counts, for each CPU, the instructions at kernel addresses and the crossings from
// user to kernel addresses. It knows nothing of either kernel, so it judges both alike.
//
//     -plugin counter.so,log=FILE[,paced=on]
//
// Each window between a CPU's Begin and End marks adds one line of JSON to the log. So does each stretch
// in which any window was open: it has each CPU's instructions at user addresses, and a profile of how often
// each kernel instruction ran, on all CPUs, and the cache lines that moved: see lines.h.
#include "test/bench/plugin/arguments.h"
#include "test/bench/plugin/code.h"
#include "test/bench/plugin/lines.h"
#include "test/bench/plugin/qemu.h"

#include <atomic>
#include <chrono>
#include <cinttypes>
#include <cstdio>
#include <deque>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace {

using namespace bench;

// Kernel code that QEMU runs as a unit.
struct Block {
    std::vector<uint64_t> addresses;
    bool may_repeat = false;
    std::atomic<uint64_t> profiled_runs = 0;
};

struct UserBlock {
    uint64_t last; // The address of that instruction.
    unsigned instructions;
    bool may_repeat;
};

struct Counts {
    uint64_t entries = 0;
    uint64_t instructions = 0;
    uint64_t repeats = 0;
    uint64_t user_instructions = 0;
};

// Written only by that CPU's own thread.
struct alignas(64) Cpu {
    Counts counts;
    const Block* previous = nullptr; // Null after user code.
    uint64_t last_user_address = 0;
    std::atomic<uint64_t> user_instructions = 0; // In all stretches.
    uint64_t user_instructions_logged = 0;       // Under the lock, by any thread.
    bool in_window = false;
    bool rests = false;
};

std::vector<Cpu> cpus;
std::atomic<unsigned> open_windows = 0;
std::atomic<int> at_work = 0; // In a window, and not resting.
QemuPluginId plugin_id;
bool is_paced = false; // All CPUs then share one thread of the host.
std::atomic<bool> watches_memory = false;

std::mutex lock; // For the three below.
std::deque<Block> blocks;
std::deque<UserBlock> user_blocks;
FILE* log_file = nullptr;

bool is_in_stretch(unsigned index)
{
    return at_work.load(std::memory_order_relaxed) > 0 && !cpus[index].rests;
}

void set_state(Cpu& cpu, bool in_window, bool rests)
{
    at_work += (in_window && !rests) - (cpu.in_window && !cpu.rests);
    cpu.in_window = in_window;
    cpu.rests = rests;
}

void ran_user_block(unsigned index, void* data)
{
    Cpu& cpu = cpus[index];
    const UserBlock& block = *static_cast<const UserBlock*>(data);
    const bool is_further_round = block.may_repeat && cpu.last_user_address == block.last;
    cpu.previous = nullptr;
    cpu.last_user_address = block.last;
    if (is_further_round || !is_in_stretch(index))
        return;
    cpu.counts.user_instructions += block.instructions;
    cpu.user_instructions.store(cpu.user_instructions.load(std::memory_order_relaxed) + block.instructions,
                                std::memory_order_relaxed);
}

void ran_kernel_block(unsigned index, void* data)
{
    Cpu& cpu = cpus[index];
    Block& block = *static_cast<Block*>(data);
    const Block* previous = cpu.previous;
    cpu.previous = &block;
    if (cpu.rests)
        return;
    if (!previous)
        cpu.counts.entries++;

    if (block.may_repeat && previous && previous->addresses.back() == block.addresses.back()) {
        cpu.counts.repeats++;
        return;
    }
    cpu.counts.instructions += block.addresses.size();
    if (is_in_stretch(index))
        block.profiled_runs.fetch_add(1, std::memory_order_relaxed);
}

void begin_window(unsigned index, void*)
{
    Cpu& cpu = cpus[index];
    cpu.counts = {};
    if (!cpu.in_window)
        open_windows++;
    set_state(cpu, true, cpu.rests);
}

void log_stretch()
{
    const char* separator = "";
    fputs("{\"user\":[", log_file);
    for (Cpu& cpu : cpus) {
        const uint64_t total = cpu.user_instructions.load(std::memory_order_relaxed);
        fprintf(log_file, "%s%" PRIu64, separator,
                total - std::exchange(cpu.user_instructions_logged, total));
        separator = ",";
    }
    separator = "";
    fputs("],\"profile\":[", log_file);
    for (Block& block : blocks) {
        if (block.profiled_runs.load(std::memory_order_relaxed) == 0)
            continue;
        const uint64_t runs = block.profiled_runs.exchange(0);
        for (const uint64_t address : block.addresses) {
            fprintf(log_file, "%s[%" PRIu64 ",%" PRIu64 "]", separator, address, runs);
            separator = ",";
        }
    }
    fputs("],\"moves\":", log_file);
    lines::log_moves(log_file);
    fputs("}\n", log_file);
}

void end_window(unsigned index, void*)
{
    Cpu& cpu = cpus[index];
    if (!cpu.in_window)
        return;
    set_state(cpu, false, cpu.rests);
    const bool was_last = --open_windows == 0;

    const std::lock_guard guard(lock);
    fprintf(log_file,
            "{\"cpu\":%u,\"entries\":%" PRIu64 ",\"instructions\":%" PRIu64 ",\"repeats\":%" PRIu64
            ",\"user_instructions\":%" PRIu64 "}\n",
            index, cpu.counts.entries, cpu.counts.instructions, cpu.counts.repeats,
            cpu.counts.user_instructions);
    if (was_last)
        log_stretch();
    fflush(log_file);
}

void rest(unsigned index, void*)
{
    set_state(cpus[index], cpus[index].in_window, true);
    if (!is_paced)
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
}

void work(unsigned index, void*) { set_state(cpus[index], cpus[index].in_window, false); }

void watch_block(QemuPluginId, QemuBlock* translated);

// A reset has everything translated anew. QEMU 7.2 can crash in one once it watches memory, so it never
// stops.
void follow_lines(unsigned, void*)
{
    lines::start(is_in_stretch);
    if (!watches_memory.exchange(true))
        qemu_plugin_reset(plugin_id,
                          [](QemuPluginId id) { qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block); });
}

void ignore_lines(unsigned, void*) { lines::stop(); }

constexpr std::pair<Mark, QemuExecuted> acts[] = {
    {Mark::Begin, begin_window}, {Mark::End, end_window},           {Mark::Rest, rest},
    {Mark::Work, work},          {Mark::FollowLines, follow_lines}, {Mark::IgnoreLines, ignore_lines},
};

void watch_user_block(QemuBlock* translated)
{
    const unsigned count = qemu_plugin_tb_n_insns(translated);
    const QemuInstruction* last = qemu_plugin_tb_get_insn(translated, count - 1);
    const std::lock_guard guard(lock);
    UserBlock& block =
        user_blocks.emplace_back(qemu_plugin_insn_vaddr(last), count, may_be_further_round(translated));
    qemu_plugin_register_vcpu_tb_exec_cb(translated, ran_user_block, qemu_reads_no_registers, &block);
    for (size_t i = 0; i < count; i++) {
        QemuInstruction* instruction = qemu_plugin_tb_get_insn(translated, i);
        const Bytes code = bytes_of(instruction);
        for (const auto& [mark, act] : acts) {
            if (is_mark(code, mark))
                watch_runs(instruction, act);
        }
    }
}

void watch_kernel_block(QemuBlock* translated)
{
    const std::lock_guard guard(lock);
    Block& block = blocks.emplace_back();
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(translated); i++)
        block.addresses.push_back(qemu_plugin_insn_vaddr(qemu_plugin_tb_get_insn(translated, i)));
    block.may_repeat = may_be_further_round(translated);
    qemu_plugin_register_vcpu_tb_exec_cb(translated, ran_kernel_block, qemu_reads_no_registers, &block);
}

void watch_block(QemuPluginId, QemuBlock* translated)
{
    if (is_kernel(qemu_plugin_tb_vaddr(translated)))
        watch_kernel_block(translated);
    else
        watch_user_block(translated);
    if (watches_memory)
        lines::watch(translated);
}

} // namespace

extern "C" {

int qemu_plugin_version = qemu_interface_version;

int qemu_plugin_install(QemuPluginId id, const QemuFacts* facts, int count, char** words)
{
    const Arguments arguments{{words, words + count}};
    guest_is_arm64 = std::string_view(facts->target_name) == "aarch64";
    is_paced = arguments.find("paced") != nullptr;
    log_file = arguments.open("log");
    plugin_id = id;
    cpus = std::vector<Cpu>(qemu_plugin_n_max_vcpus());
    qemu_plugin_register_vcpu_tb_trans_cb(id, watch_block);
    return 0;
}
}
