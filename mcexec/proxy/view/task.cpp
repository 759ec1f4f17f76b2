// status, stat, statm and oom_score.
#include <sys/mman.h>

#include "mcexec/proxy/view/bits.h"
#include "mcexec/proxy/view/usage.h"

namespace nagi::view {
namespace {

// A process's memory on both kernels, in bytes.
struct Footprint {
    uint64_t mapped, peak_mapped;
    uint64_t anonymous, from_files, peak_resident;
    uint64_t code;

    uint64_t resident() const { return anonymous + from_files; }
};

// Linux's own totals count the proxy, and are as of the last review.
Footprint measure(const Subject& subject)
{
    const Descriptor smaps = subject.open_beside("smaps");
    MirrorEntries entries(smaps.get(), subject.process.window_end);
    Usage mirrored{};
    uint64_t above_window = 0;
    uint64_t code = 0;
    while (const std::optional<nagi_segment> entry = entries.next()) {
        mirrored += Usage::of_entry(entries, *entry);
        if (entry->start >= subject.process.window_end)
            above_window += entry->end - entry->start;
        if ((entry->rights & (PROT_EXEC | PROT_WRITE)) == PROT_EXEC)
            code += entry->end - entry->start;
    }
    if (!smaps) { // It is another user's. The driver keeps the window out of these.
        const Descriptor status = subject.open_beside("status");
        mirrored.rss = find_number(status.get(), "RssFile:") + find_number(status.get(), "RssShmem:");
    }
    const nagi_process_facts& facts = subject.process;
    return {.mapped = facts.mapped + above_window,
            .peak_mapped = std::max(facts.peak_mapped, facts.mapped) + above_window,
            .anonymous = facts.resident + mirrored.anonymous * kibibyte,
            .from_files = (mirrored.rss - mirrored.anonymous) * kibibyte,
            .peak_resident = std::max(facts.peak_resident, facts.resident) + mirrored.rss * kibibyte,
            .code = code};
}

class Status {
public:
    Status(const Subject& subject, int original)
        : subject_(subject), thread_(subject.lwk.thread(subject.tid)), memory_(measure(subject)),
          shared_memory_(std::min(memory_.from_files, find_number(original, "RssShmem:") * kibibyte)),
          program_code_(std::min(memory_.code, find_number(original, "VmExe:") * kibibyte)),
          nodes_(subject.lwk.memory_nodes())
    {
    }

    // Writes the whole line, unless Linux's is true.
    bool correct(string_view key, string_view value, Output& out) const
    {
        if (const std::optional<uint64_t> bytes = size_named(key))
            (out << key << ":\t").align_right(*bytes / kibibyte, key.size() + 10) << " kB";
        else if (key == "Mems_allowed")
            Bits(nodes_).write_mask(value, out << key << ":\t");
        else if (key == "Mems_allowed_list")
            Bits(nodes_).write_list(out << key << ":\t");
        else if (key == "SigCgt")
            out << key << ":\t" << Hex{take_number(value, 16).value_or(0) & ~subject_.process.stand_ins, 16};
        else if (!thread_ || !correct_for_thread(*thread_, key, value, out))
            return false;
        out << '\n';
        return true;
    }

private:
    std::optional<uint64_t> size_named(string_view key) const
    {
        const nagi_process_facts& facts = subject_.process;
        const std::pair<string_view, uint64_t> sizes[] = {{"VmPeak", memory_.peak_mapped},
                                                          {"VmSize", memory_.mapped},
                                                          {"VmLck", facts.locked},
                                                          {"VmHWM", memory_.peak_resident},
                                                          {"VmRSS", memory_.resident()},
                                                          {"RssAnon", memory_.anonymous},
                                                          {"RssFile", memory_.from_files - shared_memory_},
                                                          {"RssShmem", shared_memory_},
                                                          {"VmData", facts.data},
                                                          {"VmStk", facts.stack},
                                                          {"VmLib", memory_.code - program_code_},
                                                          {"VmPTE", facts.page_tables},
                                                          {"VmSwap", facts.far}};
        for (const auto& [name, bytes] : sizes) {
            if (key == name)
                return bytes;
        }
        return std::nullopt;
    }

    static bool correct_for_thread(const nagi_thread_facts& thread, string_view key, string_view value,
                                   Output& out)
    {
        if (key == "State" && seems_asleep(value, thread))
            out << key << ":\tR (running)";
        else if (key == "SigPnd")
            out << key << ":\t" << Hex{take_number(value, 16).value_or(0) | thread.signals_sent, 16};
        else if (key == "Cpus_allowed")
            Bits(thread.affinity).write_mask(value, out << key << ":\t");
        else if (key == "Cpus_allowed_list")
            Bits(thread.affinity).write_list(out << key << ":\t");
        else
            return false;
        return true;
    }

    const Subject& subject_;
    std::optional<nagi_thread_facts> thread_;
    Footprint memory_;
    uint64_t shared_memory_;
    uint64_t program_code_;
    __u64 nodes_;
};

// As proc(5) numbers them.
enum StatField {
    State = 3,
    VirtualSize = 23,
    ResidentPages = 24,
    PendingSignals = 31,
    CaughtSignals = 34,
    Processor = 39
};

} // namespace

void write_status(const Subject& subject, int original, Output& out)
{
    const Status status(subject, original);
    for (Lines lines(original); lines.next();) {
        string_view value = lines.line();
        const string_view key = take_until(value, ':');
        skip_blanks(value);
        if (!status.correct(key, value, out))
            lines.copy(out);
    }
}

// Linux's times and faults are right: the driver brought them up to date when asked about the process.
void write_stat(const Subject& subject, int original, Output& out)
{
    const std::optional<nagi_thread_facts> thread = subject.lwk.thread(subject.tid);
    const Footprint memory = measure(subject);

    // Not a line at a time: the command's name may hold any character.
    std::array<char, 2048> buffer;
    const long size = linux_call(SYS_pread64, original, buffer.data(), buffer.size(), 0);
    if (size < 0)
        return out.fail(size);
    string_view text(buffer.data(), size);
    out << take_bytes(text, text.size() - after_last(text, ')').size());

    for (int field = State; !text.empty(); ++field) {
        const string_view value = take_word(text);
        out << ' ';
        if (field == State && thread && seems_asleep(value, *thread))
            out << 'R';
        else if (field == VirtualSize && thread)
            out << memory.mapped;
        else if (field == ResidentPages && thread)
            out << memory.resident() / page_size;
        else if (field == PendingSignals && thread)
            out << (number_in(value) | (thread->signals_sent & 0x7fff'ffff));
        else if (field == CaughtSignals)
            out << (number_in(value) & ~subject.process.stand_ins);
        else if (field == Processor && thread)
            out << thread->cpu;
        else
            out << value;
    }
}

void write_statm(const Subject& subject, int original, Output& out)
{
    const Footprint memory = measure(subject);
    Lines lines(original);
    if (!lines.next())
        return;
    string_view rest = lines.line();
    if (take_word(rest) == "0") // The thread has exited.
        return lines.copy(out);
    take_word(rest);
    take_word(rest);
    const string_view code_pages = take_word(rest);
    out << memory.mapped / page_size << ' ' << memory.resident() / page_size << ' '
        << memory.from_files / page_size << ' ' << code_pages << " 0 "
        << (subject.process.data + subject.process.stack) / page_size << " 0\n";
}

// Thousandths of the memory, plus the adjustment, scaled as by Linux.
void write_oom_score(const Subject& subject, int, Output& out)
{
    constexpr int64_t exempt = -1000;
    const Descriptor file = subject.open_beside("oom_score_adj");
    Lines lines(file.get());
    string_view text = lines.next() ? lines.line() : "";
    const int64_t sign = take(text, "-") ? -1 : 1, adjustment = sign * static_cast<int64_t>(number_in(text));
    uint64_t total = 1;
    for (const uint32_t pages : subject.lwk.machine().value_or(nagi_machine_facts{}).total_pages)
        total += pages * page_size;
    const uint64_t size = measure(subject).resident() + subject.process.page_tables + subject.process.far;
    out << (adjustment == exempt ? 0 : (adjustment - exempt + size * 1000 / total) * 2 / 3) << '\n';
}

} // namespace nagi::view
