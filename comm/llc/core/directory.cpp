#include "comm/llc/core/directory.h"

#include "comm/llc/support/error.h"

namespace nagi::llc {

size_t AddressBook::place_of(uint64_t id) const
{
    size_t place = (id * 0x9e3779b97f4a7c15 >> 32) % index_.size();
    while (index_[place] != LLC_ANY_PEER && addresses_[index_[place]].id != id)
        place = (place + 1) % index_.size();
    return place;
}

int AddressBook::number_of(const Address& address) const { return index_[place_of(address.id)]; }

int AddressBook::add(const Address& address)
{
    if (const int known = number_of(address); known != LLC_ANY_PEER)
        return known;
    if (addresses_.size() == max_peers)
        fail(EUSERS, "a context can have {} peers", max_peers);
    if (addresses_.size() >= index_.size() / 4 * 3) {
        index_ = std::vector<int>(index_.size() * 2, LLC_ANY_PEER);
        for (int number = 0; const Address& earlier : addresses_)
            index_[place_of(earlier.id)] = number++;
    }
    addresses_.push_back(address);
    return index_[place_of(address.id)] = static_cast<int>(addresses_.size() - 1);
}

} // namespace nagi::llc
