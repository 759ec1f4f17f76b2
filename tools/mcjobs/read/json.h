// Values in the JSON of schedulers, where any member may be missing or null.
#pragma once

#include "tools/mcjobs/model/job.h"

#include <nlohmann/json.hpp>

namespace nagi::jobs {

using Json = nlohmann::json;
using JsonPath = std::initializer_list<const char*>;

// Null if it is not there.
inline const Json& member_at(const Json& root, JsonPath path)
{
    static const Json nothing;
    const Json* value = &root;
    for (const char* key : path) {
        const auto found = value->find(key);
        if (found == value->end())
            return nothing;
        value = &*found;
    }
    return *value;
}

inline std::string text_at(const Json& root, JsonPath path)
{
    const Json& value = member_at(root, path);
    return value.is_string() ? value.get<std::string>() : value.is_number() ? value.dump() : "";
}

// Unknown if it is negative, or no number. From 23.02 Slurm wraps some: {"set": true, "number": 60}.
inline double number_at(const Json& root, JsonPath path)
{
    const Json& value = member_at(root, path);
    if (member_at(value, {"set"}) == false || member_at(value, {"infinite"}) == true)
        return unknown;
    const Json& number = value.is_object() ? member_at(value, {"number"}) : value;
    return number.is_number() && number.get<double>() >= 0 && number.get<double>() < 1e18
               ? number.get<double>()
               : unknown;
}

} // namespace nagi::jobs
