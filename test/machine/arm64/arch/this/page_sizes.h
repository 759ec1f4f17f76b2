// This comes first on the include path of what runs with arm64's entries on another processor.
#pragma once

#include "arch/arm64/page_sizes.h"
