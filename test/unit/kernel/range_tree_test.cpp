#include "base/range_tree.h"

#include <cmath>
#include <list>

#include "test/unit/kernel/seeds.h"

namespace nagi {
namespace {

struct Node : RangeNode<Node> {};

constexpr size_t space_size = 300;

// The model is an array that names the owner of each address.
class RangeTreeTest : public Seeded {
protected:
    Range any_range(size_t longest)
    {
        const size_t start = below(space_size);
        return Range::at(UserAddr{start}, std::min<size_t>(1 + below(longest), space_size - start));
    }

    Node* first_owner(Range range) const
    {
        for (size_t at = raw(range.start); at < raw(range.end); at++) {
            if (owners[at])
                return owners[at];
        }
        return nullptr;
    }

    std::optional<UserAddr> highest_gap(Range bounds, size_t size) const
    {
        for (size_t top = raw(bounds.end); top >= raw(bounds.start) + size; top--) {
            if (!first_owner({UserAddr{top - size}, UserAddr{top}}))
                return UserAddr{top};
        }
        return std::nullopt;
    }

    void paint(Range range, Node* owner)
    {
        std::fill_n(owners.begin() + raw(range.start), range.size(), owner);
    }

    void change_something()
    {
        const Range range = any_range(8);
        Node* const there = first_owner(range);
        if (!there) {
            Node& node = nodes.emplace_back();
            node.range = range;
            tree.insert(node);
            return paint(range, &node);
        }
        paint(there->range, nullptr);
        if (below(2) == 0)
            return tree.erase(*there);
        tree.resize(*there, first_owner(range) ? there->range & range : range);
        paint(there->range, there);
    }

    RangeTree<Node> tree;
    std::list<Node> nodes;
    std::array<Node*, space_size> owners{};
};

TEST_P(RangeTreeTest, AgreesWithAnArrayOfOwners)
{
    for (int step = 0; step < 2000; step++) {
        change_something();
        const Range range = any_range(space_size);
        const size_t size = 1 + below(20);
        ASSERT_EQ(tree.containing(range.start), owners[raw(range.start)]);
        ASSERT_EQ(tree.first_in(range), first_owner(range));
        ASSERT_EQ(tree.highest_gap(range, size), highest_gap(range, size));

        const auto earlier = std::find_if(owners.rend() - raw(range.start), owners.rend(), std::identity());
        ASSERT_EQ(tree.last_starting_below(range.start), earlier == owners.rend() ? nullptr : *earlier);
    }
}

TEST_P(RangeTreeTest, StaysBalancedWhenFilledInOrder)
{
    const size_t count = 500 + below(500);
    for (size_t index = 0; index < count; index++) {
        Node& node = nodes.emplace_back();
        node.range = Range::at(UserAddr{2 * (GetParam() % 2 == 0 ? index : count - index)}, 1);
        tree.insert(node);
    }
    EXPECT_LE(tree.height(), 1.45 * std::log2(count + 2));
    for (size_t left = count; left > 10; left--, nodes.pop_front())
        tree.erase(nodes.front());
    EXPECT_LE(tree.height(), 4);
}

RUN_WITH_SEEDS(RangeTreeTest);

} // namespace
} // namespace nagi
