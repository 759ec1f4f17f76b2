#include "comm/fabric/address_vector.h"

#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "comm/fabric/offer.h"

namespace nagi::fabric {
namespace {

int look_up(fid_av* vector, fi_addr_t index, void* to, size_t* size)
{
    return answer([&] {
        const llc_address address = AddressVector::of(vector).look_up(index);
        if (*size)
            std::memcpy(to, &address, std::min(*size, sizeof address));
        *size = sizeof address;
    });
}

const char* as_text(fid_av*, const void* address, char* text, size_t* size)
{
    const auto [words] = address_at(address);
    *size = 1 + std::snprintf(text, *size,
                              "llc://%" PRIx64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64 ".%" PRIx64,
                              words[0], words[1], words[2], words[3], words[4], words[5]);
    return text;
}

fi_ops_av vector_calls{
    .size = sizeof(fi_ops_av),
    .insert =
        [](fid_av* vector, const void* addresses, size_t count, fi_addr_t* indices, uint64_t flags,
           void* context) {
            int* errors = flags & FI_SYNC_ERR ? static_cast<int*>(context) : nullptr;
            return answer(
                [&] { return AddressVector::of(vector).insert(addresses, count, indices, flags, errors); });
        },
    .insertsvc = absent,
    .insertsym = absent,
    .remove =
        [](fid_av* vector, fi_addr_t* indices, size_t count, uint64_t flags) {
            return flags ? -FI_EBADFLAGS : answer([&] {
                AddressVector::of(vector).remove({indices, count});
            });
        },
    .lookup = look_up,
    .straddr = as_text,
    .av_set = absent,
};

} // namespace

AddressVector::AddressVector(Domain& domain, fi_av_attr& attributes) : domain_(domain)
{
    require(!attributes.name && within(attributes.flags, FI_SYMMETRIC), FI_ENOSYS,
            "an address vector is neither shared nor asynchronous");
    if (attributes.type == FI_AV_UNSPEC)
        attributes.type = FI_AV_TABLE;
    ops = &vector_calls;
}

int AddressVector::insert(const void* addresses, size_t count, fi_addr_t* indices, uint64_t flags,
                          int* errors)
{
    require(within(flags, FI_MORE | FI_SYNC_ERR), FI_EBADFLAGS, "a flag of fi_av_insert is not supported");
    const auto guard = domain_->lock();
    int inserted = 0;
    for (size_t i = 0; i < count; ++i) {
        fi_addr_t index = FI_ADDR_NOTAVAIL;
        const int result = answer([&] { index = insert_one(address_at(addresses, i)); });
        inserted += result == 0;
        if (indices)
            indices[i] = index;
        if (errors)
            errors[i] = -result;
    }
    return inserted;
}

fi_addr_t AddressVector::insert_one(const llc_address& address)
{
    require(!is_blank(address), FI_EINVAL, "an address to insert is blank: it must come from fi_getname");
    if (gaps_.empty()) {
        addresses_.emplace_back();
        gaps_.insert(addresses_.size() - 1);
    }
    const fi_addr_t index = *gaps_.begin();
    try {
        for (Peers* peers : attached_)
            peers->add(index, address);
    } catch (...) {
        remove_one(index);
        throw;
    }
    gaps_.erase(index);
    addresses_[index] = address;
    return index;
}

void AddressVector::remove(std::span<const fi_addr_t> indices)
{
    const auto guard = domain_->lock();
    for (const fi_addr_t index : indices) {
        require_used(index);
        remove_one(index);
    }
}

void AddressVector::remove_one(fi_addr_t index)
{
    gaps_.insert(index);
    addresses_[index] = {};
    for (Peers* peers : attached_)
        peers->remove(index);
}

llc_address AddressVector::look_up(fi_addr_t index)
{
    const auto guard = domain_->lock();
    require_used(index);
    return addresses_[index];
}

void AddressVector::attach(Peers& peers)
{
    for (fi_addr_t index = 0; index < addresses_.size(); ++index)
        if (!is_blank(addresses_[index]))
            peers.add(index, addresses_[index]);
    attached_.push_back(&peers);
}

void AddressVector::require_used(fi_addr_t index) const
{
    require(index < addresses_.size() && !is_blank(addresses_[index]), FI_EINVAL,
            "the address is not in the address vector");
}

} // namespace nagi::fabric
