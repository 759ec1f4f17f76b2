// mcexec-waits: reads samples of a job's waits from standard input, and prints the costliest when it ends.
#include <fmt/core.h>
#include <unistd.h>

#include <system_error>
#include <vector>

#include "mcexec/waits/costs.h"
#include "mcexec/waits/places.h"

namespace nagi::waits {
namespace {

Costs gather(int samples)
{
    Costs costs;
    Places places;
    std::vector<char> buffer(NAGI_LARGEST_WAIT_SAMPLE);
    while (const ssize_t size = TEMP_FAILURE_RETRY(read(samples, buffer.data(), buffer.size()))) {
        if (size < 0)
            throw std::system_error(errno, std::generic_category(), "cannot read the samples");
        const auto& sample = *reinterpret_cast<const nagi_wait_sample*>(buffer.data());
        if (sizeof sample + sample.stack_size + sample.maps_size != static_cast<size_t>(size))
            throw std::runtime_error("the input is not from the driver: use mcexec --stats");
        const std::string_view rest(&buffer[sizeof sample], size - sizeof sample);
        if (sample.maps_size != 0)
            places.note_files(sample.space, rest.substr(sample.stack_size));
        costs.add(sample, places.find(sample, rest.substr(0, sample.stack_size)));
    }
    return costs;
}

} // namespace
} // namespace nagi::waits

int main()
try {
    fmt::print("{}", nagi::waits::gather(STDIN_FILENO).report());
} catch (const std::exception& error) {
    fmt::print(stderr, "mcexec: cannot tell where the job waited: {}\n", error.what());
    return 1;
}
