#include "codegen/manifest/sizes.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/fail.hpp"
#include "support/text.hpp"

namespace kgen::codegen {
namespace {

std::string product_text(const Product& product, std::span<const SizeRange> ranges) {
  std::string text =
      product.factor != 1 || product.sizes.empty() ? std::to_string(product.factor) : "";
  for (const std::size_t size : product.sizes)
    text += (text.empty() ? "" : "*") + ranges[size].name;
  return text;
}

std::string products_text(const std::vector<Product>& products, std::span<const SizeRange> ranges) {
  std::vector<std::string> texts;
  for (const Product& product : products) texts.push_back(product_text(product, ranges));
  return fmt::format("[{}]", fmt::join(texts, ","));
}

}  // namespace

std::string_view leading_size_name(std::string_view text) noexcept {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  if (text.empty() || !is_letter(text[0])) return {};
  return {text.begin(), std::find_if_not(text.begin(), text.end(), [&](char c) {
            return is_letter(c) || (c >= '0' && c <= '9');
          })};
}

void check_ranges(std::span<const SizeRange> ranges, std::uint64_t limit) {
  double combinations = 1;
  for (const auto& [name, least, greatest] : ranges) {
    if (name.empty() || leading_size_name(name) != name) {
      fail("the size {} needs a name of letters, digits and '_', such as T", quoted_excerpt(name));
    }
    if (least > greatest) {
      fail("the range of the size {} is empty: its least value, {}, is above its greatest, {}",
           quoted_excerpt(name), least, greatest);
    }
    combinations *= static_cast<double>(greatest - least) + 1;
  }
  if (combinations > static_cast<double>(limit)) {
    fail("the sizes have {:.16g} combinations, past the limit of {}{}; narrow the ranges",
         combinations, limit,
         limit == kMaxExactCombinations ? " with \"exact\", which makes a kernel of each"
                                        : " (10^7)");
  }
}

std::int64_t Product::at(std::span<const std::int64_t> values) const {
  std::int64_t product = factor;
  for (const std::size_t size : sizes) {
    if (__builtin_mul_overflow(product, values[size], &product))
      fail("a product of sizes is past the limit of 2^62");
  }
  return product;
}

std::uint32_t LayoutFormula::sizes_used() const noexcept {
  std::uint32_t used = 0;
  const auto add = [&](const Product& product) {
    for (const std::size_t size : product.sizes) used |= 1U << size;
  };
  std::for_each(shape.begin(), shape.end(), add);
  if (strides) std::for_each(strides->begin(), strides->end(), add);
  add(offset);
  return used;
}

std::string LayoutFormula::text(std::span<const SizeRange> ranges) const {
  std::string text = products_text(shape, ranges);
  if (strides) text += ":" + products_text(*strides, ranges);
  if (offset.factor != 0) text += "+" + product_text(offset, ranges);
  return text;
}

}  // namespace kgen::codegen
