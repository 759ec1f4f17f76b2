#include "comm/fabric/peers.h"

#include <algorithm>
#include <cstring>
#include <utility>

namespace nagi::fabric {

llc_address address_at(const void* bytes, size_t index)
{
    llc_address address;
    std::memcpy(&address, static_cast<const char*>(bytes) + index * sizeof address, sizeof address);
    return address;
}

bool is_blank(const llc_address& address)
{
    return std::ranges::all_of(address.words, [](uint64_t word) { return word == 0; });
}

void Peers::add(fi_addr_t index, const llc_address& address)
{
    const int number = checked(llc_add_peer(llc_, &address));
    numbers_.resize(std::max<size_t>(numbers_.size(), index + 1), unused);
    indices_.resize(std::max<size_t>(indices_.size(), number + size_t{1}), FI_ADDR_NOTAVAIL);
    numbers_[index] = number;
    if (indices_[number] == FI_ADDR_NOTAVAIL)
        indices_[number] = index;
    else
        has_had_twins_ = true;
}

void Peers::remove(fi_addr_t index)
{
    if (index >= numbers_.size() || numbers_[index] == unused)
        return;
    const int number = std::exchange(numbers_[index], unused);
    const auto twin = has_had_twins_ ? std::ranges::find(numbers_, number) : numbers_.end();
    indices_[number] = twin != numbers_.end() ? twin - numbers_.begin() : FI_ADDR_NOTAVAIL;
}

} // namespace nagi::fabric
