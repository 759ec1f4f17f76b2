// What the works need of a communication library. Each program links one, and all else is the same code.
#pragma once

#include "test/bench/programs/comm/meeting.h"

#include <memory>
#include <optional>
#include <vector>

namespace bench {

using Words = std::span<uint64_t>;

struct Transfer {
    unsigned peer;
    unsigned tag;
    Words words;
};

// Transfers that are started together, again and again.
class Pattern {
public:
    virtual ~Pattern() = default;
    virtual void start() = 0;
    // Does what work there is, and waits for nothing. Returns whether the round has ended.
    virtual bool test() = 0;
};

struct Traffic {
    uint64_t rendezvous;
    uint64_t caller_bytes;
    std::vector<uint64_t> engine_bytes;
};

// A call that fails ends the program.
class Library {
public:
    // It joins the meeting.
    static std::unique_ptr<Library> open(Meeting& meeting);

    virtual ~Library() = default;
    virtual void send(unsigned peer, Words words) = 0;
    virtual void receive(unsigned peer, Words words) = 0;
    virtual std::unique_ptr<Pattern> declare(std::span<const Transfer> receives,
                                             std::span<const Transfer> sends) = 0;

    // Not every library has these two.
    virtual std::optional<Traffic> traffic() { return std::nullopt; }
    virtual bool add_idle_peer() { return false; }
};

} // namespace bench
