// The things whose cost is measured. The same binary runs them on both kernels.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <sys/types.h>

namespace bench {

// Where a worker stands, and what it was asked.
struct Place {
    unsigned thread; // Within its process.
    unsigned threads;
    char** arguments; // Those after the operation's name, ended by null.
    pid_t partner;    // Processes 2N and 2N + 1 are each other's. Zero if there is none.
};

// Each worker has its own. Only `run` is measured.
class Operation {
public:
    virtual ~Operation() = default;
    virtual unsigned count_to_rehearse(unsigned count) const { return count; }
    virtual void prepare(unsigned /*count*/) {}
    virtual void run(unsigned count) = 0;
    virtual void clean_up() {}
};

// An operation whose every round is `Self::once`.
template <class Self> class Repeated : public Operation {
    void run(unsigned count) final
    {
        while (count--)
            static_cast<Self*>(this)->once();
    }
};

struct OperationKind {
    std::string_view name;
    std::unique_ptr<Operation> (*make)(const Place&);
};

template <class Kind> std::unique_ptr<Operation> make(const Place& place)
{
    return std::make_unique<Kind>(place);
}

extern const std::span<const OperationKind> basic_operations, call_operations, process_operations,
    node_operations, link_operations;

} // namespace bench
