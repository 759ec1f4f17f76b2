#pragma once

#include <cstddef>

namespace nagi {

template <class T> struct Link {
    T* previous = nullptr;
    T* next = nullptr;
};

// A doubly linked list that allocates nothing: each item carries its own link.
template <class T, Link<T> T::*link> class List {
public:
    // The current item may be removed while iterating.
    class Iterator {
    public:
        explicit Iterator(T* item) : item_(item), next_(item ? (item->*link).next : nullptr) {}
        T& operator*() const { return *item_; }
        void operator++() { *this = Iterator(next_); }
        bool operator!=(const Iterator& other) const { return item_ != other.item_; }

    private:
        T* item_;
        T* next_;
    };

    Iterator begin() const { return Iterator(first_); }
    Iterator end() const { return Iterator(nullptr); }
    bool empty() const { return first_ == nullptr; }
    T* first() const { return first_; }
    T* last() const { return last_; }
    static T* before(T& item) { return (item.*link).previous; }

    void push_front(T& item) { insert_after(nullptr, item); }
    void push_back(T& item) { insert_after(last_, item); }

    // A null position is the front.
    void insert_after(T* position, T& item)
    {
        T* const next = successor(position);
        item.*link = {position, next};
        successor(position) = &item;
        predecessor(next) = &item;
    }

    void remove(T& item)
    {
        const auto [previous, next] = item.*link;
        successor(previous) = next;
        predecessor(next) = previous;
    }

    T* pop_front()
    {
        T* const item = first_;
        if (item)
            remove(*item);
        return item;
    }

private:
    T*& successor(T* item) { return item ? (item->*link).next : first_; }
    T*& predecessor(T* item) { return item ? (item->*link).previous : last_; }

    T* first_ = nullptr;
    T* last_ = nullptr;
};

} // namespace nagi
