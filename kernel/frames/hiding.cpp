#include "kernel/frames/hiding.h"

#include "kernel/hal/kernel_map.h"

namespace nagi::frames {
namespace {

struct Tables final : arch::TableStore {
    Result<PhysAddr> take() override { return TRY(take_for_kernel()).release()->address(); }
    void give(PhysAddr table) override { unused.push(Frame::at(table)); }

    FrameList unused;
};

} // namespace

Result<void> hide(Frame& frame)
{
    TRY(hide_for_good(frame.address()));
    frame.marks |= Frame::Hidden;
    return {};
}

Result<void> hide_for_good(PhysAddr page)
{
    Tables tables;
    return arch::hide_page(page, tables);
}

FrameList mend_direct_map()
{
    Tables tables;
    arch::mend_direct_map(tables);
    return tables.unused;
}

} // namespace nagi::frames
