#include "tools/mcjobs/read/columns.h"

#include "tools/mcjobs/read/tres.h"
#include "tools/mcjobs/text/text.h"

#include <algorithm>
#include <array>

namespace nagi::jobs {
namespace {

constexpr auto npos = std::string_view::npos;

std::vector<std::string> keys_of(std::string_view name, std::string_view aliases)
{
    std::vector<std::string> keys{fold(name)};
    for (const std::string_view alias : split(aliases, " "))
        keys.emplace_back(alias);
    return keys;
}

// The unit of a column called `key`, such as "diskquotagb", if it holds the field called `alias`.
std::optional<double> unit_of(std::string_view key, std::string_view alias, Kind kind)
{
    if (key == alias)
        return key == "timelimitraw" ? 60 : 1;
    if (!key.starts_with(alias) || (kind == Kind::Bytes && key.size() == alias.size() + 1))
        return std::nullopt;
    return unit_size(kind, key.substr(alias.size()));
}

// "CANCELLED by 1000" is CANCELLED.
std::string state_word(std::string_view text)
{
    std::string state(trim(text.substr(0, text.find(" by ")), " .+"));
    for (char& letter : state)
        letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    return state;
}

double read_quantity(const NumberField& field, std::string_view text, double unit, bool from_sacct,
                     Numbers& numbers)
{
    const bool slurm_clock = from_sacct || field.member == &Job::cpu_seconds;
    if (field.kind == Kind::Duration && slurm_clock && text.find(':') != npos)
        return parse_slurm_clock(text);
    if (field.kind == Kind::Count && from_sacct) // a waiting job may ask for 2-4 nodes
        text = text.substr(0, text.find('-', 1));
    const double value = numbers.quantity(field.kind, text, unit);
    if (field.member == &Job::disk_quota && value > 0 && value < 1e6)
        throw std::invalid_argument(quote(text) + " is under a megabyte; give the unit, as in disk_quota_gb");
    return value;
}

// The fields of sacct that users or administrators fill with any text.
bool is_free_text(std::string_view key)
{
    constexpr auto keys = std::to_array<std::string_view>(
        {"jobname", "constraints", "submitline", "comment", "admincomment", "systemcomment", "workdir",
         "container", "extra", "wckey", "stdin", "stdout", "stderr", "licenses", "mcslabel"});
    return std::find(keys.begin(), keys.end(), key) != keys.end();
}

// What a row of units has where there is nothing to scale by: "-", "#", "hh:mm:ss" or "YYYY-MM-DD".
bool is_mere_label(const NumberField& field, const std::string& unit)
{
    if (field.kind == Kind::Time)
        return unit_size(Kind::Duration, unit) == 1 || unit.find("yy") != npos || unit.starts_with("date") ||
               unit == "epoch";
    return field.kind == Kind::Count || (field.kind == Kind::Duration && unit.ends_with("mm:ss"));
}

} // namespace

Columns::Columns(Row names) : names_(std::move(names))
{
    for (const std::string& name : names_)
        keys_.push_back(fold(name));
    for (const TextField& field : text_fields())
        find(field);
    for (const NumberField& field : number_fields())
        find(field);
    allocated_ = place_of_key("alloctres");
    requested_ = place_of_key("reqtres");
}

std::optional<size_t> Columns::place_of_key(std::string_view key) const
{
    const auto found = std::find(keys_.begin(), keys_.end(), key);
    return found == keys_.end() ? std::nullopt : std::optional<size_t>(found - keys_.begin());
}

void Columns::find(const TextField& field)
{
    std::vector<std::string> aliases = keys_of(field.name, field.aliases);
    // Slurm's Priority is a rank in the queue, and its QOS is the class that a tariff prices.
    if (field.member == &Job::priority)
        std::reverse(aliases.begin(), aliases.end());
    for (const std::string& alias : aliases)
        if (const std::optional<size_t> place = place_of_key(alias))
            return texts_.push_back({&field, *place});
}

void Columns::find(const NumberField& field)
{
    for (const std::string& alias : keys_of(field.name, field.aliases))
        for (size_t place = 0; place < keys_.size(); ++place)
            if (const std::optional<double> unit = unit_of(keys_[place], alias, field.kind))
                return numbers_.push_back({&field, place, *unit});
}

std::optional<size_t> Columns::place_of(std::string Job::*member) const
{
    for (const TextColumn& column : texts_)
        if (column.field->member == member)
            return column.place;
    return std::nullopt;
}

bool Columns::usable() const
{
    return (place_of(&Job::job_id) || place_of(&Job::raw_id)) && texts_.size() + numbers_.size() >= 2;
}

std::vector<std::string> Columns::ignored() const
{
    std::vector<std::string> names;
    for (size_t place = 0; place < names_.size(); ++place) {
        const auto here = [place](const auto& column) { return column.place == place; };
        if (!keys_[place].empty() && place != allocated_ && place != requested_ &&
            std::none_of(texts_.begin(), texts_.end(), here) &&
            std::none_of(numbers_.begin(), numbers_.end(), here))
            names.push_back(tidy(names_[place]));
    }
    return names;
}

std::vector<Shape> Columns::shapes() const
{
    std::vector<Shape> shapes;
    shapes.reserve(keys_.size());
    for (const std::string& key : keys_)
        shapes.push_back(is_free_text(key) ? Shape::FreeText : Shape::Any);
    for (const auto& [field, place] : texts_)
        shapes[place] = field->member == &Job::name                                      ? Shape::FreeText
                        : field->member == &Job::state                                   ? Shape::State
                        : field->member == &Job::job_id || field->member == &Job::raw_id ? Shape::Id
                                                                                         : Shape::Word;
    for (const NumberColumn& column : numbers_)
        shapes[column.place] = column.field->kind == Kind::Time ? Shape::Time : Shape::Number;
    while (!shapes.empty() && names_[shapes.size() - 1].empty())
        shapes.pop_back();
    return shapes;
}

bool Columns::read_units(const Row& row, Dates& dates)
{
    const auto unit_in = [&](size_t place) { return lower(trim(row[place], " ()[]")); };
    const auto has_digit = [&](const auto& column) {
        return std::any_of(row[column.place].begin(), row[column.place].end(), is_digit);
    };
    const auto has_unit = [&](const NumberColumn& column) {
        const std::string unit = unit_in(column.place);
        return unit_size(column.field->kind, unit) ||
               (column.field->kind != Kind::Count && is_mere_label(*column.field, unit));
    };
    const auto has_text = [&](const TextColumn& column) { return !means_unknown(row[column.place]); };
    if (std::any_of(texts_.begin(), texts_.end(), has_digit) ||
        std::any_of(numbers_.begin(), numbers_.end(), has_digit) ||
        (std::none_of(numbers_.begin(), numbers_.end(), has_unit) &&
         std::any_of(texts_.begin(), texts_.end(), has_text)))
        return false;
    for (auto& [field, place, size] : numbers_) {
        const std::string unit = unit_in(place);
        if (field->kind == Kind::Time && unit == "utc")
            dates.use_zone("UTC");
        else if (const std::optional<double> given = unit_size(field->kind, unit))
            size = *given;
        else if (!means_unknown(unit) && !is_mere_label(*field, unit))
            throw std::invalid_argument(names_[place] + ": the unit " + quote(row[place]) + " is unknown");
    }
    return true;
}

void Columns::read_texts(const Row& row, Job& job) const
{
    for (const auto& [field, place] : texts_) {
        std::string& text = job.*field->member;
        text = field->member == &Job::name ? tidy(row[place]) : plain(row[place]);
        if (text.find('\'') != npos)
            text = unescape_formulas(text);
    }
    job.state = state_word(job.state);
}

void Columns::read_numbers(const Row& row, bool from_sacct, Notation& notation, Job& job) const
{
    // It goes on after a complaint, since a later cell may show how the file writes its values.
    std::string complaint;
    for (const auto& [field, place, unit] : numbers_) {
        const std::string text = plain(row[place]);
        if (means_unknown(text))
            continue;
        try {
            // The times come in the order submit, start, end.
            job.*field->member =
                field->kind == Kind::Time
                    ? notation.dates.parse(text, notation.numbers, std::fmax(job.submit, job.start))
                    : read_quantity(*field, text, unit, from_sacct, notation.numbers);
            if (field->kind == Kind::Time && !known(job.zone_offset))
                job.zone_offset = notation.dates.assumed_offset();
        } catch (const std::invalid_argument& cause) {
            if (complaint.empty())
                complaint = names_[place] + ": " + cause.what();
        }
    }
    if (!complaint.empty())
        throw std::invalid_argument(complaint);
    read_resources(row, job);
    const auto is_start = [](const NumberColumn& column) { return column.field->member == &Job::start; };
    if (job.state == "CANCELLED" && !known(job.start) &&
        std::any_of(numbers_.begin(), numbers_.end(), is_start))
        job.elapsed = known_or(job.elapsed, 0); // while it waited
}

// What a job was given counts before what it asked for.
void Columns::read_resources(const Row& row, Job& job) const
{
    const std::optional<size_t> place = allocated_ ? allocated_ : requested_;
    if (!place)
        return;
    const Tres tres = in_field(names_[*place], [&] { return parse_tres(row[*place]); });
    for (const NumberColumn& column : numbers_)
        if (allocated_ && known(tres.procs + tres.nodes) && keys_[column.place].starts_with("req") &&
            column.field->kind == Kind::Count)
            job.*column.field->member = unknown;
    job.procs = known_or(job.procs, tres.procs);
    job.nodes = known_or(job.nodes, tres.nodes);
    job.gpus = known_or(job.gpus, tres.gpus());
}

double Columns::read_memory(const Row& row, Numbers& numbers) const
{
    for (const NumberColumn& column : numbers_)
        if (column.field->member == &Job::memory_bytes)
            if (const std::string text = plain(row[column.place]); !means_unknown(text))
                return in_field(names_[column.place],
                                [&] { return numbers.quantity(Kind::Bytes, text, column.unit); });
    return unknown;
}

} // namespace nagi::jobs
