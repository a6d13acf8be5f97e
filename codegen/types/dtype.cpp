#include "codegen/types/dtype.hpp"

#include <string>
#include <vector>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen {
namespace {

const codegen::DtypeInfo& checked_info(Dtype dtype) {
  const auto number = static_cast<std::size_t>(dtype);
  if (number >= codegen::kDtypes.size()) fail("there is no dtype number {}", number);
  return codegen::info(dtype);
}

struct DtypeNickname {
  std::string_view name;
  Dtype dtype;
};

// NumPy and PyTorch differ on "float" and "int", so those need PyTorch's prefix.
constexpr std::array<DtypeNickname, 10> kDtypeNicknames{{
    {"bool_", Dtype::Bool},
    {"short", Dtype::I16},
    {"long", Dtype::I64},
    {"half", Dtype::F16},
    {"single", Dtype::F32},
    {"double", Dtype::F64},
    {"cdouble", Dtype::C128},
    {"torch.int", Dtype::I32},
    {"torch.float", Dtype::F32},
    {"torch.cfloat", Dtype::C64},
}};

std::string_view without_module(std::string_view name) {
  for (const std::string_view module : {"torch.", "numpy.", "np.", "ml_dtypes."}) {
    if (name.starts_with(module)) return name.substr(module.size());
  }
  return name;
}

/// A hint may mend a spelling, but must not turn NumPy's "f8" into "i8", or "float" into "float16".
bool is_same_kind_and_width(std::string_view a, std::string_view b) {
  const auto digits = [](std::string_view name) {
    std::string kept(name);
    std::erase_if(kept, [](char c) { return c < '0' || c > '9'; });
    return kept;
  };
  return a.substr(0, 1) == b.substr(0, 1) && digits(a) == digits(b);
}

}  // namespace

std::size_t size_of(Dtype dtype) {
  return checked_info(dtype).size;
}

std::string_view name_of(Dtype dtype) {
  return checked_info(dtype).name;
}

std::string_view numpy_name_of(Dtype dtype) {
  return checked_info(dtype).alias;
}

DtypeKind kind_of(Dtype dtype) {
  return checked_info(dtype).kind;
}

Dtype parse_dtype(std::string_view name) {
  const std::string full = lower_case(trimmed(name));
  const std::string_view bare = without_module(full);
  for (const codegen::DtypeInfo& known : codegen::kDtypes) {
    if (bare == known.name || bare == known.alias) return known.dtype;
  }
  for (const DtypeNickname& known : kDtypeNicknames) {
    if (bare == known.name || full == known.name) return known.dtype;
  }

  std::string names;
  std::vector<std::string_view> spellings;
  for (const codegen::DtypeInfo& known : codegen::kDtypes) {
    names.append(" ").append(known.name);
    for (const std::string_view spelling : {known.name, known.alias}) {
      if (is_same_kind_and_width(bare, spelling)) spellings.push_back(spelling);
    }
  }
  fail("unknown dtype {} (the dtypes are{}, whose numbers count bits, not bytes){}",
       quoted_excerpt(name), names, suggestion(bare, spellings));
}

}  // namespace kgen
