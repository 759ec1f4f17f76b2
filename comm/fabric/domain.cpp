#include "comm/fabric/domain.h"

#include "comm/fabric/address_vector.h"
#include "comm/fabric/completion_queue.h"
#include "comm/fabric/counter.h"
#include "comm/fabric/endpoint.h"
#include "comm/fabric/info.h"

namespace nagi::fabric {
namespace {

// Messages need no registration, but a program is free to register its buffers all the same.
class Region : public Object<Region, fid_mr, FI_CLASS_MR> {
public:
    Region(Domain& domain, const fi_mr_attr& attributes) : domain_(domain)
    {
        require(!(attributes.access & (FI_REMOTE_READ | FI_REMOTE_WRITE)), FI_EOPNOTSUPP,
                "there is no remote access to memory");
        key = attributes.requested_key;
    }

private:
    Use<Domain> domain_;
};

int register_memory(fid_t domain, const fi_mr_attr* attributes, uint64_t flags, fid_mr** region)
{
    if (flags)
        return -FI_EBADFLAGS;
    return Region::open_in<Domain>(&Domain::of(domain), attributes, region, attributes->context);
}

// The memory is a buffer and its size, or pieces and their number.
template <class Memory>
int register_plainly(fid_t domain, const Memory*, size_t, uint64_t access, uint64_t, uint64_t key,
                     uint64_t flags, fid_mr** region, void* context)
{
    const fi_mr_attr attributes{.access = access, .requested_key = key, .context = context};
    return register_memory(domain, &attributes, flags, region);
}

fi_ops_mr memory_calls{
    .size = sizeof(fi_ops_mr),
    .reg = register_plainly,
    .regv = register_plainly,
    .regattr = register_memory,
};

fi_ops_domain domain_calls{
    .size = sizeof(fi_ops_domain),
    .av_open = AddressVector::open_in<Domain>,
    .cq_open = CompletionQueue::open_in<Domain>,
    .endpoint = Endpoint::open_in<Domain>,
    .scalable_ep = absent,
    .cntr_open = Counter::open_in<Domain>,
    .poll_open = absent,
    .stx_ctx = absent,
    .srx_ctx = absent,
    .query_atomic = absent,
    .query_collective = absent,
};

} // namespace

Domain::Domain(Fabric& fabric, const fi_info& info)
    : fabric_(fabric), has_threads_(!info.domain_attr || info.domain_attr->threading != FI_THREAD_DOMAIN)
{
    if (const char* unmet = find_unmet(info))
        refuse(FI_EINVAL, unmet);
    ops = &domain_calls;
    mr = &memory_calls;
}

} // namespace nagi::fabric
