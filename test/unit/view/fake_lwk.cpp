#include "test/unit/view/fake_lwk.h"

#include <sys/mman.h>
#include <unistd.h>

#include <fstream>

namespace nagi {

using view::lwk;

namespace {

template <class Facts, class Key> long look_up(const std::map<Key, Facts>& known, uint64_t key, Facts& facts)
{
    const auto found = known.find(static_cast<Key>(key));
    if (found == known.end())
        return -ESRCH;
    facts = found->second;
    return 0;
}

void list_regions(uint64_t above, nagi_regions& batch)
{
    batch.count = 0;
    for (const nagi_segment& region : lwk.regions) {
        if (region.end > above && batch.count < NAGI_REGION_BATCH)
            batch.regions[batch.count++] = region;
    }
}

} // namespace

Shadow::Shadow(uint32_t /*slot*/, Process& process) : process_(&process) {}

Shadow& Shadow::current()
{
    static Process process{};
    static Shadow only(0, process);
    return only;
}

long Shadow::forward(const nagi_request& call)
{
    const auto [a, b, c, d, e, f] = call.args;
    return arch::system_call(call.number, a, b, c, d, e, f);
}

long Shadow::enter_driver(nagi_gate_operation /*operation*/) { return 0; }

long Shadow::inquire(int pid, nagi_inquiry inquiry, uint64_t argument)
{
    ++lwk.inquiries;
    if (pid != 0)
        return -ESRCH;
    switch (inquiry) {
    case NAGI_INQUIRE_PROCESS:
        payload().process = lwk.process;
        return 0;
    case NAGI_INQUIRE_REGIONS:
        list_regions(argument, payload().regions);
        return 0;
    case NAGI_INQUIRE_RESIDENT:
        return look_up(lwk.resident, argument, payload().resident);
    case NAGI_INQUIRE_THREAD:
        return look_up(lwk.threads, argument, payload().thread);
    case NAGI_INQUIRE_MACHINE:
        payload().machine = lwk.machine;
        return 0;
    case NAGI_INQUIRE_CORE:
        return look_up(lwk.cores, argument, payload().core);
    default:
        return -EINVAL;
    }
}

long copy_from_program(void* to, uint64_t from, size_t size)
{
    return from == 0 ? -EFAULT : (memcpy(to, reinterpret_cast<void*>(from), size), 0);
}

long copy_to_program(uint64_t to, const void* from, size_t size)
{
    return to == 0 ? -EFAULT : (memcpy(reinterpret_cast<void*>(to), from, size), 0);
}

long copy_string_from_program(std::span<char> to, uint64_t from)
{
    if (from == 0)
        return -EFAULT;
    const size_t length = strlen(reinterpret_cast<const char*>(from));
    if (length >= to.size())
        return -ENAMETOOLONG;
    copy_from_program(to.data(), from, length + 1);
    return static_cast<long>(length);
}

} // namespace nagi

namespace nagi::view {

namespace fs = std::filesystem;

ViewTest::ViewTest() : scratch(fs::canonical(testing::TempDir()) / "nagi-view-XXXXXX")
{
    lwk = {};
    EXPECT_NE(mkdtemp(scratch.data()), nullptr);
    scratch += '/';
}

ViewTest::~ViewTest() { fs::remove_all(scratch); }

void ViewTest::put(const std::string& name, const std::string& text) const
{
    fs::create_directories(fs::path(scratch + name).parent_path());
    std::ofstream(scratch + name) << text;
}

std::string ViewTest::render(Writer* writer, const std::string& name, std::optional<unsigned> node) const
{
    const Subject subject{
        .lwk = Lwk(shadow), .directory = scratch, .process = lwk.process, .tid = 7, .node = node};
    const Descriptor original = subject.open_beside(name);
    EXPECT_TRUE(original) << name;
    return capture([&](Output& out) { writer(subject, original.get(), out); });
}

std::string ViewTest::capture(const std::function<void(Output&)>& write)
{
    const Descriptor file(memfd_create("output", 0));
    Output out(file.get(), UINT64_MAX);
    write(out);
    EXPECT_GE(out.finish(), 0);
    lseek(file.get(), 0, SEEK_SET);
    return read_all(file.get());
}

std::string ViewTest::read_all(int descriptor)
{
    std::string text;
    std::array<char, 4096> block{};
    for (ssize_t size = 0; (size = read(descriptor, block.data(), block.size())) > 0;)
        text.append(block.data(), size);
    return text;
}

} // namespace nagi::view
