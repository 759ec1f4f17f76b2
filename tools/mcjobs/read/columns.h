// What the columns of a table mean, from their names.
#pragma once

#include "tools/mcjobs/read/readers.h"
#include "tools/mcjobs/text/rows.h"

#include <optional>

namespace nagi::jobs {

// What a column's cells look like in the output of sacct. Only free text may hold a bar or a line break.
enum class Shape { Any, FreeText, Id, Word, State, Time, Number };

class Columns {
public:
    explicit Columns(Row names);

    // It has a job id and something else that is understood.
    bool usable() const;
    const Row& names() const { return names_; }
    std::vector<std::string> ignored() const;
    std::optional<size_t> place_of(std::string Job::*member) const;
    // One for each name, up to the last that is not empty.
    std::vector<Shape> shapes() const;

    // The row is as wide as the names. These throw std::invalid_argument.
    // False if it is no row of units, such as ",,h,GB". If it is, they hold for the rows below.
    bool read_units(const Row& row, Dates& dates);
    void read_texts(const Row& row, Job& job) const;
    void read_numbers(const Row& row, bool from_sacct, Notation& notation, Job& job) const;
    double read_memory(const Row& row, Numbers& numbers) const;

private:
    struct TextColumn {
        const TextField* field;
        size_t place;
    };
    struct NumberColumn {
        const NumberField* field;
        size_t place;
        double unit;
    };

    std::optional<size_t> place_of_key(std::string_view key) const;
    void read_resources(const Row& row, Job& job) const;
    void find(const TextField& field);
    void find(const NumberField& field);

    Row names_;
    std::vector<std::string> keys_; // the folded names
    std::vector<TextColumn> texts_;
    std::vector<NumberColumn> numbers_;
    std::optional<size_t> allocated_, requested_; // Slurm's AllocTRES and ReqTRES
};

} // namespace nagi::jobs
