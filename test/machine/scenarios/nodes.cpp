// Where pages lie on a machine with two nodes.
#include <linux/mempolicy.h>

#include "test/machine/programs.h"

namespace sim {
namespace {

constexpr Shape two_nodes{.cores = 2, .nodes = 2};
constexpr int weighted_interleave = 6;

long node_of(uint64_t address)
{
    const uint64_t node = pushed(0L);
    EQ(call(__NR_get_mempolicy, node, 0, 0, address, MPOL_F_NODE | MPOL_F_ADDR), 0);
    return load(node);
}

// Touches eight new pages.
long count_on_second_node()
{
    const uint64_t pages = map(8 * page_size);
    long count = 0;
    for (uint64_t at = pages; at < pages + 8 * page_size; at += page_size) {
        store(at, 7);
        count += node_of(at);
    }
    return count;
}

} // namespace

SCENARIO(pages_follow_the_threads_policy, 1, two_nodes)
{
    run([] {
        pin_to(1);
        EQ(count_on_second_node(), 8);
        for (const auto [mode, nodes, expected] : {std::array{int{MPOL_BIND}, 1, 0},
                                                   {MPOL_INTERLEAVE, 3, 4},
                                                   {weighted_interleave, 3, 2},
                                                   {MPOL_PREFERRED | MPOL_F_RELATIVE_NODES, 8, 8}}) {
            EQ(call(__NR_set_mempolicy, mode, pushed(long{nodes}), 64), 0);
            EQ(count_on_second_node(), expected);
        }
        const uint64_t nodes = pushed(0L);
        EQ(call(__NR_get_mempolicy, 0, nodes, 64, 0, 0), 0);
        EQ(load(nodes), 2);
        EQ(call(__NR_set_mempolicy, MPOL_BIND, pushed(4L), 64), -EINVAL);
    });
}

SCENARIO(pages_move_while_they_are_used, 60, two_nodes)
{
    const int file = new_file();
    run([&] {
        const size_t size = one_in(3) ? large_page_size : 2 * page_size;
        const uint64_t pages = map(size), first = pushed(1L), second = pushed(2L), status = pushed(0L);
        store(pages, 0);
        EQ(load_by_linux(pages), 0);
        bool is_over = false;
        uint32_t count = 0;
        const Thread writer = start([&] {
            for (; !is_over; compute(below(10 * microsecond)))
                EQ(update(pages, [](uint32_t old) { return old + 1; }), count++);
        });
        EQ(call(__NR_mbind, pages, size, MPOL_BIND, second, 64, MPOL_MF_MOVE), 0);
        EQ(node_of(pages), 1);
        EQ(call(__NR_mbind, pages, size, MPOL_BIND, first, 64, MPOL_MF_STRICT), -EIO);
        EQ(call(__NR_migrate_pages, 0, 64, second, first), 0);
        EQ(node_of(pages), 0);
        load_by_linux(pages);
        EQ(call(__NR_move_pages, 0, 1, pushed(pages), pushed(1), status, MPOL_MF_MOVE), 0);
        EQ(load(status), 1);
        is_over = true;
        join(writer);

        for (const uint64_t page : {map(page_size), map(page_size, MAP_SHARED, file)}) {
            EQ(call(__NR_mbind, page, page_size, MPOL_BIND, pushed(3L), 64, 0), 0);
            EQ(call(__NR_set_mempolicy_home_node, page, page_size, 1, 0), 0);
        }
        EQ(linux_kernel.calls[__NR_mbind], 1);
    });
}

} // namespace sim
