#include "test/bench/plugin/lines.h"

#include "test/bench/plugin/code.h"

#include <atomic>
#include <bitset>
#include <cinttypes>
#include <err.h>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <thread>

namespace lines {
namespace {

constexpr unsigned most_cpus = 128;
constexpr uint64_t line_size = 64;
constexpr uint64_t most_memory = uint64_t{256} << 30;

// All zeros until it is written.
struct Line {
    std::atomic_flag busy;
    unsigned writer;
    uint64_t writing_code;
    std::bitset<most_cpus> holders;
};

struct Move {
    unsigned from, to;
    uint64_t writing_code, touching_code, address;
    auto operator<=>(const Move&) const = default;
};

std::atomic<bool> is_following = false;
Line* by_physical_address = nullptr;
bool (*is_counted)(unsigned cpu) = nullptr;

std::mutex lock; // For the one below.
std::map<Move, uint64_t> moves;

void touch(unsigned cpu, QemuAccess access, uint64_t address, uint64_t code)
{
    const QemuPlace* const place = qemu_plugin_get_hwaddr(access, address);
    if (!place || qemu_plugin_hwaddr_is_io(place))
        return;
    const uint64_t physical = qemu_plugin_hwaddr_phys_addr(place);
    if (physical >= most_memory)
        return;
    Line& line = by_physical_address[physical / line_size];
    while (line.busy.test_and_set(std::memory_order_acquire))
        std::this_thread::yield();
    const bool has_moved = line.holders.any() && !line.holders[cpu];
    const Move move{line.writer, cpu, line.writing_code, code, address};
    if (qemu_plugin_mem_is_store(access)) {
        line.writer = cpu;
        line.writing_code = code;
        line.holders.reset()[cpu] = true;
    } else if (has_moved) {
        line.holders[cpu] = true;
    }
    line.busy.clear(std::memory_order_release);

    if (has_moved && is_counted(cpu)) {
        const std::lock_guard guard(lock);
        moves[move]++;
    }
}

// An access that straddles two pages counts in the first alone, since QEMU may no longer know the second.
void accessed(unsigned cpu, QemuAccess access, uint64_t address, void* data)
{
    constexpr uint64_t page_size = 4096;
    if (!is_following.load(std::memory_order_acquire))
        return;
    const auto code = reinterpret_cast<uint64_t>(data);
    const uint64_t last = address + (uint64_t{1} << qemu_plugin_mem_size_shift(access)) - 1;
    touch(cpu, access, address, code);
    if (last / line_size != address / line_size && last / page_size == address / page_size)
        touch(cpu, access, last - last % line_size, code);
}

} // namespace

void start(bool (*counts)(unsigned cpu))
{
    constexpr size_t size = most_memory / line_size * sizeof(Line);
    if (qemu_plugin_n_max_vcpus() > static_cast<int>(most_cpus))
        errx(1, "the plugin follows cache lines among at most %u CPUs", most_cpus);
    if (by_physical_address) {
        madvise(by_physical_address, size, MADV_DONTNEED);
        is_following = true;
        return;
    }
    void* const table =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (table == MAP_FAILED)
        err(1, "the plugin's table of cache lines");
    madvise(table, size, MADV_NOHUGEPAGE);
    by_physical_address = static_cast<Line*>(table);
    is_counted = counts;
    is_following = true;
}

void stop() { is_following = false; }

void watch(QemuBlock* translated)
{
    for (size_t i = 0; i < qemu_plugin_tb_n_insns(translated); i++)
        bench::watch_accesses(qemu_plugin_tb_get_insn(translated, i), accessed);
}

void log_moves(FILE* log)
{
    const std::lock_guard guard(lock);
    const char* separator = "";
    fputc('[', log);
    for (const auto& [move, count] : moves) {
        fprintf(log, "%s[%u,%u,%" PRIu64 ",%" PRIu64 ",%" PRIu64 ",%" PRIu64 "]", separator, move.from,
                move.to, move.writing_code, move.touching_code, move.address, count);
        separator = ",";
    }
    fputc(']', log);
    moves.clear();
}

} // namespace lines
