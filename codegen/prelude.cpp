#include "codegen/prelude.hpp"

#include <algorithm>
#include <array>
#include <unordered_set>

#include "codegen/templates.hpp"
#include "codegen/tokens.hpp"

namespace kgen::codegen {
namespace {

// Each file may use those before it.
constexpr std::array<std::string_view, 8> kPreludeFiles{
    "formats.cuh", "casts.cuh",     "promotion.cuh", "complex.cuh",
    "maths.cuh",   "operators.cuh", "functions.cuh", "complex_functions.cuh"};

constexpr std::string_view kSectionMarker = "\n//:";

using NameSet = std::unordered_set<std::string_view>;

struct Section {
  std::vector<std::string_view> defines;
  std::vector<std::string_view> with;  // Empty if there is no condition.
  std::string_view text;

  bool needed_for(const NameSet& names) const {
    const auto wanted = [&names](std::string_view name) { return names.contains(name); };
    return std::any_of(defines.begin(), defines.end(), wanted) &&
           (with.empty() || std::any_of(with.begin(), with.end(), wanted));
  }
};

struct PreludeFile {
  std::string_view head;
  std::vector<Section> sections;
  std::string_view tail;
};

// `text` starts after the marker.
Section parse_section(std::string_view text) {
  const std::size_t line_end = text.find('\n');
  Section section;
  section.text = text.substr(line_end + 1);
  std::vector<std::string_view>* list = &section.defines;
  for (const Token& token : tokenize(text.substr(0, line_end))) {
    if (token.text == "with") {
      list = &section.with;
    } else {
      list->push_back(token.text);
    }
  }
  return section;
}

PreludeFile parse_prelude_file(std::string_view text) {
  PreludeFile file;
  std::size_t marker = text.find(kSectionMarker);
  file.head = text.substr(0, marker + 1);
  while (true) {
    text.remove_prefix(marker + kSectionMarker.size());
    marker = text.find(kSectionMarker);
    if (marker == std::string_view::npos) break;
    file.sections.push_back(parse_section(text.substr(0, marker + 1)));
  }
  file.tail = text.substr(1);
  return file;
}

const std::vector<PreludeFile>& prelude_files() {
  // Never destroyed: another thread may be rendering when the process exits.
  static const auto* const files = [] {
    auto* parsed = new std::vector<PreludeFile>;
    for (const std::string_view name : kPreludeFiles) {
      parsed->push_back(parse_prelude_file(template_text(name)));
    }
    return parsed;
  }();
  return *files;
}

std::unordered_set<const Section*> needed_sections(NameSet names) {
  std::unordered_set<const Section*> needed;
  for (bool grew = true; grew;) {
    grew = false;
    for (const PreludeFile& file : prelude_files()) {
      for (const Section& section : file.sections) {
        if (!section.needed_for(names) || !needed.insert(&section).second) continue;
        grew = true;
        names.insert(section.defines.begin(), section.defines.end());
        for (const Token& token : tokenize(section.text)) {
          if (token.is_free_name()) names.insert(token.text);
        }
      }
    }
  }
  return needed;
}

}  // namespace

std::string render_prelude(const std::vector<std::string_view>& names) {
  const auto needed = needed_sections({names.begin(), names.end()});
  std::string source(template_text("base.cuh"));
  for (const PreludeFile& file : prelude_files()) {
    std::string body;
    for (const Section& section : file.sections) {
      if (needed.contains(&section)) body += section.text;
    }
    if (body.empty()) continue;
    if (!body.ends_with("\n\n")) body += '\n';
    source.append("\n").append(file.head).append(body).append(file.tail);
  }
  return source;
}

}  // namespace kgen::codegen
