#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "mcexec/record/record.h"

namespace nagi::record {
namespace {

TEST(Json, HasOnlyTheWorkThatWasCounted)
{
    Record record;
    record.work.operations = 5'000'000'000;
    const auto json = nlohmann::ordered_json::parse(to_json_line(record));
    EXPECT_EQ(json["float_operations"], 5'000'000'000);
    EXPECT_FALSE(json.contains("memory_read_bytes"));
}

} // namespace
} // namespace nagi::record
