#pragma once

#include <string>
#include <string_view>

#include "report/text_table.hpp"

namespace jaunt {

/// Escapes `text` for HTML or SVG, as element content or as a quoted attribute value.
std::string escape_markup(std::string_view text);

/// Returns <tag>text</tag>, with `text` escaped.
std::string render_element(std::string_view tag, std::string_view text);

/// The first row is the header. Returns an empty string if `rows` is empty.
std::string render_html_table(const TableRows& rows);

/// Returns a self-contained page without scripts or external resources. `body` is markup and is not escaped.
std::string render_html_page(std::string_view title, std::string_view body);

/// Returns whether `text` starts like a page from render_html_page().
bool has_report_header(std::string_view text);

}  // namespace jaunt
