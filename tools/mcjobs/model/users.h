// Users, numbered from 0 as they appear.
#pragma once

#include <cstdint>
#include <string>
#include <unordered_map>
#include <vector>

namespace nagi::jobs {

class Users {
public:
    static constexpr uint32_t nobody = UINT32_MAX;

    uint32_t number(const std::string& name)
    {
        if (name.empty())
            return nobody;
        const auto [entry, is_new] = numbers_.try_emplace(name, names_.size());
        if (is_new)
            names_.push_back(name);
        return entry->second;
    }
    const std::vector<std::string>& names() const { return names_; }

private:
    std::unordered_map<std::string, uint32_t> numbers_;
    std::vector<std::string> names_;
};

} // namespace nagi::jobs
