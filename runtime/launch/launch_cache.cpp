#include "runtime/launch/launch_cache.hpp"

#include <algorithm>

#include "codegen/lower/check.hpp"
#include "codegen/types/overlap.hpp"

namespace kgen::runtime {
namespace {

/// All that matters of a view but its extents and strides. It never equals a dtype's number.
std::uint64_t summarise(const View& view) noexcept {
  const Location location = view.location();
  const auto misalignment = reinterpret_cast<std::uintptr_t>(view.data()) % codegen::kPlanAlignment;
  return static_cast<std::uint64_t>(view.dtype()) | (view.rank() + 1) << 8 | misalignment << 16 |
         static_cast<std::uint64_t>(location.kind) << 24 | std::uint64_t{view.read_only()} << 28 |
         std::uint64_t{location.device.is_cuda()} << 29 |
         static_cast<std::uint64_t>(location.device.ordinal()) << 32;
}

}  // namespace

void CachedLaunch::assign(const codegen::Call& call, const codegen::Plan& plan,
                          const codegen::LaunchConfig& config) noexcept {
  const codegen::Operands operands = call.operands;
  views_.clear();
  const std::span<const std::uint64_t> words = plan.arguments.words();
  for (const codegen::Field& field : plan.arguments.fields().first(operands.size())) {
    if (field.type != codegen::FieldType::Pointer) continue;
    const codegen::ByteRange range = call.ranges[field.operand];
    const std::uint32_t word = field.offset / 8;
    views_.push_back({words[word], static_cast<std::uint64_t>(range.low),
                      static_cast<std::uint64_t>(range.high - range.low), word, 0});
  }
  first_output_ = views_.size() - operands.outputs.size();
  config_ = config;
  arguments_.resize(words.size());
  std::copy(words.begin(), words.end(), arguments_.begin());
}

void CachedLaunch::allow_in_place(const codegen::Call& call) noexcept {
  const codegen::Operands operands = call.operands;
  for (std::size_t o = 0; o < operands.outputs.size(); ++o) {
    const View& output = operands.outputs[o];
    std::uint32_t bit = 1;
    for (std::size_t i = 0; i < operands.inputs.size(); ++i) {
      const View* const view = operands.view(i);
      if (view == nullptr) continue;
      if (may_be_in_place(call, i, operands.inputs.size() + o) &&
          codegen::same_elements(view->at(output.data()), output)) {
        views_[first_output_ + o].in_place |= bit;
      }
      bit <<= 1;
    }
  }
}

bool CachedLaunch::accepts(const std::uint64_t* arguments) const noexcept {
  for (std::size_t o = 0; o < views_.size(); ++o) {
    const Footprint& view = views_[o];
    const std::uint64_t address = arguments[view.word];
    if (address == 0 || (address ^ view.address) % codegen::kPlanAlignment != 0) return false;
    if (o < first_output_) continue;
    for (std::size_t i = 0; i < o; ++i) {
      const Footprint& other = views_[i];
      const std::uint64_t distance = arguments[other.word] - address;
      const std::uint64_t gap = distance + other.low - view.low;
      if (gap >= view.bytes && -gap >= other.bytes) [[likely]]
        continue;  // They are apart.
      const bool as_before = distance == other.address - view.address;
      const bool in_place = distance == 0 && (view.in_place >> i & 1) != 0;
      if (!as_before && !in_place) return false;
    }
  }
  return true;
}

Signature::Signature(const codegen::Operation& operation, codegen::Operands operands) noexcept {
  if (operands.size() > kMaxCachedOperands) return;
  // A weak hash will do, since the words are compared too.
  constexpr std::uint64_t kMix = 0x9e3779b97f4a7c15;
  std::uint64_t hash = operation.digest.low + operation.axis_bits;
  std::uint64_t* word = words_.data();
  *word++ = operands.inputs.size();
  *word++ = operation.axis_bits;

  for (std::size_t i = 0; i < operands.size(); ++i) {
    const View* const view = operands.view(i);
    const std::size_t rank = view != nullptr ? view->rank() : 0;
    if (static_cast<std::size_t>(word - words_.data()) + 1 + 2 * rank > kMaxCachedWords) return;
    const std::uint64_t summary =
        view != nullptr ? summarise(*view) : static_cast<std::uint64_t>(operands.inputs[i].dtype());
    *word++ = summary;
    hash = (hash + summary) * kMix;
    if (view == nullptr) continue;

    const std::span<const std::int64_t> shape = view->shape();
    const std::span<const std::int64_t> strides = view->strides();
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const auto extent = static_cast<std::uint64_t>(shape[axis]);
      const auto stride = static_cast<std::uint64_t>(strides[axis]);
      *word++ = extent;
      *word++ = stride;
      hash = (hash + (extent << 32 ^ stride)) * kMix;
    }
  }
  words_.resize(static_cast<std::size_t>(word - words_.data()));
  hash = (hash ^ hash >> 32) * kMix;
  hash_ = hash ^ hash >> 32;
}

const LaunchCache::Entry* LaunchCache::find(const codegen::Operation& operation,
                                            const Signature& signature) const noexcept {
  const std::size_t set = signature.hash() % kSets;
  for (std::size_t way = 0; way < kWays; ++way) {
    if (sets_[set].hashes[way] != signature.hash()) continue;
    const Entry& entry = entries_[set * kWays + way];
    if (entry.kernel != nullptr && entry.signature == signature.words() &&
        codegen::Operation::of(*entry.operation) == operation) {
      return &entry;
    }
  }
  return nullptr;
}

LaunchCache::Entry& LaunchCache::insert(const codegen::Operation& operation,
                                        const Signature& signature,
                                        const std::shared_ptr<Kernel>& kernel) {
  const std::size_t index = signature.hash() % kSets;
  Set& set = sets_[index];
  std::size_t way =
      std::find(set.hashes.begin(), set.hashes.end(), signature.hash()) - set.hashes.begin();
  if (way == kWays) way = set.next_victim++ % kWays;
  set.hashes[way] = signature.hash();

  Entry& entry = entries_[index * kWays + way];
  entry.kernel = kernel;
  // Threads share an operation, so avoid touching its reference count.
  if (!entry.operation || &codegen::Operation::of(*entry.operation) != &operation) {
    entry.operation = operation.handle();
  }
  entry.signature = signature.words();
  return entry;
}

void LaunchCache::forget_evicted() noexcept {
  for (Entry& entry : entries_) {
    if (entry.kernel != nullptr && !entry.kernel->slot.in_table) entry.kernel = nullptr;
  }
}

}  // namespace kgen::runtime
