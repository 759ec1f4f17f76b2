#pragma once

#include <set>

#include "comm/fabric/domain.h"
#include "comm/fabric/peers.h"

namespace nagi::fabric {

// A table, which serves as a map too. Each endpoint that is bound to it has all its addresses as peers.
class AddressVector : public Object<AddressVector, fid_av, FI_CLASS_AV> {
public:
    AddressVector(Domain& domain, fi_av_attr& attributes);

    Domain& domain() const { return *domain_; }

    int insert(const void* addresses, size_t count, fi_addr_t* indices, uint64_t flags, int* errors);
    void remove(std::span<const fi_addr_t> indices);
    llc_address look_up(fi_addr_t index);

    // The caller holds the domain's lock.
    void attach(Peers& peers);
    void detach(Peers& peers) { std::erase(attached_, &peers); }

private:
    fi_addr_t insert_one(const llc_address& address);
    void remove_one(fi_addr_t index);
    void require_used(fi_addr_t index) const;

    Use<Domain> domain_;
    std::vector<llc_address> addresses_; // Blank where there is a gap
    std::set<fi_addr_t> gaps_;
    std::vector<Peers*> attached_;
};

} // namespace nagi::fabric
