// What a C library would be to the scenarios' programs. A call gives minus the errno if it fails.
#pragma once

#include <asm/unistd.h>
#include <linux/futex.h>
#include <linux/sched.h>

#include <cstring>

#include "test/machine/hardware/user_mode.h"
#include "test/machine/scenario.h"

namespace sim {

using Body = std::function<void()>;

constexpr uint32_t read_write = PROT_READ | PROT_WRITE, anonymous = MAP_PRIVATE | MAP_ANONYMOUS;
constexpr size_t mebibyte = 1 << 20;

// For Linux's side: waits for a process to end, and gives its status.
int await(Process& process);
inline void run(const Job& job, Body program) { EQ(await(launch(job, std::move(program))), 0); }
inline void run(Body program) { run({}, std::move(program)); }
int new_file();

template <class... Arguments> long call(unsigned number, Arguments... arguments)
{
    return system_call(number, {static_cast<uint64_t>(arguments)...});
}

// The try_ forms give minus the signal if there is one, so the values must not be negative.
long try_load(uint64_t address);
long try_store(uint64_t address, long value);
long load(uint64_t address);
void store(uint64_t address, long value);

// One atomic step on 32 bits. Returns the old value.
uint32_t update(uint64_t address, const std::function<uint32_t(uint32_t)>& change);

void copy_memory(void* own, uint64_t address, size_t size, Access access);

// Puts a value on the thread's stack, where it stays.
template <class T> uint64_t pushed(T value)
{
    const uint64_t address = raw(registers().stack = nagi::align_down(registers().stack - sizeof value, 32));
    copy_memory(&value, address, sizeof value, Access::Write);
    return address;
}

template <class T> T fetched(uint64_t address)
{
    T value;
    copy_memory(&value, address, sizeof value, Access::Read);
    return value;
}

uint64_t map(size_t size, uint32_t flags = anonymous, int file = -1);
void map_at(uint64_t address, size_t size, uint32_t flags = anonymous, int file = -1);
void unmap(uint64_t address, size_t size);

// Through Linux and its window. These give -EFAULT too.
long load_by_linux(uint64_t address);
long store_by_linux(uint64_t address, long value);

struct Thread {
    int tid;
    uint64_t word; // It is cleared at the thread's end.
};
Thread start(Body body, uint64_t flags = CLONE_VM | CLONE_THREAD);
void join(const Thread& thread);
void in_threads(unsigned count, const std::function<void(unsigned)>& body);

int fork(Body body);
inline void expect_status(int pid, int status) { EQ(call(__NR_wait4, pid), status); }
[[noreturn]] void execute(Body body);

void nap(Time span);
uint64_t cpu_bit(unsigned core);
void pin_to(unsigned core);
unsigned own_core();

// These reach Linux's side without a call.
Process& own_process();
Space& own_space();
Shadow& own_shadow();

// Runs a task of Linux's, while the caller stays in its program.
void on_linux(const Body& task);

// Runs a task of Linux's again and again, for as long as this lives.
class Meanwhile {
public:
    explicit Meanwhile(Body task);
    Meanwhile(const Meanwhile&) = delete;
    ~Meanwhile();

private:
    bool is_wanted_ = true, has_ended_ = false;
};

} // namespace sim
