// The end of the lower half of the address space.
#include "test/guest/safety/driver.h"

namespace {

constexpr uint64_t last_page = (uint64_t{1} << 47) - page;

// Runs on the LWK. The page before the last ends in a system call.
void call_at_the_edge() { asm volatile("jmp *%1" ::"a"(SYS_fsync), "r"(last_page - 2), "D"(mark)); }
void jump_to_the_very_end() { asm volatile("jmp *%1" ::"a"(SYS_fsync), "r"(last_page + page - 2)); }
void read_both_pages() { asm volatile("mov -8(%0), %%rax; mov (%0), %%rax; ud2" ::"r"(last_page) : "rax"); }

// Linux lets a process have the last page only with five levels of paging.
void map_the_last_pages()
{
    constexpr int rights = read_write | PROT_EXEC, flags = anonymous | MAP_FIXED;
    for (uint64_t address : {last_page - page, last_page}) {
        void* const place = reinterpret_cast<void*>(address);
        if (mmap(place, page, rights, flags, -1, 0) == place)
            memcpy(static_cast<char*>(place) + page - 2, "\x0f\x05", 2);
        else
            CHECK(address == last_page && errno == ENOMEM);
    }
}

void check_faults_at(const Proxy& proxy, uint64_t address)
{
    skip_to_death(proxy);
    const auto& signal = reinterpret_cast<siginfo_t&>(proxy.exchange->payload.signal.info);
    EQ(signal.si_signo, SIGSEGV);
    EQ(signal.si_addr, address);
}

// `check` gets the proxy with the thread's first request.
template <class Check> void run_beside_the_last_page(void (*code)(), Check check)
{
    const pid_t child = spawn([=] {
        above_the_window([=] {
            const Proxy proxy(take_ticket());
            proxy.load(code, lwk_memory, page);
            map_the_last_pages();
            OK(proxy.answer(NAGI_LOAD_START));
            check(proxy);
        });
    });
    EXITS(child, 0);
}

} // namespace

// A system call at its very end would return to an address that is not canonical, which faults in ring 0.
CASE(the_last_page_is_never_mirrored)
{
    run_beside_the_last_page(jump_to_the_very_end,
                             [](const Proxy& proxy) { check_faults_at(proxy, last_page + page - 2); });
    run_beside_the_last_page(read_both_pages, [](const Proxy& proxy) { check_faults_at(proxy, last_page); });
    run_beside_the_last_page(call_at_the_edge, [](const Proxy& proxy) {
        EQ(proxy.exchange->request.args[0], mark);
        OK(proxy.answer(0));
        check_faults_at(proxy, last_page);
    });
}
