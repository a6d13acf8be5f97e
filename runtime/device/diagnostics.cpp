// Turns a compiler's log into a message about the user's own text.
#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <vector>

#include "codegen/ops/reductions.hpp"
#include "runtime/device/compiler.hpp"
#include "runtime/device/rewording.hpp"
#include "support/fail.hpp"
#include "support/printable.hpp"
#include "support/text.hpp"

namespace kgen::runtime {
namespace {

constexpr std::array<std::string_view, 3> kUserSections{"expression", "preamble", "source"};
constexpr std::size_t kMostErrorsShown = 5;
constexpr std::size_t kMostQuotedBytes = 120;
constexpr std::size_t kMostMessageBytes = 1000;
constexpr std::size_t kNowhere = std::string_view::npos;

constexpr std::string_view kOutputsAreWriteOnly =
    "outputs are write-only: they can be assigned but not read or updated. Use a local for a value "
    "that you need again; to update in place, pass the same view as an input too";

using LogLines = std::vector<std::string_view>;

struct UserPosition {
  std::string_view section;
  std::size_t line = 0;
  std::size_t column = 0;  ///< From 1; 0 if it is not known.
};

/// Takes a number off the front of `text`; 0 if there is none.
std::size_t take_number(std::string_view& text) {
  std::size_t number = 0;
  text.remove_prefix(std::from_chars(text.data(), text.data() + text.size(), number).ptr -
                     text.data());
  return number;
}

/// Reads "expression(3)", "expression:3:14" or "... at line 3 of expression".
std::optional<UserPosition> user_position(std::string_view line) {
  constexpr std::string_view kAtLine = "at line ";
  for (const std::string_view section : kUserSections) {
    if (line.starts_with(section) && line.size() > section.size()) {
      std::string_view rest = line.substr(section.size() + 1);
      UserPosition position{section, take_number(rest)};
      if (rest.starts_with(':')) position.column = take_number(rest = rest.substr(1));
      if (position.line > 0) return position;
    } else if (line.ends_with(section) && line.rfind(kAtLine) != kNowhere) {
      std::string_view rest = line.substr(line.rfind(kAtLine) + kAtLine.size());
      return UserPosition{section, take_number(rest)};
    }
  }
  return std::nullopt;
}

/// What follows "error:" on a line that starts a diagnostic.
std::optional<std::string_view> error_text(std::string_view line) {
  if (line.starts_with(' ')) return std::nullopt;  // Quoted source.
  for (const std::string_view mark : {": error", ": fatal error", ": catastrophic error"}) {
    const std::size_t at = line.find(mark);
    const std::size_t colon = at == kNowhere ? kNowhere : line.find(": ", at + 1);
    if (colon != kNowhere) return truncated(line.substr(colon + 2), kMostMessageBytes);
  }
  return std::nullopt;
}

LogLines section_lines(std::string_view source, std::string_view section) {
  const std::string directive = fmt::format("#line 1 \"{}\"\n", section);
  const std::size_t start = source.find(directive);
  if (start == kNowhere) return {};
  source.remove_prefix(start + directive.size());
  return split(source.substr(0, source.find("\n#line ")), '\n');
}

/// NVRTC gives a column only by drawing a caret under its own copy of the line.
std::size_t caret_column(const LogLines& log, std::size_t error, std::string_view text) {
  if (error + 1 < log.size() && log[error + 1].find(" types are: ") != kNowhere) ++error;
  if (error + 2 >= log.size() || trimmed(log[error + 2]) != "^") return 0;
  const std::size_t start = log[error + 1].find(trimmed(text));
  const std::size_t caret = log[error + 2].find('^');
  return start <= caret ? caret - start + text.find(trimmed(text)) + 1 : 0;
}

/// An error inside a template is blamed on the user's line that led there. NVRTC and Clang name
/// that line after the error, and GCC before it.
std::optional<UserPosition> blame(const LogLines& log, std::size_t error) {
  if (auto position = user_position(log[error])) return position;
  for (std::size_t i = error; i-- > 0 && !error_text(log[i]);) {
    if (log[i].ends_with("required from here") && user_position(log[i])) {
      return user_position(log[i]);
    }
  }
  for (std::size_t i = error + 1; i < log.size() && !error_text(log[i]); ++i) {
    if (auto position = user_position(log[i])) return position;
  }
  return std::nullopt;
}

/// The columns that text of up to kMostMessageBytes takes on a terminal, by how fmt pads it.
std::size_t display_width(std::string_view text) {
  return kMostMessageBytes + text.size() - fmt::formatted_size("{:{}}", text, kMostMessageBytes);
}

std::string quote_line(std::string_view text, std::size_t column) {
  const std::size_t skipped =
      column > kMostQuotedBytes ? truncated(text, column - kMostQuotedBytes / 2).size() : 0;
  std::string shown(truncated(text.substr(skipped), kMostQuotedBytes));
  std::replace_if(
      shown.begin(), shown.end(), [](char c) { return c == '\t' || c == '\r'; }, ' ');
  if (column == 0) return "\n    " + shown;
  const std::string before = printable(truncated(shown, column - 1 - skipped));
  return fmt::format("\n    {}\n    {:>{}}", shown, '^', display_width(before) + 1);
}

/// Whether `names_type` holds for the text with the error's types. Clang names them in a note on
/// the overload that it turned down, NVRTC in a list of types, and GCC in the error itself.
bool involves(const LogLines& log, std::size_t error, bool (*names_type)(std::string_view)) {
  if (names_type(log[error])) return true;
  for (std::size_t i = error + 1; i < log.size() && !error_text(log[i]); ++i) {
    const bool lists_types =
        log[i].find("not viable") != kNowhere || log[i].find(" types are: ") != kNowhere;
    if (lists_types && names_type(log[i])) return true;
  }
  return false;
}

/// Whether the error is that an output is read.
bool is_about_an_output(const LogLines& log, std::size_t error) {
  // Clang names no type at all for `y += 1`, nor NVRTC for `if (y)`.
  const std::string_view line = log[error];
  const bool is_update = line.find("no viable overloaded") != kNowhere && line.ends_with("='") &&
                         !line.ends_with("'='");
  if (is_update || line.find("must have bool type") != kNowhere) return true;
  return involves(log, error, [](std::string_view text) {
    // Clang may leave the namespace out.
    return (text.find("kgen::Output<") != kNowhere || text.find("'Output<") != kNowhere ||
            text.find("IndexedOutput<") != kNowhere) &&
           text.find("[]") == kNowhere && text.find("subscript") == kNowhere &&
           text.find("kgen_expression") == kNowhere;
  });
}

/// The types of indexed operands fill a screen, so errors about them are put in other words.
std::string expression_message(const LogLines& log, std::size_t error, std::string_view message) {
  using Text = std::string_view;
  if (involves(log, error, [](Text text) { return text.find("IndexedOutput<") != kNowhere; }))
    return "indexed outputs are write-only: an element takes only = and +=";
  if (involves(log, error, [](Text text) { return text.find("kgen::Indexed<") != kNowhere; }))
    return "a subscript is missing: an indexed operand needs one for each [] in its declaration";
  return reworded(message);
}

/// For an error at an operator such as `+=`, the column of the name before it.
std::size_t column_of_left_operand(std::string_view text, std::size_t column) {
  const std::vector<codegen::Token> before = codegen::tokenize(text.substr(0, column - 1));
  const bool follows_name = !before.empty() && before.back().kind == codegen::Token::Kind::Name;
  return follows_name ? before.back().text.data() - text.data() + 1 : column;
}

std::string describe_error(std::string_view source, const LogLines& log, std::size_t error,
                           UserPosition position, std::string_view message) {
  const LogLines lines = section_lines(source, position.section);
  const bool quotable = position.line >= 1 && position.line <= lines.size();
  const std::string_view text = quotable ? lines[position.line - 1] : "";
  if (position.column == 0 && quotable && user_position(log[error])) {
    position.column = caret_column(log, error, text);
  }
  if (position.column > 0 && is_about_an_output(log, error)) {
    position.column = column_of_left_operand(text, position.column);
  }
  const std::string written = codegen::without_call_numbers(text, position.column);
  return fmt::format("\n{}:{}{}: error: {}{}", position.section, position.line,
                     position.column > 0 ? fmt::format(":{}", position.column) : "", message,
                     quotable ? quote_line(written, position.column) : "");
}

bool leaves_bracket_open(const LogLines& lines) {
  std::ptrdiff_t depth = 0;
  for (const std::string_view line : lines) {
    for (const char c : line) {
      if (c == '(' || c == '[' || c == '{') ++depth;
      if (c == ')' || c == ']' || c == '}') --depth;
    }
  }
  return depth > 0;
}

/// An error that shows only after a section is put at the section's last line.
std::string describe_late_error(std::string_view source, std::string_view section,
                                std::string_view message) {
  LogLines lines = section_lines(source, section);
  while (!lines.empty() && trimmed(lines.back()).empty()) lines.pop_back();
  if (lines.empty()) return fmt::format("\nerror: {}", message);
  std::size_t column = 0;
  const std::string written = codegen::without_call_numbers(lines.back(), column);
  return fmt::format("\n{}:{}: error: {}{}", section, lines.size(),
                     leaves_bracket_open(lines) ? "a bracket is never closed" : message,
                     quote_line(written, 0));
}

}  // namespace

void throw_compile_error(const codegen::Program& program, std::string_view log) {
  if (!program.name.empty() && log.find("Formal parameter space overflowed") != kNowhere) {
    fail<CompileError>(
        "the kernel's arguments pass the limit of 4,096 bytes that NVRTC 12.0 and GPUs before "
        "sm_70 "
        "have; set KGEN_NVRTC to version 12.1 or later, or use fewer operands");
  }
  const LogLines lines = split(log, '\n');
  std::string_view culprit = program.name.empty() ? "source" : "expression";
  std::string report;
  std::size_t shown = 0;
  for (std::size_t i = 0; i < lines.size() && shown < kMostErrorsShown; ++i) {
    std::optional<std::string> message(error_text(lines[i]));
    if (!message) continue;
    if (!program.name.empty()) message = expression_message(lines, i, *message);
    if (const std::optional<UserPosition> position = blame(lines, i)) {
      const std::string error = describe_error(program.source, lines, i, *position, *message);
      if (report.find(error) != kNowhere) continue;
      if (shown++ == 0) culprit = position->section;
      report += error;
      if (is_about_an_output(lines, i)) {
        report += fmt::format("\nnote: {}", kOutputsAreWriteOnly);
      }
    } else if (shown == 0) {
      // Text that is left open fails only in what follows it, and all later errors stem from that.
      if (leaves_bracket_open(section_lines(program.source, "preamble"))) culprit = "preamble";
      report = describe_late_error(program.source, culprit, *message);
      break;
    }
  }
  if (report.empty()) report = fmt::format("\n{}", trimmed(truncated(log, kMostMessageBytes)));
  fail<CompileError>("the {} does not compile:{}", culprit, report);
}

}  // namespace kgen::runtime
