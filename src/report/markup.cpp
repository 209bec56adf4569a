#include "report/markup.hpp"

#include "core/format.hpp"

namespace jaunt {
namespace {

constexpr std::string_view kReportHeader = R"(<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<link rel="icon" href="data:,">
)";

constexpr std::string_view kReportStyleSheet = R"(
body { font: 15px/1.45 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 1080px;
       margin: 1.5em auto; padding: 0 1em }
h1 { font-size: 1.3em; margin: 0 } h2 { font-size: 1.15em; margin: 1.8em 0 .3em }
header { padding: .8em 1.1em; border-left: 6px solid; overflow-wrap: anywhere }
header p, header ul { margin: .3em 0 0 }
.good { border-color: #1a7f4b; background: #e9f6ee } .bad { border-color: #c0362c; background: #fdecea }
p { margin: .3em 0 .6em; color: #4a5565 } pre { white-space: pre-wrap; overflow-wrap: anywhere }
.table { max-height: 32em; overflow: auto; margin: .8em 0; width: fit-content; max-width: 100% }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .15em .8em; text-align: right; white-space: nowrap }
th { position: sticky; top: 0; background: #eef1f5 } tr:nth-child(odd) td { background: #f8f9fb }
th:first-child, td:first-child { text-align: left }
svg { max-width: 100%; height: auto; font-size: 11px } text { fill: #1c2430 } .name { font-size: 13px }
path { fill: none; stroke-linejoin: round; stroke-linecap: round } .frame { stroke: #8893a2 }
.key { display: inline-block; margin-right: 1.2em; padding-left: .4em; border-left: 1em solid }
@media print { .table { max-height: none } h2 { break-after: avoid } }
)";

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char character : text) {
    if (std::string_view("<>&\"'").find(character) == std::string_view::npos) {
      escaped += character;
    } else {
      escaped += format_text("&#{};", int{character});
    }
  }
  return escaped;
}

std::string render_element(std::string_view tag, std::string_view text) {
  return format_text("<{0}>{1}</{0}>", tag, escape_markup(text));
}

std::string render_html_table(const TableRows& rows) {
  if (rows.empty()) return "";
  std::string html = "<div class=\"table\"><table>\n";
  for (const auto& row : rows) {
    html += "<tr>";
    for (const std::string& cell : row) html += render_element(&row == rows.data() ? "th" : "td", cell);
    html += "</tr>\n";
  }
  return html + "</table></div>\n";
}

bool has_report_header(std::string_view text) { return text.starts_with(kReportHeader); }

std::string render_html_page(std::string_view title, std::string_view body) {
  return format_text(R"({}{}
<style>{}</style></head><body>
{}</body></html>
)",
                     kReportHeader, render_element("title", title), kReportStyleSheet, body);
}

}  // namespace jaunt
