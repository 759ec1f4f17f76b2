#pragma once

#include <rdma/fi_domain.h>

#include <mutex>

#include "comm/fabric/fabric.h"
#include "comm/fabric/operation.h"

namespace nagi::fabric {

// Its one lock guards all that is opened in it.
class Domain : public Object<Domain, fid_domain, FI_CLASS_DOMAIN> {
public:
    struct Unlock {
        void operator()(std::mutex* lock) const { lock->unlock(); }
    };
    using Guard = std::unique_ptr<std::mutex, Unlock>;

    Domain(Fabric& fabric, const fi_info& info);

    Guard lock()
    {
        lock_.lock();
        return Guard(&lock_);
    }
    // Under FI_THREAD_DOMAIN the program keeps transfers apart itself.
    Guard lock_for_transfer() { return has_threads_ ? lock() : Guard(); }

    Operations& operations() { return operations_; }

private:
    Use<Fabric> fabric_;
    bool has_threads_;
    std::mutex lock_;
    Operations operations_;
};

} // namespace nagi::fabric
