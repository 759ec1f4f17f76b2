#include "tools/mcjobs/commands/commands.h"

#include "tools/mcjobs/commands/list.h"
#include "tools/mcjobs/predict/predict.h"
#include "tools/mcjobs/replay/replay.h"
#include "tools/mcjobs/text/text.h"

#include <fmt/core.h>

#include <filesystem>
#include <utility>

namespace nagi::jobs {
namespace {

double moment(const Request& request, const char* option, const std::string& text)
{
    if (text.empty())
        return unknown;
    if (text.size() == 4 && all_digits(text))
        throw std::invalid_argument(fmt::format("{}: give a whole date, as in {}-01-01", option, text));
    Numbers numbers;
    Dates dates(request.inputs.timezone, request.inputs.date_order);
    return in_field(option, [&] { return dates.parse(plain(text), numbers); });
}

Filter filter_of(const Request& request)
{
    Filter filter{plain(request.user), plain(request.account), request.inputs.cluster,
                  moment(request, "--from", request.from), moment(request, "--to", request.to)};
    if (filter.from >= filter.to)
        throw std::invalid_argument("--from must be before --to");
    return filter;
}

void with_chosen_jobs(const Request& request, const Filter& filter, const std::function<void(Jobs&)>& work)
{
    Inputs inputs = request.inputs;
    inputs.cluster.clear(); // it chooses jobs here, and does not name their cluster
    with_jobs(request.database, inputs, filter, work);
}

void refuse_to_overwrite(const std::string& output, const std::string& input)
{
    std::error_code missing;
    if (std::filesystem::equivalent(output, input, missing))
        throw std::invalid_argument(fmt::format("--output would overwrite {}", input));
}

} // namespace

void run_import(const Request& request)
{
    const Inputs& inputs = request.inputs;
    if (inputs.files.empty() && inputs.io_read.empty() && inputs.io_write.empty())
        throw std::invalid_argument("name a file to import, or - for the standard input");
    print(import_into(request.database, inputs), request.json);
}

void run_list(const Request& request)
{
    with_chosen_jobs(request, filter_of(request), request.json ? list_as_json : list_as_csv);
}

void run_report(const Request& request)
{
    const std::string output = request.output.empty() && !request.json ? "report.html" : request.output;
    if (output == "-" && request.json)
        throw std::invalid_argument("the page and the JSON cannot both go to the standard output");
    refuse_to_overwrite(output, request.database);
    for (const std::string& file : request.inputs.files)
        refuse_to_overwrite(output, file);

    Document document;
    with_chosen_jobs(request, filter_of(request),
                     [&](Jobs& jobs) { document = report(jobs, request.report); });
    if (!output.empty())
        write_page(document.page, output);
    if (request.json)
        print(document.result, true);
    else if (output != "-")
        fmt::print("wrote {}\n", output);
}

void run_predict(const Request& request)
{
    with_chosen_jobs(request, filter_of(request), [&](Jobs& jobs) {
        print(predict(jobs, request.replay.predictor, request.per_job), request.json);
    });
}

void run_replay(const Request& request)
{
    const std::vector<Variant> variants = variants_of(request.replay, request.sweeps);
    with_chosen_jobs(request, filter_of(request), [&](Jobs& jobs) {
        if (request.sweeps.empty())
            print(Result{replay(jobs, variants, false).front()}, request.json);
        else
            print(replay(jobs, variants, !request.json), request.json);
    });
}

void run_charge(const Request& request)
{
    const Tariff tariff = request.tariff.empty() ? Tariff() : read_tariff(request.tariff);
    if (known(request.one_job.elapsed))
        return print(charge_one(tariff, request.one_job), request.json);
    Filter filter = filter_of(request);
    BillSettings settings = request.bills;
    settings.from = std::exchange(filter.from, unknown);
    settings.to = std::exchange(filter.to, unknown);
    Bills bills;
    with_chosen_jobs(request, filter, [&](Jobs& jobs) { bills = charge_all(tariff, jobs, settings); });
    if (request.csv)
        print_csv(bills.heading, bills.result.sections.front().records);
    else
        print(bills.result, request.json);
}

} // namespace nagi::jobs
