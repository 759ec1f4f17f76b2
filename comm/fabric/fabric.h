#pragma once

#include "comm/fabric/object.h"

namespace nagi::fabric {

class Fabric : public Object<Fabric, fid_fabric, FI_CLASS_FABRIC> {
public:
    explicit Fabric(const fi_fabric_attr& attributes);
};

} // namespace nagi::fabric
