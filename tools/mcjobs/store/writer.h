// Adds to the database, in one transaction. Adding what is already there changes nothing.
#pragma once

#include "tools/mcjobs/model/entries.h"
#include "tools/mcjobs/store/database.h"

#include <optional>
#include <set>
#include <unordered_map>

namespace nagi::jobs {

enum class Outcome { Added, Updated, Unchanged, Skipped };

class Writer {
public:
    explicit Writer(Database& database);

    // These throw std::invalid_argument, before they write, if they cannot tell which job is meant.
    Outcome add(Job& job);
    Outcome add(RankRecord& record);
    Outcome add(const Sample& sample, bool is_write, const std::string& cluster);

    OpenStarts& open_starts();

    void commit();

private:
    // The stored jobs with one id. They have only what tells runs apart.
    struct SameId {
        std::vector<Job> jobs;
        std::vector<double> rows;
    };

    SameId with_same_id(const Job& job);
    Outcome update(Job& job, const Job& stored, double row);
    void absorb_records(const Job& job, double row, const SameId& others);
    void store_open_starts();
    double insert(const Job& job);
    std::pair<double, double> claim_cores(double row, const RankRecord& record);

    Database& database_;
    Statement select_, insert_, update_, update_origin_, note_record_, add_rank_, select_cores_, store_cores_,
        add_sample_;
    // Samples come after all the jobs, so what is found for them stays true.
    std::unordered_map<std::string, SameId> sampled_ids_;
    std::set<double> resampled_rows_;
    OpenStarts stored_starts_;
    std::optional<OpenStarts> open_starts_; // read when a PBS log first needs them
};

} // namespace nagi::jobs
