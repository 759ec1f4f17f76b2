#include "tools/mcjobs/text/lines.h"

#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>
#include <unicode/ucnv.h>
#include <zlib.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <stdexcept>
#include <utility>

#include <unistd.h>

namespace nagi::jobs {
namespace {

constexpr size_t longest_line = 16 << 20, head_lines = 1000, head_bytes = 4 << 20;
constexpr size_t chunk = 64 << 10;
constexpr std::string_view padding = " \t,;|\"";

using Converter = std::unique_ptr<UConverter, decltype(&ucnv_close)>;

Converter open_converter(const char* encoding)
{
    UErrorCode status = U_ZERO_ERROR;
    Converter converter(ucnv_open(encoding, &status), ucnv_close);
    if (U_FAILURE(status))
        throw std::runtime_error("unknown encoding " + quote(encoding));
    return converter;
}

} // namespace

class Lines::Decoder {
public:
    Decoder(const std::string& path, const std::string& encoding)
        : path_(path), file_(path == "-" ? gzdopen(dup(0), "r") : gzopen(path.c_str(), "re"), gzclose)
    {
        if (!file_)
            fail(std::strerror(errno));
        std::string_view start = read_chunk();
        if (start.starts_with("PK\3\4") || start.starts_with("\xd0\xcf\x11\xe0"))
            fail("this is a workbook or an archive; save it as CSV");
        if (start.starts_with("SQLite format 3"))
            fail("this is a database; name it with --db");
        UErrorCode status = U_ZERO_ERROR;
        int32_t mark = 0;
        const char* marked =
            ucnv_detectUnicodeSignature(start.data(), static_cast<int32_t>(start.size()), &mark, &status);
        from_ = open_converter(marked ? marked : encoding.c_str());
        start.remove_prefix(mark);
        decode(start);
    }

    bool next(std::string& line, Ending& ending)
    {
        line.clear();
        ending = Ending::None;
        while (has_more()) {
            const auto end = std::find_if(rest_.begin(), rest_.end(),
                                          [](char letter) { return letter == '\n' || letter == '\r'; });
            line.append(rest_.begin(), end);
            rest_ = {end, rest_.end()};
            if (line.size() > longest_line) {
                ending = Ending::Cut;
                return true;
            }
            if (rest_.empty())
                continue;
            skip('\r');
            ending = skip('\n') ? Ending::Feed : Ending::Return;
            return true;
        }
        return !line.empty();
    }

    [[noreturn]] void refuse_long_line(size_t number) const
    {
        fail(fmt::format("line {} is longer than 16 MiB", number));
    }

private:
    [[noreturn]] void fail(std::string_view cause) const
    {
        throw std::runtime_error(fmt::format("{}: {}", path_, cause));
    }

    bool has_more()
    {
        while (rest_.empty() && !ended_)
            decode(read_chunk());
        return !rest_.empty();
    }

    bool skip(char letter)
    {
        const bool there = has_more() && rest_.front() == letter;
        rest_.remove_prefix(there);
        return there;
    }

    std::string_view read_chunk()
    {
        const int got = gzread(file_.get(), raw_.data(), chunk);
        const int cause = errno;
        int status = Z_OK;
        gzerror(file_.get(), &status);
        if (status != Z_OK)
            fail(status == Z_ERRNO ? std::strerror(cause) : "the compressed data are damaged or cut short");
        ended_ = got == 0;
        return {raw_.data(), static_cast<size_t>(got)};
    }

    // Bytes that do not fit the encoding become U+FFFD: one user's job name must not stop an import.
    void decode(std::string_view bytes)
    {
        const char* in = bytes.data();
        char* out = text_.data();
        UErrorCode status = U_ZERO_ERROR;
        ucnv_convertEx(to_.get(), from_.get(), &out, text_.end(), &in, bytes.end(), pivot_.data(),
                       &pivot_read_, &pivot_write_, pivot_.end(), false, ended_, &status);
        if (U_FAILURE(status))
            fail(u_errorName(status));
        // NFS leaves runs of NULs after a crash, and fixed-width exports pad with them.
        rest_ = {text_.data(), std::remove(text_.data(), out, '\0')};
        nuls_ = rest_.empty() ? nuls_ + bytes.size() : 0;
        if (nuls_ > longest_line)
            fail("this is not a text file");
    }

    std::string path_;
    std::unique_ptr<gzFile_s, decltype(&gzclose)> file_;
    Converter from_{nullptr, ucnv_close}, to_ = open_converter("UTF-8");
    std::array<char, chunk> raw_{};
    std::array<char, 6 * chunk> text_{};
    std::array<UChar, 1024> pivot_{};
    UChar *pivot_read_ = pivot_.data(), *pivot_write_ = pivot_.data();
    std::string_view rest_;
    size_t nuls_ = 0;
    bool ended_ = false;
};

Lines::Lines(const std::string& path, const std::string& encoding)
    : decoder_(std::make_unique<Decoder>(path, encoding))
{
    size_t bytes = 0;
    Ending ending{};
    for (std::string line; whole_in_head_ && decoder_->next(line, ending);) {
        if (ending == Ending::Cut && !line.starts_with('{') && !line.starts_with('[')) // JSON needs no lines
            decoder_->refuse_long_line(head_.size() + 1);
        endings_.push_back(ending);
        bytes += head_.emplace_back(line).size();
        whole_in_head_ = head_.size() < head_lines && bytes < head_bytes;
    }
}

Lines::Lines(std::vector<std::string> lines) : head_(std::move(lines)), endings_(head_.size()) {}
Lines::~Lines() = default;

void Lines::keep_returns() { keep_returns_ = std::count(endings_.begin(), endings_.end(), Ending::Feed) > 0; }

bool Lines::take(std::string& text)
{
    const bool goes_on = ending_ == Ending::Cut;
    if (taken_ < head_.size()) {
        text = head_[taken_];
        ending_ = endings_[taken_];
    } else if (!decoder_ || !decoder_->next(text, ending_)) {
        return false;
    }
    ++taken_;
    cuts_ += goes_on;
    return true;
}

bool Lines::next(std::string& line)
{
    if (!take(line))
        return false;
    for (std::string more;
         keep_returns_ && ending_ == Ending::Return && line.size() <= longest_line && take(more); ++cuts_)
        line += more.empty() ? more : '\r' + more;
    if (decoder_ && line.size() > longest_line)
        decoder_->refuse_long_line(number());
    return true;
}

bool Lines::next_piece(std::string& piece)
{
    if (!take(piece))
        return false;
    if (ending_ != Ending::Cut)
        piece += '\n';
    return true;
}

bool is_blank(std::string_view line) { return trim(line, padding).empty(); }

bool is_filler(std::string_view line)
{
    line = trim(line, padding);
    return line.empty() || line.starts_with("```") || (line.starts_with('#') && line.substr(1, 1) <= " ");
}

} // namespace nagi::jobs
