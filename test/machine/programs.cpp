#include "test/machine/programs.h"

namespace sim {
namespace {

constexpr size_t thread_stack_size = 32 << 10;

template <class Done> void wait_here(Done done)
{
    while (!done()) {
        if (running->core)
            compute(10 * microsecond);
        else
            spin();
    }
}

long& word_at(std::byte* bytes) { return *reinterpret_cast<long*>(bytes); }

} // namespace

int await(Process& process)
{
    spin_until([&] { return process.has_ended(); });
    return process.status.value_or(0);
}

int new_file()
{
    linux_kernel.files.push_back(std::make_shared<File>());
    return static_cast<int>(linux_kernel.files.size()) - 1;
}

long try_load(uint64_t address)
{
    long value = 0;
    const int signal = touch(address, Access::Read, [&](std::byte* bytes) { value = word_at(bytes); });
    return signal != 0 ? -signal : value;
}

long try_store(uint64_t address, long value)
{
    return -touch(address, Access::Write, [&](std::byte* bytes) { word_at(bytes) = value; });
}

long load(uint64_t address) { return fetched<long>(address); }
void store(uint64_t address, long value) { copy_memory(&value, address, sizeof value, Access::Write); }

uint32_t update(uint64_t address, const std::function<uint32_t(uint32_t)>& change)
{
    uint32_t old = 0;
    EQ(touch(address, Access::Write,
             [&](std::byte* bytes) {
                 auto& word = *reinterpret_cast<uint32_t*>(bytes);
                 old = std::exchange(word, change(word));
             }),
       0);
    return old;
}

void copy_memory(void* own, uint64_t address, size_t size, Access access)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = std::min(size - done, page_size - (address + done) % page_size);
        std::byte* const ours = static_cast<std::byte*>(own) + done;
        const int signal = touch(address + done, access, [&](std::byte* theirs) {
            std::memcpy(access == Access::Write ? theirs : ours, access == Access::Write ? ours : theirs,
                        part);
        });
        if (signal != 0)
            fail("an access that must succeed raises signal " + std::to_string(signal));
    }
}

uint64_t map(size_t size, uint32_t flags, int file)
{
    const long address = call(__NR_mmap, 0, size, read_write, flags, file, 0);
    EQ(std::min(address, 0L), 0);
    return address;
}

void map_at(uint64_t address, size_t size, uint32_t flags, int file)
{
    EQ(call(__NR_mmap, address, size, read_write, flags | MAP_FIXED, file, 0), address);
}

void unmap(uint64_t address, size_t size) { EQ(call(__NR_munmap, address, size), 0); }

long load_by_linux(uint64_t address)
{
    long value = 0;
    Space& space = own_space();
    on_linux([&] { value = space.copy(&value, address, sizeof value, Access::Read) ? value : -EFAULT; });
    return value;
}

long store_by_linux(uint64_t address, long value)
{
    Space& space = own_space();
    on_linux([&] { value = space.copy(&value, address, sizeof value, Access::Write) ? 0 : -EFAULT; });
    return value;
}

Thread start(Body body, uint64_t flags)
{
    const uint64_t top = map(thread_stack_size, anonymous | MAP_STACK) + thread_stack_size, word = top - 32;
    store(word, 1);
    registers().code = UserAddr{as_code(std::move(body))};
    const long tid = call(__NR_clone, flags | CLONE_CHILD_CLEARTID, word, 0, word);
    EQ(std::min(tid, 0L), 0);
    return {static_cast<int>(tid), word};
}

void join(const Thread& thread)
{
    while (fetched<uint32_t>(thread.word) != 0)
        call(__NR_futex, thread.word, FUTEX_WAIT, 1);
}

void in_threads(unsigned count, const std::function<void(unsigned)>& body)
{
    std::vector<Thread> others;
    for (unsigned index = 1; index < count; index++)
        others.push_back(start([&, index] { body(index); }));
    body(0);
    std::ranges::for_each(others, join);
}

int fork(Body body)
{
    registers().code = UserAddr{as_code(std::move(body))};
    const long pid = call(__NR_fork);
    EQ(std::min(pid, 0L), 0);
    return static_cast<int>(pid);
}

void execute(Body body)
{
    call(__NR_execve, as_program(std::move(body)));
    fail("exec has returned");
}

void nap(Time span)
{
    const UserAddr stack = registers().stack;
    call(__NR_nanosleep, pushed(timespec{0, static_cast<long>(span)}), 0);
    registers().stack = stack;
}

uint64_t cpu_bit(unsigned core) { return uint64_t{1} << record_of(core).cpu; }
void pin_to(unsigned core) { EQ(call(__NR_sched_setaffinity, 0, 8, pushed(cpu_bit(core))), 0); }
unsigned own_core() { return call(NAGI_SYS_CPU_NUMBER) - record_of(0).cpu; }

Process& own_process() { return *linux_kernel.find(static_cast<int>(call(__NR_getpid))); }
Space& own_space() { return *own_process().space; }
Shadow& own_shadow() { return *linux_kernel.find_shadow(static_cast<int>(call(__NR_gettid))); }

void on_linux(const Body& task)
{
    bool has_ended = false;
    start_actor([&] {
        task();
        has_ended = true;
    });
    wait_here([&] { return has_ended; });
}

Meanwhile::Meanwhile(Body task)
{
    start_actor([this, task = std::move(task)] {
        for (; is_wanted_; pass_time(below(microsecond << below(9))))
            task();
        has_ended_ = true;
    });
}

Meanwhile::~Meanwhile()
{
    is_wanted_ = false;
    wait_here([&] { return has_ended_; });
}

} // namespace sim
