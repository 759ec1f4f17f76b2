#pragma once

#include <llc.h>
#include <sys/uio.h>

#include <deque>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace nagi::fabric {

using Pieces = std::span<const iovec>;

// LLC moves one run of bytes, so a message in several pieces goes through a copy.
struct Staging {
    std::unique_ptr<char[]> bytes;
    std::vector<iovec> pieces;
};

// A send or a receive from its start, and then the entry of a completion queue. So ending needs no memory.
struct Operation {
    Operation* next = nullptr;
    Operation* previous = nullptr; // While LLC has it
    llc_request* request = nullptr;
    void* context = nullptr;
    uint64_t flags = 0; // Its direction and kind, and the caller's flags
    size_t room = 0;    // Of a receive
    std::unique_ptr<Staging> staging;

    llc_status status{};
    uint64_t source = 0;
};

// The operations that LLC has of one endpoint, oldest first.
class Underway {
public:
    Underway() { ends_.next = ends_.previous = &ends_; }
    Underway(const Underway&) = delete;

    void add(Operation& operation)
    {
        operation.next = &ends_;
        operation.previous = std::exchange(ends_.previous, &operation);
        operation.previous->next = &operation;
    }

    static void remove(Operation& operation)
    {
        operation.previous->next = operation.next;
        operation.next->previous = operation.previous;
    }

    Operation* first() { return after(ends_); }
    Operation* after(const Operation& operation)
    {
        return operation.next == &ends_ ? nullptr : operation.next;
    }

private:
    Operation ends_;
};

// Keeps operations for use again. They never move.
class Operations {
public:
    Operation& take() { return free_ ? *std::exchange(free_, free_->next) : grow(); }

    void give_back(Operation& operation)
    {
        if (operation.staging)
            drop_staging(operation);
        operation.next = std::exchange(free_, &operation);
    }

private:
    // Out of line, to keep the usual way short.
    [[gnu::noinline]] static void drop_staging(Operation& operation) { operation.staging.reset(); }
    [[gnu::noinline]] Operation& grow() { return all_.emplace_back(); }

    std::deque<Operation> all_;
    Operation* free_ = nullptr;
};

} // namespace nagi::fabric
