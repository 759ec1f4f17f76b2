// The buffer on the host. Only a card uses it, and only to reach the network.
#include <linux/capability.h>

#include "test/guest/llc/ranks.h"

namespace {

constexpr uint64_t never = UINT64_MAX;

bool may_use_buffer() { return is_on_card() && uses_network(); }

void check_least_size(uint64_t on_card)
{
    if (may_use_buffer() || !is_on_card())
        EQ(host_buffer().least_size, is_on_card() ? on_card : never);
}

// Each rank sends so much to the other three times: as a message, as a put and in a pattern.
void exchange(size_t size)
{
    const int other = 1 - me;
    char *const out = filled(size, size + me), *const in = map(size);
    const auto check_and_clear = [&] {
        meet();
        CHECK(holds(in, size, size + other));
        memset(in, 0, size);
        meet();
    };
    llc_request* send = nullptr;
    WORKS(llc_send(llc, other, 0, out, size, &send));
    WORKS(llc_receive(llc, other, 0, 0, in, size, nullptr));
    WORKS(llc_wait(llc, send, nullptr));
    check_and_clear();

    const llc_key keys[2] = {publish(0, in, size), publish(1, in, size)};
    WORKS(llc_put(llc, other, &keys[other], 0, out, size, nullptr));
    check_and_clear();

    llc_transfer* transfers[2];
    llc_pattern* pattern = nullptr;
    WORKS(llc_declare_send(llc, other, 0, out, size, &transfers[0]));
    WORKS(llc_declare_receive(llc, other, 0, in, size, &transfers[1]));
    WORKS(llc_pattern_create(llc, transfers, 2, &pattern));
    WORKS(llc_pattern_start(llc, pattern));
    WORKS(llc_pattern_wait(llc, pattern));
    check_and_clear();
}

void exchange_and_count(size_t size)
{
    const uint64_t before = host_buffer().bytes;
    exchange(size);
    EQ(host_buffer().bytes - before, may_use_buffer() && size >= host_buffer().least_size ? 3 * size : 0);
}

// Root may pin any amount. This comes before the adapter is opened, which refuses a change of credentials.
void drop_capabilities()
{
    __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, 0};
    __user_cap_data_struct none[2] = {};
    OK(syscall(SYS_capset, &header, none));
}

} // namespace

// With three engines, the largest needs more slots than the buffer has.
CASE(sends_from_the_set_size_on_go_through_the_hosts_buffer)
{
    setenv("LLC_HOST_BUFFER", "20K", 1);
    setenv("LLC_ENGINES", "3", 1);
    with_ranks(2, [] {
        check_least_size(20 * KiB);
        for (const size_t size : {20 * KiB - 1, 20 * KiB, MiB + 200'001})
            exchange_and_count(size);
        EQ(host_buffer().failure, 0);
    });
}

CASE(the_size_for_the_hosts_buffer_is_measured_at_the_first_large_send)
{
    unsetenv("LLC_HOST_BUFFER");
    with_ranks(2, [] {
        exchange(LLC_EAGER_SIZE);
        check_least_size(0);
        exchange_and_count(8 * KiB);
        const llc_host_buffer measured = host_buffer();
        EQ(measured.failure, 0);
        CHECK(!may_use_buffer() || measured.least_size == never ||
              (measured.least_size >= LLC_EAGER_SIZE && measured.least_size <= 512 * KiB));
        exchange_and_count(128 * KiB);
        EQ(host_buffer().least_size, measured.least_size);
    });
}

CASE(sends_go_directly_when_the_hosts_buffer_cannot_be_had)
{
    setenv("LLC_HOST_BUFFER", "always", 1);
    drop_capabilities();
    with_ranks(2, [] {
        if (uses_network())
            set_limit(RLIMIT_MEMLOCK, (number_in("/proc/self/status", "VmPin:") + 512) * KiB);
        exchange_and_count(20 * KiB);
        check_least_size(never);
        EQ(host_buffer().failure, may_use_buffer() ? -ENOMEM : 0);
        CHECK(!uses_network() || counters().relayed_bytes == 0);
    });
}
