// Going through the calls that a manifest line with sizes stands for.
#include <fmt/format.h>

#include "codegen/manifest/manifest.hpp"
#include "codegen/types/view.hpp"
#include "support/fail.hpp"

namespace kgen::codegen {
namespace {

/// One combination of an entry's sizes at a time, starting with their least values. It points into
/// itself.
class Combination {
 public:
  explicit Combination(const ManifestEntry& entry)
      : entry_(entry),
        ranges_(std::exchange(entry_.sizes, {})),
        bound_(entry.call()->bind_placeholders()) {
    for (const SizeRange& range : ranges_) values_.push_back(range.least);
    auto& call = std::get<CallSpec>(entry_.work);
    std::size_t number = 0;
    for (std::vector<OperandSpec>* operands : {&call.inputs, &call.outputs}) {
      for (OperandSpec& operand : *operands) {
        if (operand.formula) {
          const std::uint32_t uses = operand.formula->sizes_used();
          varying_.push_back({number, &operand, std::move(operand.formula), uses});
          used_ |= uses;
        }
        ++number;
      }
    }
  }
  Combination(const Combination&) = delete;
  Combination& operator=(const Combination&) = delete;

  const ManifestEntry& entry() const noexcept { return entry_; }
  const OwnedOperands& operands() const noexcept { return bound_; }

  /// Counts up as an odometer does, passing over sizes that no operand names. False after the last.
  bool advance() {
    for (std::size_t i = 0; i < ranges_.size(); ++i) {
      if ((used_ >> i & 1) == 0) continue;
      if (values_[i] == ranges_[i].greatest) {
        values_[i] = ranges_[i].least;
      } else {
        ++values_[i];
        lay_out_again((2U << i) - 1);
        return true;
      }
    }
    return false;
  }

  /// Such as "B=2, T=17".
  std::string text() const {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < ranges_.size(); ++i)
      parts.push_back(fmt::format("{}={}", ranges_[i].name, values_[i]));
    return fmt::format("{}", fmt::join(parts, ", "));
  }

 private:
  struct Varying {
    std::size_t number;
    OperandSpec* operand;
    std::shared_ptr<const LayoutFormula> formula;
    std::uint32_t uses;
  };

  void lay_out_again(std::uint32_t changed) {
    for (const auto& [number, operand, formula, uses] : varying_) {
      if ((uses & changed) == 0) continue;
      operand->lay_out(*formula, values_);
      const View view = operand->view_over(placeholder_address(number), Device::host());
      if (number < bound_.inputs.size()) {
        bound_.inputs[number] = view;
      } else {
        bound_.outputs[number - bound_.inputs.size()] = view;
      }
    }
  }

  ManifestEntry entry_;
  std::vector<SizeRange> ranges_;
  OwnedOperands bound_;
  std::vector<std::int64_t> values_;
  std::vector<Varying> varying_;
  std::uint32_t used_ = 0;
};

}  // namespace

void for_each_call(const ManifestEntry& entry,
                   const std::function<void(const ManifestEntry&, const OwnedOperands&)>& visit) {
  if (entry.sizes.empty()) return visit(entry, entry.call()->bind_placeholders());
  Combination combination(entry);
  try {
    do {
      visit(combination.entry(), combination.operands());
    } while (combination.advance());
  } catch (const InvalidArgument& error) {
    fail("with {}: {}", combination.text(), error.what());
  }
}

}  // namespace kgen::codegen
