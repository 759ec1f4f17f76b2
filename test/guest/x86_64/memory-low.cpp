#include "test/guest/behaviour/support.h"

CASE(memory_can_be_asked_for_below_2_gib)
{
    WITHIN(map(page, read_write, anonymous | MAP_32BIT), page, 2 * GiB - page);
}
