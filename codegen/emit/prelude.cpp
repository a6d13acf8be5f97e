#include "codegen/emit/prelude.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <unordered_map>
#include <vector>

#include "codegen/ops/lexer.hpp"
#include "codegen/ops/mentions.hpp"
#include "codegen/types/dtype.hpp"
#include "support/lifecycle.hpp"

namespace kgen::codegen {
namespace {

// Each file may use those before it.
constexpr auto kPreludeFiles = std::to_array<std::string_view>({"host/vector_types.hpp",
                                                                "host/math_functions.hpp",
                                                                "host/intrinsics.hpp",
                                                                "host/simd.hpp",
                                                                "numeric/formats.cuh",
                                                                "numeric/casts.cuh",
                                                                "numeric/promotion.cuh",
                                                                "numeric/complex.cuh",
                                                                "numeric/constants.cuh",
                                                                "numeric/cuda_constants.cuh",
                                                                "numeric/maths.cuh",
                                                                "numeric/operators.cuh",
                                                                "numeric/functions.cuh",
                                                                "numeric/bits.cuh",
                                                                "numeric/random.cuh",
                                                                "numeric/complex_functions.cuh",
                                                                "numeric/complex_libraries.cuh",
                                                                "numeric/std.cuh",
                                                                "numeric/reducers.cuh",
                                                                "numeric/subscripts.cuh",
                                                                "numeric/atomics.cuh"});

constexpr std::string_view kSectionMarker = "//:";
constexpr std::string_view kMacroPrefix = "KGEN_";

// Names are interned for speed: even a disk cache hit renders the source, to compute its key.
using NameIds = std::vector<std::size_t>;

struct PreludeName {
  std::string_view text;
  std::string_view followed_by{};  // Empty if every mention counts.
};

struct Section {
  NameIds defines;
  NameIds with;  // Empty if there is no condition.
  bool is_public = false;
  std::string_view text;
};

struct PreludeFile {
  std::string_view name;
  std::string_view head;
  std::size_t sections_end = 0;
  std::string_view tail;
};

// Removes and returns the lines before the next section marker, which may be indented.
std::string_view take_code(std::string_view& text) {
  const std::size_t marker = text.find(kSectionMarker);
  const std::string_view code = text.substr(0, text.rfind('\n', marker) + 1);
  text.remove_prefix(marker + kSectionMarker.size());
  return code;
}

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(line.size() + 1);
  return line;
}

class Prelude {
 public:
  Prelude() {
    for (const std::string_view name : kPreludeFiles) add_file(name);
  }

  std::string render(const Mentions& mentions, std::span<const std::string_view> facts,
                     SourceForm form) const {
    const std::vector<bool> needed = needed_sections(mentions, facts);
    const bool brief = form == SourceForm::Brief;
    std::string source = fact_macros(needed, facts);
    source += brief ? include_line("base.cuh") : template_text("base.cuh");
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
    return source + using_declarations(needed, mentions);
  }

 private:
  void add_file(std::string_view name) {
    std::string_view text = template_text(name);
    const std::string_view head = take_code(text);
    const bool is_public = head.find("namespace kgen::language") != std::string_view::npos;
    while (!text.starts_with('\n')) {
      Section& section = sections_.emplace_back();
      section.is_public = is_public;
      do {
        read_header(take_line(text), section);
        section.text = take_code(text);
      } while (section.text.empty());
    }
    files_.push_back({name, head, sections_.size(), text.substr(1)});
  }

  void read_header(std::string_view line, Section& section) {
    NameIds* list = &section.defines;
    for (const Token& token : tokenize(line)) {
      if (token.text == "with") {
        list = &section.with;
      } else if (token.text == "private") {
        section.is_public = false;
      } else if (token.kind == Token::Kind::Punctuation) {
        names_[list->back()].followed_by = token.text;
      } else {
        const auto [entry, is_new] = ids_.emplace(token.text, names_.size());
        if (is_new) names_.push_back({token.text});
        list->push_back(entry->second);
      }
    }
  }

  std::vector<bool> needed_sections(const Mentions& mentions,
                                    std::span<const std::string_view> facts) const {
    std::vector<bool> wanted(names_.size());
    for (std::size_t id = 0; id < names_.size(); ++id) {
      const auto& [name, next] = names_[id];
      wanted[id] = !name.starts_with(kMacroPrefix) &&
                   (next.empty() ? mentions.name(name) : mentions.followed_by(name, next));
    }
    const auto want = [&](std::string_view name) {
      if (const auto found = ids_.find(name); found != ids_.end()) wanted[found->second] = true;
    };
    const auto any_wanted = [&](const NameIds& list) {
      return std::any_of(list.begin(), list.end(), [&](std::size_t id) { return wanted[id]; });
    };
    for (const std::string_view fact : facts) want(fact);

    std::vector<bool> needed(sections_.size());
    for (bool grew = true; grew;) {
      grew = false;
      for (std::size_t i = sections_.size(); i-- > 0;) {
        const Section& section = sections_[i];
        if (needed[i] || !any_wanted(section.defines)) continue;
        if (!section.with.empty() && !any_wanted(section.with)) continue;
        needed[i] = grew = true;
        for (const std::size_t id : section.defines) wanted[id] = true;
        for (const Token& token : tokenize(section.text)) {
          // The library calls an intrinsic only on a GPU, so it never needs the host's version.
          if (token.is_free_name() && !token.text.starts_with("__")) want(token.text);
        }
      }
    }
    return needed;
  }

  std::string fact_macros(const std::vector<bool>& needed,
                          std::span<const std::string_view> facts) const {
    std::string lines;
    for (const std::string_view fact : facts) {
      if (!fact.starts_with(kMacroPrefix)) continue;
      const NameIds condition{ids_.at(fact)};
      bool is_tested = false;
      for (std::size_t i = 0; i < sections_.size(); ++i) {
        is_tested = is_tested || (needed[i] && sections_[i].with == condition);
      }
      if (is_tested) lines += fmt::format("#define {}\n", fact);
    }
    return lines;
  }

  std::string using_declarations(const std::vector<bool>& needed, const Mentions& mentions) const {
    std::set<std::string> visible;
    const auto show = [&](std::string_view scope, std::string_view name) {
      if (mentions.unqualified(name)) visible.insert(fmt::format("{}::{}", scope, name));
    };
    for (const DtypeInfo& dtype : kDtypes) {
      if (dtype.dtype != Dtype::Bool) show("kgen", dtype.name);
    }
    for (const std::string_view name : {"Complex", "bit_cast"}) show("kgen", name);
    for (std::size_t i = 0; i < sections_.size(); ++i) {
      if (!needed[i] || !sections_[i].is_public) continue;
      for (const std::size_t id : sections_[i].defines) show("kgen::language", names_[id].text);
    }
    if (visible.empty()) return "";
    return fmt::format("namespace kgen_language {{ using {}; }}\n",
                       fmt::join(visible, visible.size() > 2 ? ",\n    " : ", "));
  }

  std::unordered_map<std::string_view, std::size_t> ids_;
  std::vector<PreludeName> names_;
  std::vector<Section> sections_;
  std::vector<PreludeFile> files_;
};

const Prelude& indexed_prelude() {
  return process_wide([] { return Prelude(); });
}

}  // namespace

void index_prelude() {
  indexed_prelude();
}

std::string render_prelude(std::string_view code, std::span<const std::string_view> facts,
                           SourceForm form) {
  return indexed_prelude().render(Mentions(code), facts, form);
}

}  // namespace kgen::codegen
