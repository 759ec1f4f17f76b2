// Attachments, and Linux's large pages.
#include "ihk/abi/attach.h"
#include "test/machine/programs.h"

namespace sim {
namespace {

constexpr int device = 0;

// The model has one permit for each file, and attaches that. A failure gives minus the errno.
long attach(int file, size_t size, uint64_t place = 0)
{
    const uint64_t wish = pushed(xpmem_cmd_attach{file + 1, 0, size, place, device, 0});
    const long result = call(__NR_ioctl, device, XPMEM_CMD_ATTACH, wish);
    return result < 0 ? result : static_cast<long>(fetched<xpmem_cmd_attach>(wish).vaddr);
}

long detach(uint64_t address) { return call(__NR_ioctl, device, XPMEM_CMD_DETACH, pushed(address)); }

} // namespace

SCENARIO(attachments_come_and_go_whole, 2)
{
    const int file = new_file(), other_file = new_file();
    run([&] {
        const size_t size = 2 * page_size;
        const uint64_t first = attach(file, size), second = attach(file, size), own = map(size);
        const uint64_t other = attach(other_file, size);
        store(first, 7);
        expect_status(fork([=] { EQ(try_load(first), -SIGSEGV); }), 0);
        EQ(call(__NR_mlock, first, page_size), 0);
        EQ(detach(first + page_size), 0);
        EQ(try_load(first), -SIGSEGV);
        EQ(detach(first), 0);
        EQ(detach(own), -EINVAL);
        EQ(load(second), 7);
        EQ(attach(file, size, own), own);
        EQ(attach(file, size, window_end), -ENOMEM);

        EQ(call(__NR_ioctl, device, XPMEM_CMD_RELEASE, pushed(int64_t{file + 1})), 0);
        EQ(try_load(second), -SIGSEGV);
        EQ(try_load(own), -SIGSEGV);
        EQ(load(other), 0);
        EQ(call(__NR_ioctl, device + 1, XPMEM_CMD_DETACH, pushed(other)), -ENOTTY);
    });
}

SCENARIO(a_large_page_of_linuxs_is_borrowed_whole_or_in_parts, 10)
{
    const int file = new_file();
    linux_kernel.files[file]->take_large_page();
    run([&] {
        const uint64_t pages = attach(file, large_page_size);
        Space& space = own_space();
        const Meanwhile revoking(
            [&] { space.revoke(Range::at(UserAddr{pages + below(4) * page_size}, page_size)); });
        in_threads(2, [&](unsigned thread) {
            for (long value = 0; value < 8; value++) {
                const uint64_t offset = (value / 2 * 3 + thread) * page_size;
                EQ(load(pages + offset), value % 2 == 0 ? 0 : value);
                store(pages + offset, value + 1);
            }
        });
    });
    EQ(linux_kernel.files[file]->word(10 * page_size), 8);
}

} // namespace sim
