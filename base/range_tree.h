#pragma once

#include <optional>

#include "base/address.h"
#include "base/atomic.h"

namespace nagi {

template <class T> struct RangeNode {
    Range range; // Change it only through the tree.

    T* left = nullptr;
    T* right = nullptr;
    Range span{};          // From the subtree's first range to its last.
    size_t widest_gap = 0; // Between two ranges of the subtree.
    int height = 0;
};

// Disjoint ranges in an AVL tree. Every operation, the search for free space included, is O(log n).
template <class T> class RangeTree {
public:
    T* first_ending_above(UserAddr address) const
    {
        T* found = nullptr;
        for (T* node = root_; node;) {
            const bool above = node->range.end > address;
            if (above)
                found = node;
            node = above ? node->left : node->right;
        }
        return found;
    }

    T* last_starting_below(UserAddr address) const
    {
        T* found = nullptr;
        for (T* node = root_; node;) {
            const bool below = node->range.start < address;
            if (below)
                found = node;
            node = below ? node->right : node->left;
        }
        return found;
    }

    T* first_in(Range range) const
    {
        T* const node = range.empty() ? nullptr : first_ending_above(range.start);
        return node && node->range.start < range.end ? node : nullptr;
    }

    T* containing(UserAddr address) const { return first_in(Range::at(address, 1)); }

    // The top of the highest free stretch of `size` bytes within the bounds.
    std::optional<UserAddr> highest_gap(Range bounds, size_t size) const
    {
        return gap_in(root_, bounds, size);
    }

    void insert(T& node) { root_ = inserted(root_, node); }
    void erase(T& node) { root_ = erased(root_, node); }

    // The new range must keep the node's place in the order.
    void resize(T& node, Range range)
    {
        node.range = range;
        refresh_path(*root_, node);
    }

    int height() const { return height_of(root_); }

private:
    static int height_of(const T* node) { return node ? node->height : 0; }
    static T*& side_of(T& parent, const T& node)
    {
        return node.range.start < parent.range.start ? parent.left : parent.right;
    }

    static T* refreshed(T& node)
    {
        node.height = 1 + std::max(height_of(node.left), height_of(node.right));
        node.span = node.range;
        node.widest_gap = 0;
        if (const T* left = node.left) {
            node.span.start = left->span.start;
            node.widest_gap = std::max(left->widest_gap, node.range.start - left->span.end);
        }
        if (const T* right = node.right) {
            node.span.end = right->span.end;
            node.widest_gap =
                std::max({node.widest_gap, right->widest_gap, right->span.start - node.range.end});
        }
        return &node;
    }

    static void refresh_path(T& from, T& to)
    {
        if (&from != &to)
            refresh_path(*side_of(from, to), to);
        refreshed(from);
    }

    using Side = T* RangeNode<T>::*;

    // Lifts the child on the `heavy` side above the node.
    static T* rotated(T& node, Side heavy, Side light)
    {
        T& child = *(node.*heavy);
        node.*heavy = child.*light;
        child.*light = refreshed(node);
        return refreshed(child);
    }

    static T* balanced(T& node)
    {
        const int lean = height_of(node.left) - height_of(node.right);
        if (lean >= -1 && lean <= 1)
            return refreshed(node);
        const Side heavy = lean > 0 ? &T::left : &T::right;
        const Side light = lean > 0 ? &T::right : &T::left;
        T& child = *(node.*heavy);
        if (height_of(child.*light) > height_of(child.*heavy))
            node.*heavy = rotated(child, light, heavy);
        return rotated(node, heavy, light);
    }

    static T* inserted(T* tree, T& node)
    {
        if (!tree) {
            node.left = node.right = nullptr;
            order_stores(); // For a reader with no lock.
            return refreshed(node);
        }
        T*& side = side_of(*tree, node);
        side = inserted(side, node);
        return balanced(*tree);
    }

    static T* erased(T* tree, T& node)
    {
        if (tree != &node) {
            T*& side = side_of(*tree, node);
            side = erased(side, node);
            return balanced(*tree);
        }
        if (!node.left || !node.right)
            return node.left ? node.left : node.right;
        T* heir = node.right;
        while (heir->left)
            heir = heir->left;
        heir->right = erased(node.right, *heir);
        heir->left = node.left;
        return balanced(*heir);
    }

    // Only the subtree's ranges lie within the bounds.
    static std::optional<UserAddr> gap_in(const T* tree, Range bounds, size_t size)
    {
        const auto fits = [size](Range gap) { return !gap.empty() && gap.size() >= size; };
        if (!fits(bounds))
            return std::nullopt;
        if (!tree || fits(bounds & Range{tree->span.end, bounds.end}))
            return bounds.end;
        if (tree->widest_gap < size) {
            const Range below = bounds & Range{bounds.start, tree->span.start};
            return fits(below) ? std::optional(below.end) : std::nullopt;
        }
        if (const auto top = gap_in(tree->right, bounds & Range{tree->range.end, bounds.end}, size))
            return top;
        return gap_in(tree->left, bounds & Range{bounds.start, tree->range.start}, size);
    }

    T* root_ = nullptr;
};

} // namespace nagi
