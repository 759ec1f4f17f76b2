// Stands in for the rest of the proxy and for the LWK. Forwarded calls go to the host's Linux.
#pragma once

#include <gmock/gmock.h>
#include <sys/resource.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "mcexec/proxy/view/files.h"

namespace nagi::view {

struct FakeLwk {
    nagi_process_facts process{};
    std::vector<nagi_segment> regions;
    std::map<uint64_t, nagi_resident_facts> resident;
    std::map<int, nagi_thread_facts> threads;
    nagi_machine_facts machine{};
    std::map<unsigned, nagi_core_facts> cores;
    unsigned inquiries = 0;
};

inline FakeLwk lwk;

class ViewTest : public testing::Test {
protected:
    ViewTest();
    ~ViewTest() override;

    // Makes a file below the scratch folder.
    void put(const std::string& name, const std::string& text) const;

    // What `writer` makes of the scratch file `name`, as a file of thread 7 of our own process.
    std::string render(Writer* writer, const std::string& name, std::optional<unsigned> node = {}) const;

    // What `write` sends to an Output.
    static std::string capture(const std::function<void(Output&)>& write);

    static std::string read_all(int descriptor);

    Shadow& shadow = Shadow::current();
    std::string scratch; // With a final slash.
};

} // namespace nagi::view
