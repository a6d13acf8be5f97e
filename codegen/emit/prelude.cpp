#include "codegen/emit/prelude.hpp"

#include <algorithm>
#include <array>
#include <unordered_map>

#include "codegen/ops/lexer.hpp"

namespace kgen::codegen {
namespace {

// Each file may use those before it.
constexpr std::array<std::string_view, 8> kPreludeFiles{
    "numeric/formats.cuh",   "numeric/casts.cuh",
    "numeric/promotion.cuh", "numeric/complex.cuh",
    "numeric/maths.cuh",     "numeric/operators.cuh",
    "numeric/functions.cuh", "numeric/complex_functions.cuh"};

constexpr std::string_view kSectionMarker = "\n//:";

// Names are interned for speed: even a disk cache hit renders the source, to compute its key.
using NameIds = std::vector<std::size_t>;

struct Section {
  NameIds defines;
  NameIds with;  // Empty if there is no condition.
  NameIds uses;
  std::string_view text;
};

struct PreludeFile {
  std::string_view name;
  std::string_view head;
  std::size_t sections_end = 0;
  std::string_view tail;
};

class Prelude {
 public:
  Prelude() {
    for (const std::string_view name : kPreludeFiles) add_file(name);
    for (Section& section : sections_) {
      for (const Token& token : tokenize(section.text)) {
        if (token.is_free_name()) add_if_known(token.text, section.uses);
      }
    }
  }

  std::string render(const std::vector<std::string_view>& names, SourceForm form) const {
    const std::vector<bool> needed = needed_sections(names);
    const bool brief = form == SourceForm::Brief;
    std::string source(brief ? include_line("base.cuh") : template_text("base.cuh"));
    std::size_t next = 0;
    for (const PreludeFile& file : files_) {
      std::string body;
      for (; next < file.sections_end; ++next) {
        if (needed[next]) body += sections_[next].text;
      }
      if (brief && !body.empty()) source += include_line(file.name);
      if (brief || body.empty()) continue;
      if (!body.ends_with("\n\n")) body += '\n';
      source.append("\n").append(file.head).append(body).append(file.tail);
    }
    return source;
  }

 private:
  void add_file(std::string_view name) {
    std::string_view text = template_text(name);
    std::size_t marker = text.find(kSectionMarker);
    const std::string_view head = text.substr(0, marker + 1);
    while (true) {
      text.remove_prefix(marker + kSectionMarker.size());
      marker = text.find(kSectionMarker);
      if (marker == std::string_view::npos) break;
      add_section(text.substr(0, marker + 1));
    }
    files_.push_back({name, head, sections_.size(), text.substr(1)});
  }

  // `text` starts after the marker.
  void add_section(std::string_view text) {
    const std::size_t line_end = text.find('\n');
    Section& section = sections_.emplace_back();
    section.text = text.substr(line_end + 1);
    NameIds* list = &section.defines;
    for (const Token& token : tokenize(text.substr(0, line_end))) {
      if (token.text == "with") {
        list = &section.with;
      } else {
        list->push_back(ids_.emplace(token.text, ids_.size()).first->second);
      }
    }
  }

  void add_if_known(std::string_view name, NameIds& list) const {
    if (const auto found = ids_.find(name); found != ids_.end()) list.push_back(found->second);
  }

  std::vector<bool> needed_sections(const std::vector<std::string_view>& names) const {
    std::vector<bool> wanted(ids_.size());
    const auto want = [&](const NameIds& list) {
      for (const std::size_t id : list) wanted[id] = true;
    };
    const auto any_wanted = [&](const NameIds& list) {
      return std::any_of(list.begin(), list.end(), [&](std::size_t id) { return wanted[id]; });
    };
    NameIds given;
    for (const std::string_view name : names) add_if_known(name, given);
    want(given);

    std::vector<bool> needed(sections_.size());
    for (bool grew = true; grew;) {
      grew = false;
      for (std::size_t i = sections_.size(); i-- > 0;) {
        const Section& section = sections_[i];
        if (needed[i] || !any_wanted(section.defines)) continue;
        if (!section.with.empty() && !any_wanted(section.with)) continue;
        needed[i] = grew = true;
        want(section.defines);
        want(section.uses);
      }
    }
    return needed;
  }

  std::unordered_map<std::string_view, std::size_t> ids_;
  std::vector<Section> sections_;
  std::vector<PreludeFile> files_;
};

const Prelude& indexed_prelude() {
  // Never destroyed: another thread may be rendering when the process exits.
  static const auto* const prelude = new Prelude;
  return *prelude;
}

}  // namespace

void index_prelude() {
  indexed_prelude();
}

std::string render_prelude(const std::vector<std::string_view>& names, SourceForm form) {
  return indexed_prelude().render(names, form);
}

}  // namespace kgen::codegen
