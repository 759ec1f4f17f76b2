#pragma once

#include "kernel/hal/paging.h"

namespace nagi::arch {

// For a fault on the access flag or on a permission, at an address without its tag. Returns true if the page
// table allows the access, which may then be tried again. It takes no lock, and does not sleep.
bool settle_fault(UserAddr address, Access access);

} // namespace nagi::arch
