#include "common/html.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <ctime>
#include <set>

namespace nagi::html {
namespace {

constexpr double width = 560, left = 68, right = 528, top = 32, bottom = 272;
constexpr double legend_top = bottom + 58, legend_line = 18, letter_width = 7;

// Okabe and Ito's palette, which readers with colour blindness can tell apart.
constexpr std::array colours{"#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#555555"};

struct Tick {
    double value;
    std::string label;
};

// Maps an axis's values to pixels.
struct Ruler {
    bool log = false;
    double low = 0, high = 1; // decades on a log axis
    double from = 0, to = 0;
    std::vector<Tick> ticks;

    double pixel(double value) const
    {
        return from + ((log ? std::log10(value) : value) - low) / (high - low) * (to - from);
    }
};

std::string short_number(double value)
{
    for (const auto& [unit, suffix] : {std::pair{1e12, "T"}, {1e9, "G"}, {1e6, "M"}, {1e3, "k"}})
        if (std::abs(value) >= unit)
            return fmt::format("{:g}{}", value / unit, suffix);
    return fmt::format("{:g}", value);
}

double round_step(double least)
{
    const double decade = std::pow(10, std::floor(std::log10(least)));
    for (const double factor : {1, 2, 5})
        if (factor * decade >= least)
            return factor * decade;
    return 10 * decade;
}

void mark_linear(Ruler& ruler)
{
    const double step = round_step((ruler.high - ruler.low) / 7);
    const double first = std::floor(ruler.low / step + 1e-9), last = std::ceil(ruler.high / step - 1e-9);
    ruler.low = first * step;
    ruler.high = last * step;
    for (int i = 0; i <= last - first; ++i)
        ruler.ticks.push_back({(first + i) * step, short_number((first + i) * step)});
}

void mark_log(Ruler& ruler)
{
    const int first = static_cast<int>(std::floor(std::log10(ruler.low)));
    const int last = std::max(static_cast<int>(std::ceil(std::log10(ruler.high))), first + 1);
    ruler.low = first;
    ruler.high = last;
    for (int decade = first; decade <= last; decade += (last - first) / 9 + 1)
        ruler.ticks.push_back({std::pow(10, decade), short_number(std::pow(10, decade))});
}

void mark_time(Ruler& ruler)
{
    constexpr double minute = 60, hour = 3600, day = 86400;
    const double least = (ruler.high - ruler.low) / 5;
    const double unit = least > day / 2 ? day : least > hour / 2 ? hour : least > minute / 2 ? minute : 1;
    const double step = std::ceil(least / unit) * unit;
    const char* format = unit == day ? "%Y-%m-%d" : unit == hour ? "%m-%d %H:%M" : "%H:%M:%S";
    for (int i = 0; (std::ceil(ruler.low / step) + i) * step <= ruler.high; ++i) {
        const auto when = static_cast<time_t>((std::ceil(ruler.low / step) + i) * step);
        std::tm civil{};
        std::array<char, 32> label{};
        if (gmtime_r(&when, &civil) && std::strftime(label.data(), label.size(), format, &civil))
            ruler.ticks.push_back({static_cast<double>(when), label.data()});
    }
}

Ruler make_ruler(Scale scale, const std::vector<double>& values, double from, double to)
{
    Ruler ruler{scale == Scale::Log, 1, 1, from, to, {}};
    if (!values.empty()) {
        ruler.low = *std::min_element(values.begin(), values.end());
        ruler.high = *std::max_element(values.begin(), values.end());
    }
    if (!ruler.log && ruler.high - ruler.low <= std::abs(ruler.low) * 1e-12)
        ruler.high = ruler.low + std::max(1.0, std::abs(ruler.low) * 1e-6);
    (scale == Scale::Log ? mark_log : scale == Scale::Time ? mark_time : mark_linear)(ruler);
    return ruler;
}

Ruler category_ruler(const std::vector<std::string>& names)
{
    Ruler ruler{false, -0.5, static_cast<double>(names.size()) - 0.5, left, right, {}};
    for (size_t i = 0; i < names.size(); ++i)
        ruler.ticks.push_back({static_cast<double>(i), names[i]});
    return ruler;
}

bool shows(const Axis& axis, double value)
{
    return std::isfinite(value) && (axis.scale != Scale::Log || value > 0);
}

std::string text(double x, double y, std::string_view anchor, std::string_view words,
                 std::string_view attributes = "")
{
    return fmt::format("<text x=\"{:.1f}\" y=\"{:.1f}\" text-anchor=\"{}\"{}>{}</text>\n", x, y, anchor,
                       attributes, escape(words));
}

std::string rectangle(double x, double y, double across, double down, std::string_view colour)
{
    return fmt::format("<rect x=\"{:.1f}\" y=\"{:.1f}\" width=\"{:.1f}\" height=\"{:.1f}\" fill=\"{}\"/>\n",
                       x, y, across, down, colour);
}

class Drawing {
public:
    explicit Drawing(Plot plot) : plot_(std::move(plot))
    {
        std::vector<double> xs, ys;
        for (Series& series : plot_.series) {
            std::erase_if(series.points,
                          [&](Point p) { return !shows(plot_.x, p.x) || !shows(plot_.y, p.y); });
            for (const Point point : series.points) {
                xs.push_back(point.x);
                ys.push_back(point.y);
            }
            bar_series_ += series.mark == Mark::Bars;
        }
        empty_ = xs.empty();
        if (plot_.y.scale == Scale::Linear)
            ys.push_back(0);
        else if (bar_series_ > 0 && !empty_) // so that the lowest bar has a height
            ys.push_back(*std::min_element(ys.begin(), ys.end()) / 2);
        y_ = make_ruler(plot_.y.scale, ys, bottom, top);
        x_ = plot_.categories.empty() ? make_ruler(plot_.x.scale, xs, left, right)
                                      : category_ruler(plot_.categories);
    }

    std::string str() const
    {
        std::string out = frame();
        double key_x = left, key_y = legend_top;
        int bars_drawn = 0;
        for (size_t i = 0; i < plot_.series.size(); ++i) {
            const Series& series = plot_.series[i];
            const char* colour = colours.at(i % colours.size());
            out += series.mark == Mark::Bars      ? bars(series, colour, bars_drawn++)
                   : series.mark == Mark::Scatter ? scatter(series, colour)
                                                  : line(series, colour);
            if (series.name.empty())
                continue;
            const double key_width = 28 + letter_width * static_cast<double>(series.name.size());
            if (key_x > left && key_x + key_width > width) {
                key_x = left;
                key_y += legend_line;
            }
            out +=
                rectangle(key_x, key_y - 9, 10, 10, colour) + text(key_x + 14, key_y, "start", series.name);
            key_x += key_width;
        }
        return fmt::format("<svg viewBox=\"0 0 {} {}\" role=\"img\" font-size=\"12\" fill=\"#1f2933\">"
                           "<title>{}</title>\n{}</svg>\n",
                           width, key_y + 8, escape(plot_.title), out);
    }

private:
    std::string frame() const
    {
        std::string out = text(left, 18, "start", plot_.title, R"( font-size="14" font-weight="bold")");
        if (empty_)
            return out + text(width / 2, (top + bottom) / 2, "middle", "no data");
        for (const Tick& tick : x_.ticks) {
            if (plot_.categories.empty())
                out += rectangle(x_.pixel(tick.value), top, 1, bottom - top, "#e6eaee");
            out += text(x_.pixel(tick.value), bottom + 17, "middle", tick.label);
        }
        for (const Tick& tick : y_.ticks)
            out += rectangle(left, y_.pixel(tick.value), right - left, 1, "#e6eaee") +
                   text(left - 6, y_.pixel(tick.value) + 4, "end", tick.label);
        return out + text((left + right) / 2, bottom + 37, "middle", plot_.x.label) +
               text(-(top + bottom) / 2, 16, "middle", plot_.y.label, " transform=\"rotate(-90)\"");
    }

    std::string line(const Series& series, std::string_view colour) const
    {
        std::string path;
        for (const Point point : series.points) {
            const double x = x_.pixel(point.x), y = y_.pixel(point.y);
            if (path.empty())
                path = fmt::format("M{:.1f} {:.1f}h0", x, y);
            else if (series.mark == Mark::Steps)
                path += fmt::format("H{:.1f}V{:.1f}", x, y);
            else
                path += fmt::format("L{:.1f} {:.1f}", x, y);
        }
        return fmt::format("<path d=\"{}\" fill=\"none\" stroke=\"{}\" stroke-width=\"1.6\" "
                           "stroke-linecap=\"round\" stroke-linejoin=\"round\"/>\n",
                           path, colour);
    }

    std::string scatter(const Series& series, std::string_view colour) const
    {
        std::set<std::pair<long, long>> spots;
        for (const Point point : series.points)
            spots.emplace(std::lround(x_.pixel(point.x) / 2) * 2, std::lround(y_.pixel(point.y) / 2) * 2);
        std::string path;
        for (const auto& [x, y] : spots)
            path += fmt::format("M{} {}h0", x, y);
        return fmt::format("<path d=\"{}\" stroke=\"{}\" stroke-width=\"4\" stroke-linecap=\"round\" "
                           "opacity=\".65\"/>\n",
                           path, colour);
    }

    // The width that the bars at one x share.
    double bar_slot() const
    {
        std::set<double> centres;
        for (const Series& series : plot_.series)
            if (series.mark == Mark::Bars)
                for (const Point point : series.points)
                    centres.insert(x_.pixel(point.x));
        double slot = 60, previous = -width;
        for (const double centre : centres) {
            slot = std::min(slot, centre - previous);
            previous = centre;
        }
        return slot * 0.85;
    }

    std::string bars(const Series& series, std::string_view colour, int position) const
    {
        const double slot = bar_slot(), each = slot / bar_series_, base = y_.log ? bottom : y_.pixel(0);
        std::string out;
        for (const Point point : series.points) {
            const double y = y_.pixel(point.y);
            out += rectangle(x_.pixel(point.x) - slot / 2 + each * position, std::min(y, base),
                             std::max(each, 0.5), std::abs(y - base), colour);
        }
        return out;
    }

    Plot plot_;
    Ruler x_, y_;
    int bar_series_ = 0;
    bool empty_ = true;
};

} // namespace

std::string svg(const Plot& plot) { return Drawing(plot).str(); }

} // namespace nagi::html
