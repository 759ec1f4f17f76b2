// What `mcreboot.sh --check` finds, as a text to attach to a bug.
#pragma once

#include <string>
#include <vector>

namespace nagi::ihk {

enum class Grade { Good, Note, Wrong };

struct Finding {
    Grade grade;
    std::string subject;
    std::string fact;
    std::string cure{}; // Whatever is wrong has one.
};

using Findings = std::vector<Finding>;

std::string as_text(const Finding& finding);

// The lines that say which machine this is. Files are looked for under `root`.
std::string describe_node(const std::string& root = "");

// All that can be told without changing anything. `cpu` is one that Nagi would take.
Findings inspect_node(unsigned cpu, const std::string& root = "");

// A virtual machine's times include its host's scheduling, so there they prove nothing.
Finding judge_speed(double linux_ns, double lwk_ns, bool is_virtual);
Finding judge_sleep(double asked_ns, double slept_ns, bool is_virtual);

} // namespace nagi::ihk
