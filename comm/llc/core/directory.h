#pragma once

#include <deque>
#include <vector>

#include "comm/llc/wire/address.h"

namespace nagi::llc {

// The addresses of a context's peers, by number.
class Directory {
public:
    virtual ~Directory() = default;

    // Throws if the peer never had one.
    virtual Address address_of(int number) = 0;
    // LLC_ANY_PEER for a stranger.
    virtual int number_of(const Address& address) const = 0;
};

// Those that the program has added.
class AddressBook final : public Directory {
public:
    static constexpr size_t max_peers = 1 << 30;

    int add(const Address& address);
    Address address_of(int number) override { return addresses_[number]; }
    int number_of(const Address& address) const override;

private:
    size_t place_of(uint64_t id) const;

    std::deque<Address> addresses_;
    // Numbers, by open addressing. A standard map would double what an idle peer costs.
    std::vector<int> index_ = std::vector<int>(16, LLC_ANY_PEER);
};

} // namespace nagi::llc
