#include "mcexec/proxy/shadow/shadow.h"

#include <linux/futex.h>
#include <sys/mman.h>

#include <cstring>
#include <new>

#include "arch/this/proxy/entry.h"
#include "mcexec/proxy/shadow/signals.h"

namespace nagi {
namespace {

constexpr size_t shadow_offset = Shadow::block_size - page_size;
static_assert(sizeof(Shadow) <= page_size);

alignas(page_size) constinit std::array<std::byte, Shadow::block_size> first_block{};

// Once mapped, it stays for the next thread in that slot.
bool map_block(uint64_t block)
{
    const uint64_t start = block + page_size, size = Shadow::block_size - page_size;
    if (linux_call(SYS_madvise, start, size, MADV_DONTFORK) == 0)
        return true;
    return linux_call(SYS_mmap, start, size, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE, -1, 0) >= 0 &&
           linux_call(SYS_madvise, start, size, MADV_DONTFORK) == 0;
}

long copy(nagi_gate_operation how, Word to, Word from, size_t size)
{
    Shadow& shadow = Shadow::current();
    shadow.head().args[0] = to.value;
    shadow.head().args[1] = from.value;
    shadow.head().args[2] = size;
    return shadow.enter_driver(how);
}

} // namespace

long copy_from_program(void* to, uint64_t from, size_t size) { return copy(NAGI_GATE_COPY, to, from, size); }
long copy_to_program(uint64_t to, const void* from, size_t size)
{
    return copy(NAGI_GATE_COPY, to, from, size);
}

long copy_string_from_program(std::span<char> to, uint64_t from)
{
    const long length = copy(NAGI_GATE_COPY_STRING, to.data(), from, to.size());
    return length == std::ssize(to) ? -ENAMETOOLONG : length;
}

Shadow::Shadow(uint32_t slot, Process& process) : process_(&process) { exchange_.head.slot = slot; }

Shadow* Shadow::create(uint32_t slot, Process& process)
{
    const uint64_t block = places.window_end + slot * block_size;
    if (!map_block(block))
        return nullptr;
    auto* const place = reinterpret_cast<Shadow*>(block + shadow_offset);
    for (__u32& is_leaving = place->head().is_leaving; std::atomic_ref(is_leaving) != 0;)
        linux_call(SYS_futex, &is_leaving, FUTEX_WAIT, 1, nullptr);
    new (place) Shadow(slot, process);
    place->gate_offset_ = slot * block_size + shadow_offset;
    return place;
}

Shadow& Shadow::create_first(uint32_t slot) { return *new (&first()) Shadow(slot, main_process); }

Shadow& Shadow::first() { return *reinterpret_cast<Shadow*>(first_block.data() + shadow_offset); }

Shadow& Shadow::current() { return around(reinterpret_cast<uint64_t>(__builtin_frame_address(0))); }

Shadow& Shadow::around(uint64_t address)
{
    const uint64_t offset = address - places.window_end;
    if (offset >= NAGI_GATE_SIZE)
        return first();
    return *reinterpret_cast<Shadow*>(places.window_end + align_down(offset, block_size) + shadow_offset);
}

long Shadow::enter_driver(nagi_gate_operation operation)
{
    exchange_.head.operation = operation;
    return linux_call(SYS_msync, places.gate + gate_offset_, page_size, MS_SYNC);
}

long Shadow::inquire(int pid, nagi_inquiry inquiry, uint64_t argument)
{
    exchange_.head.args[0] = pid;
    exchange_.head.args[1] = inquiry;
    exchange_.head.args[2] = argument;
    return enter_driver(NAGI_GATE_INQUIRE);
}

void Shadow::hold_signal(const siginfo_t& info)
{
    caught_ = {};
    std::memcpy(caught_.info, &info, sizeof caught_.info);
    __atomic_store_n(&exchange_.head.signal_caught, 1, __ATOMIC_RELAXED);
}

long Shadow::forward(const nagi_request& call)
{
    return arch::guarded_call(&exchange_.head.signal_caught, call.number, call.args);
}

// The driver fails only if the LWK or this process is being ended, or if the program has harmed its proxy.
void Shadow::wait_for_request(nagi_gate_operation operation)
{
    if (enter_driver(operation) < 0)
        kill_process();
}

void Shadow::attach() { wait_for_request(NAGI_GATE_ATTACH); }

void Shadow::answer(long result)
{
    exchange_.head.result = result;
    wait_for_request(NAGI_GATE_SERVE);
}

} // namespace nagi
