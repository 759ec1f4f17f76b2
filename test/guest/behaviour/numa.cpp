// Memory policy. The cases need memory on two nodes, and say most when one more has no CPU.
#include "test/guest/behaviour/support.h"

#include <numa.h>
#include <numaif.h>

namespace {

using Nodes = unsigned long;
constexpr int mask_bits = 65; // The calls read one bit fewer than they are told.
constexpr size_t size = 4 * MiB;

char static_data[16 * most_page] = {1};

Nodes only(int node) { return 1UL << node; }

Nodes allowed_nodes()
{
    Nodes nodes = 0;
    OK(get_mempolicy(nullptr, &nodes, mask_bits, nullptr, MPOL_F_MEMS_ALLOWED));
    if (__builtin_popcountl(nodes) < 2)
        skip("needs memory on two nodes");
    return nodes;
}

int first_node() { return __builtin_ctzl(allowed_nodes()); }
int last_node() { return 63 - __builtin_clzl(allowed_nodes()); }

int own_node()
{
    unsigned node = 0;
    OK(getcpu(nullptr, &node));
    return node;
}

long set_policy(int mode, Nodes nodes) { return set_mempolicy(mode, &nodes, mask_bits); }

long bind(char* memory, size_t length, int mode, Nodes nodes, int flags = 0)
{
    return mbind(memory, length, mode, &nodes, mask_bits, flags);
}

int node_of(void* address)
{
    int status = 0;
    OK(move_pages(0, 1, &address, nullptr, &status, 0));
    return status;
}

Nodes nodes_under(char* memory, size_t length)
{
    Nodes nodes = 0;
    for (size_t offset = 0; offset < length; offset += 17 * page) {
        const int node = node_of(memory + offset);
        AT_LEAST(node, 0);
        nodes |= only(node);
    }
    return nodes;
}

Nodes nodes_after_touch(char* memory, size_t length = size)
{
    touch(memory, length);
    return nodes_under(memory, length);
}

void check_policy(void* address, int wanted_mode, Nodes wanted_nodes)
{
    int mode = -1;
    Nodes nodes = ~0UL;
    OK(get_mempolicy(&mode, &nodes, mask_bits, address, address ? MPOL_F_ADDR : 0));
    EQ(mode, wanted_mode);
    EQ(nodes, wanted_nodes);
}

} // namespace

CASE(first_touch_decides_the_node)
{
    allowed_nodes();
    char* memory = map_aligned(2 * size);
    in_threads(2, [&](int index) {
        pin(cpu_at(index));
        EQ(own_node(), numa_node_of_cpu(cpu_at(index)));
        EQ(nodes_after_touch(memory + index * size), only(own_node()));
    });
}

CASE(process_policy_places_memory_on_each_node)
{
    check_policy(nullptr, MPOL_DEFAULT, 0);
    for (int node = 0; node <= last_node(); node++) {
        if (!(allowed_nodes() & only(node)))
            continue;
        for (int mode : {MPOL_BIND, MPOL_PREFERRED}) {
            OK(set_policy(mode, only(node)));
            check_policy(nullptr, mode, only(node));
            EQ(nodes_after_touch(map_aligned(size)), only(node));
        }
    }
}

CASE(policy_set_between_map_and_touch_counts)
{
    char* memory = map_aligned(size);
    OK(set_policy(MPOL_BIND, only(last_node())));
    EQ(nodes_after_touch(memory), only(last_node()));
}

CASE(interleave_uses_every_node)
{
    const Nodes both = only(first_node()) | only(last_node());
    char* memory = map_aligned(2 * size);
    OK(bind(memory, 2 * size, MPOL_INTERLEAVE, both));
    EQ(nodes_after_touch(memory, 2 * size), both);
    OK(set_policy(MPOL_INTERLEAVE, both));
    EQ(nodes_after_touch(map_aligned(2 * size), 2 * size), both);
}

CASE(the_later_mbind_wins_the_overlap)
{
    const Nodes early = only(first_node());
    const Nodes late = only(last_node());
    const size_t part = MiB + page;
    char* memory = map_aligned(4 * part);
    OK(bind(memory, 2 * part, MPOL_BIND, early));
    OK(bind(memory + part, 2 * part, MPOL_BIND, late));
    check_policy(memory + part - 1, MPOL_BIND, early);
    check_policy(memory + part, MPOL_BIND, late);
    check_policy(memory + 3 * part, MPOL_DEFAULT, 0);
    EQ(nodes_after_touch(memory, part), early);
    EQ(nodes_after_touch(memory + part, 2 * part), late);
    int node = -1;
    OK(get_mempolicy(&node, nullptr, 0, memory + part, MPOL_F_NODE | MPOL_F_ADDR));
    EQ(node, last_node());
}

CASE(mbind_moves_touched_pages_only_when_told)
{
    char* memory = map_aligned(size);
    OK(bind(memory, size, MPOL_BIND, only(first_node())));
    fill(memory, size, 1);
    FAILS(bind(memory, size, MPOL_BIND, only(last_node()), MPOL_MF_STRICT), EIO);
    OK(bind(memory, size, MPOL_BIND, only(last_node())));
    EQ(nodes_under(memory, size), only(first_node()));
    OK(bind(memory, size, MPOL_BIND, only(last_node()), MPOL_MF_MOVE | MPOL_MF_STRICT));
    EQ(nodes_under(memory, size), only(last_node()));
    HOLDS(memory, size, 1);
}

CASE(move_pages_moves_and_reports)
{
    char* memory = map_aligned(2 * page);
    OK(bind(memory, 2 * page, MPOL_BIND, only(first_node())));
    const int file = make_file("data", 2 * page, 1);
    fill(memory, 2 * page, 1);
    void* pages[] = {memory, memory + 2 * page};
    const int targets[] = {last_node(), last_node()};
    int status[2];
    OK(move_pages(0, 2, pages, targets, status, MPOL_MF_MOVE));
    EQ(status[0], last_node());
    EQ(status[1], -EFAULT);
    EQ(node_of(memory), last_node());
    EQ(node_of(memory + page), first_node());
    HOLDS(memory, 2 * page, 1);
    EQ(pread(file, memory, page, page), page);
    HOLDS(memory, page, 1 + page);
    const int absent[] = {63};
    FAILS(move_pages(0, 1, pages, absent, status, MPOL_MF_MOVE), ENODEV);
}

CASE(no_write_is_lost_while_pages_move)
{
    char* memory = map(16 * page);
    Counter stop = 0;
    fill(memory, 16 * page, 0);
    const pthread_t writer = start([&] {
        for (uint64_t seed = 0; !stop; fill(memory, 16 * page, ++seed))
            HOLDS(memory, 16 * page, seed);
    });
    for (int round = 0; round < 4 * rounds(); round++)
        OK(bind(memory, 16 * page, MPOL_BIND, only(round % 2 ? first_node() : last_node()), MPOL_MF_MOVE));
    stop = 1;
    join(writer);
}

CASE(policy_of_shared_memory)
{
    char* memory = map(size, read_write, MAP_SHARED | MAP_ANONYMOUS);
    OK(bind(memory, size, MPOL_BIND, only(last_node())));
    check_policy(memory, MPOL_BIND, only(last_node()));
    EQ(nodes_after_touch(memory), only(last_node()));
}

ROLE(check_bound)
{
    check_policy(nullptr, MPOL_BIND, only(last_node()));
    EQ(nodes_after_touch(map_aligned(size)), only(last_node()));
}

CASE(policy_is_inherited_and_belongs_to_one_thread)
{
    OK(set_policy(MPOL_BIND, only(last_node())));
    in_threads(1, [](int) {
        check_policy(nullptr, MPOL_BIND, only(last_node()));
        OK(set_policy(MPOL_DEFAULT, 0));
    });
    EXITS(spawn([] { exec_role("check_bound"); }), 0);
}

CASE(bad_policies_are_refused)
{
    const Nodes good = only(first_node());
    char* memory = map_aligned(page);
    FAILS(set_policy(99, good), EINVAL);
    FAILS(set_policy(MPOL_BIND, 0), EINVAL);
    FAILS(set_policy(MPOL_BIND, only(63)), EINVAL);
    FAILS(set_policy(MPOL_DEFAULT, good), EINVAL);
    FAILS(syscall(SYS_set_mempolicy, MPOL_BIND, 8, mask_bits), EFAULT);
    FAILS(bind(memory + 1, page, MPOL_BIND, good), EINVAL);
    FAILS(bind(memory, 2 * page, MPOL_BIND, good), EFAULT);
    FAILS(bind(memory, page, MPOL_BIND, good, 64), EINVAL);
    FAILS(get_mempolicy(nullptr, nullptr, 0, memory + page, MPOL_F_ADDR), EFAULT);
    FAILS(get_mempolicy(nullptr, nullptr, 0, memory, 0), EINVAL);
}

CASE(libnuma_allocates_on_a_node)
{
    OK(numa_available());
    EQ(*numa_get_mems_allowed()->maskp, allowed_nodes());
    EQ(nodes_after_touch(static_cast<char*>(numa_alloc_onnode(size, last_node()))), only(last_node()));
    OK(numa_run_on_node(numa_node_of_cpu(cpu_at(1))));
    EQ(own_node(), numa_node_of_cpu(cpu_at(1)));
    EQ(nodes_after_touch(static_cast<char*>(numa_alloc_local(size))), only(own_node()));
}

CASE(numactl_binds_a_program)
{
    const char* option = text("--membind=%d", last_node());
    OK(execlp("numactl", "numactl", option, own_path, "--role", "check_bound", nullptr));
}

CASE(the_default_policy_can_be_set_across_a_hole)
{
    char* memory = map(4 * page);
    OK(munmap(memory + page, page));
    OK(mbind(memory, 4 * page, MPOL_DEFAULT, nullptr, 0, 0));
    FAILS(mbind(memory + page, page, MPOL_DEFAULT, nullptr, 0, 0), EFAULT);
    FAILS(mbind(memory, 4 * page, MPOL_LOCAL, nullptr, 0, 0), EFAULT);
}

CASE(shared_and_static_memory_land_where_they_are_first_written)
{
    allowed_nodes();
    const int file = OK(memfd_create("window", 0));
    for (int turn = 1; turn < 9; turn++) {
        pin(cpu_at(turn));
        EQ(nodes_after_touch(map(page, read_write, MAP_SHARED | MAP_ANONYMOUS), page), only(own_node()));
        EQ(nodes_after_touch(static_data + turn * page + page, 1), only(own_node()));
        EQ(pwrite(file, "x", 1, turn * page), 1);
        EQ(nodes_after_touch(map(page, read_write, MAP_SHARED, file, turn * page), page), only(own_node()));
    }
    OK(set_policy(MPOL_BIND, only(last_node())));
    EQ(nodes_after_touch(map(size, read_write, MAP_SHARED | MAP_ANONYMOUS)), only(last_node()));
}

CASE(pages_that_a_call_has_filled_move_too)
{
    pin(cpu_at(0));
    char* memory = map_aligned(size);
    const int file = make_file("data", size, 1);
    EQ(pread(file, memory, size, 0), size);
    OK(bind(memory, size, MPOL_BIND, only(last_node()), MPOL_MF_MOVE | MPOL_MF_STRICT));
    EQ(nodes_under(memory, size), only(last_node()));
    EQ(pwrite(file, memory, size, 0), size);
    OK(bind(memory, size, MPOL_LOCAL, 0, MPOL_MF_MOVE));
    EQ(nodes_under(memory, size), only(own_node()));

    EQ(pwrite(file, memory, size, 0), size);
    int target = last_node(), status = -1;
    OK(move_pages(0, 1, reinterpret_cast<void**>(&memory), &target, &status, MPOL_MF_MOVE));
    EQ(status, target);
    HOLDS(memory, size, 1);
}

CASE(the_pages_of_another_process_move)
{
    pin(cpu_at(0));
    char* memory = map_aligned(size);
    const Pipe ready, moved;
    const pid_t child = spawn([&] {
        fill(memory, size, 1);
        ready.send();
        moved.receive();
        EQ(nodes_under(memory, size), only(last_node()));
        HOLDS(memory, size, 1);
    });
    ready.receive();
    int status = -1;
    OK(move_pages(child, 1, reinterpret_cast<void**>(&memory), nullptr, &status, 0));
    EQ(status, own_node());
    const Nodes from = only(own_node()), to = only(last_node());
    OK(migrate_pages(child, mask_bits, &from, &to));
    moved.send();
    EXITS(child, 0);
}

CASE(interleaving_follows_the_weights)
{
    constexpr int weighted = 6;
    const Nodes both = only(first_node()) | only(last_node());
    if (!linux_is_at_least(6, 9))
        return FAILS(set_policy(weighted, both), EINVAL);
    need_root();
    const char* weight = text("/sys/kernel/mm/mempolicy/weighted_interleave/node%d", last_node());
    write_file(weight, "3");
    OK(set_policy(weighted, both));
    check_policy(nullptr, weighted, both);
    char* memory = map(64 * page);
    touch(memory, 64 * page);
    write_file(weight, "1");
    int on_last = 0;
    for (size_t at = 0; at < 64 * page; at += page)
        on_last += node_of(memory + at) == last_node();
    EQ(on_last, 48);
}

CASE(a_home_node_is_preferred_among_the_bound)
{
    const auto set_home = [](char* memory) {
        return syscall(SYS_set_mempolicy_home_node, memory, size, last_node(), 0);
    };
    char* memory = map_aligned(size);
    FAILS(set_home(memory), ENOENT);
    OK(bind(memory, size, MPOL_INTERLEAVE, allowed_nodes()));
    FAILS(set_home(memory), EOPNOTSUPP);
    OK(bind(memory, size, MPOL_BIND, allowed_nodes()));
    OK(set_home(memory));
    check_policy(memory, MPOL_BIND, allowed_nodes());
    EQ(nodes_after_touch(memory), only(last_node()));
}
