#include "tools/mcjobs/read/tres.h"

#include "tools/mcjobs/text/numbers.h"
#include "tools/mcjobs/text/text.h"

namespace nagi::jobs {

void Tres::add(std::string_view name, double count)
{
    if (name == "cpu")
        procs = count;
    else if (name == "node")
        nodes = count;
    else if (name == "energy")
        energy = count;
    else if (name == "gres/gpu")
        all_gpus_ = count;
    else if (name.starts_with("gres/gpu:"))
        gpus_by_model_ += count;
}

Tres parse_tres(std::string_view text)
{
    Tres tres;
    for (const std::string_view item : split(text, ", ")) {
        const std::string_view name = item.substr(0, item.find('='));
        if (name == "cpu" || name == "node" || name.substr(0, name.find(':')) == "gres/gpu")
            tres.add(name, Numbers().quantity(Kind::Count, after(item, "=")));
    }
    return tres;
}

} // namespace nagi::jobs
