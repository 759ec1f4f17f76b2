#pragma once

#include <llc.h>
#include <rdma/fabric.h>

#include <vector>

#include "comm/fabric/refusal.h"

namespace nagi::fabric {

// A program's addresses need not be aligned.
llc_address address_at(const void* bytes, size_t index = 0);

// All zeros, which is no endpoint's address.
bool is_blank(const llc_address& address);

// Translates between the indices of an address vector and one context's numbers. They differ because a vector
// uses an index again and may hold an address twice, while LLC never forgets a peer.
class Peers {
public:
    explicit Peers(llc_context* llc) : llc_(llc) {}

    void add(fi_addr_t index, const llc_address& address);
    void remove(fi_addr_t index);

    int number_of(fi_addr_t index) const
    {
        require(index < numbers_.size() && numbers_[index] != unused, FI_EINVAL,
                "the address is not in the endpoint's address vector");
        return numbers_[index];
    }

    fi_addr_t index_of(int number) const
    {
        return static_cast<size_t>(number) < indices_.size() ? indices_[number] : FI_ADDR_NOTAVAIL;
    }

private:
    static constexpr int unused = -1;

    llc_context* llc_;
    std::vector<int> numbers_;
    std::vector<fi_addr_t> indices_;
    bool has_had_twins_ = false;
};

} // namespace nagi::fabric
