#include "common/html.h"

#include <fmt/core.h>

namespace nagi::html {
namespace {

constexpr std::string_view style = R"(
body { font: 15px/1.5 system-ui, sans-serif; color: #1f2933; background: #fff;
       max-width: 1140px; margin: 2em auto; padding: 0 1em }
h2 { margin-top: 1.8em; border-bottom: 1px solid #d9dee3 }
p { max-width: 52em }
.table { overflow-x: auto; margin: 1em 0 }
table { border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums }
th, td { padding: .2em .7em; text-align: right; border-bottom: 1px solid #e6eaee }
th { background: #f3f5f7 }
.text { text-align: left; max-width: 28em; overflow-wrap: break-word }
svg { width: 560px; max-width: 100%; vertical-align: top; margin: .6em 0 }
)";

std::string table_row(std::string_view tag, const Row& cells, size_t text_columns)
{
    std::string out = "<tr>";
    for (size_t i = 0; i < cells.size(); ++i)
        out += fmt::format("<{0}{1}>{2}</{0}>", tag, i < text_columns ? " class=\"text\"" : "",
                           escape(cells[i]));
    return out + "</tr>\n";
}

} // namespace

std::string escape(std::string_view text)
{
    std::string out;
    for (const char c : text) {
        if (std::string_view("&<>\"'").find(c) != std::string_view::npos)
            out += fmt::format("&#{};", static_cast<int>(c));
        else
            out += c;
    }
    return out;
}

Page::Page(std::string_view title) : title_(escape(title)) { element("h1", title); }

void Page::element(std::string_view tag, std::string_view text)
{
    body_ += fmt::format("<{0}>{1}</{0}>\n", tag, escape(text));
}

void Page::heading(std::string_view text) { element("h2", text); }
void Page::subheading(std::string_view text) { element("h3", text); }
void Page::paragraph(std::string_view text) { element("p", text); }
void Page::plot(const Plot& plot) { body_ += svg(plot); }

void Page::table(const Row& header, const std::vector<Row>& rows, size_t text_columns)
{
    body_ += "<div class=\"table\"><table>\n" + table_row("th", header, text_columns);
    for (const Row& row : rows)
        body_ += table_row("td", row, text_columns);
    body_ += "</table></div>\n";
}

std::string Page::str() const
{
    return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>{}</title>
<style>{}</style>
</head>
<body>
{}</body>
</html>
)",
                       title_, style, body_);
}

} // namespace nagi::html
