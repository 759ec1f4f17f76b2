// Self-contained HTML pages with inline SVG plots: no script, and nothing fetched.
// The CMake target is nagi-html. Every string passed in is text, not markup.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace nagi::html {

std::string escape(std::string_view text);

struct Point {
    double x;
    double y;
};

enum class Mark { Line, Steps, Scatter, Bars };

struct Series {
    std::string name; // unnamed series stay out of the legend
    Mark mark = Mark::Line;
    std::vector<Point> points;
};

// Time is seconds since the epoch, labelled in UTC.
enum class Scale { Linear, Log, Time };

struct Axis {
    std::string label;
    Scale scale = Scale::Linear;
};

// Points that an axis cannot show (not finite, or not positive on a log axis) are left out.
// Scatter points that fall on the same spot are drawn once, so a page stays small.
struct Plot {
    std::string title;
    Axis x;
    Axis y;
    std::vector<Series> series;
    std::vector<std::string> categories = {}; // if given, they label x = 0, 1, 2...
};

std::string svg(const Plot& plot);

using Row = std::vector<std::string>;

class Page {
public:
    explicit Page(std::string_view title);

    void heading(std::string_view text);
    void subheading(std::string_view text);
    void paragraph(std::string_view text);
    // The first text_columns are aligned left, and the rest right, as numbers.
    void table(const Row& header, const std::vector<Row>& rows, size_t text_columns = 1);
    // Consecutive plots stand side by side where they fit.
    void plot(const Plot& plot);

    std::string str() const;

private:
    void element(std::string_view tag, std::string_view text);

    std::string title_;
    std::string body_;
};

} // namespace nagi::html
