// A file as lines of UTF-8, whatever its encoding, compression and line ends.
#pragma once

#include <memory>
#include <string>
#include <vector>

namespace nagi::jobs {

class Lines {
public:
    // "-" is the standard input. A byte-order mark overrides the encoding.
    explicit Lines(const std::string& path, const std::string& encoding = "UTF-8");
    explicit Lines(std::vector<std::string> lines);
    Lines(const Lines&) = delete;
    Lines& operator=(const Lines&) = delete;
    ~Lines();

    // The first thousand lines or so, which tell how the file is written. Even a pipe has them.
    const std::vector<std::string>& head() const { return head_; }
    bool whole_in_head() const { return whole_in_head_; }

    bool next(std::string& line);
    // The text in pieces, each with its line end if it has one. A line may then have any length.
    bool next_piece(std::string& piece);
    // From now on a lone carriage return is a letter, unless the head has no line feed.
    // Schedulers copy it into their logs from job scripts that were written on Windows.
    void keep_returns();
    // Passes over the first lines of the head.
    void skip(size_t count) { taken_ = count; }
    // Of the line that next() gave last, from 1.
    size_t number() const { return taken_ - cuts_; }

private:
    class Decoder;
    enum class Ending { None, Feed, Return, Cut };

    bool take(std::string& text);

    std::unique_ptr<Decoder> decoder_;
    std::vector<std::string> head_;
    std::vector<Ending> endings_; // of the head's lines
    Ending ending_ = Ending::None;
    size_t taken_ = 0, cuts_ = 0;
    bool whole_in_head_ = true, keep_returns_ = false;
};

// Empty, or a row of bare separators.
bool is_blank(std::string_view line);
// Blank, a # comment, or the fence of a pasted block.
bool is_filler(std::string_view line);

} // namespace nagi::jobs
