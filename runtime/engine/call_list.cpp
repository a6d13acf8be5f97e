#include "runtime/engine/call_list.hpp"

#include <streambuf>

#include "support/fail.hpp"

namespace kgen::runtime {
namespace {

constexpr std::string_view kCallsPrefix = "calls ";
constexpr std::size_t kCallBlockBytes = std::size_t{1} << 20;

cache::Key call_block_key(std::size_t block) {
  return cache::Key(fmt::format("{}{}", kCallsPrefix, block));
}

/// Reads one block at a time.
class BundledCalls final : private std::streambuf, public std::istream {
 public:
  explicit BundledCalls(const std::string& path) : std::istream(this), bundle_(path) {
    // A stream has no good way to report damage, so all of it is found now.
    for (std::size_t block = 0;; ++block) {
      const cache::Lookup found = bundle_.find(call_block_key(block));
      if (!found.problem.empty()) throw FileError(found.problem);
      if (!found.entry) break;
    }
  }

 private:
  using Traits = std::char_traits<char>;

  Traits::int_type underflow() override {
    cache::Lookup found = bundle_.find(call_block_key(next_++));
    if (!found.entry || found.entry->payload.empty()) return Traits::eof();
    block_ = std::move(found.entry->payload);
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return Traits::to_int_type(block_.front());
  }

  cache::Bundle bundle_;
  std::size_t next_ = 0;
  std::string block_;
};

std::unique_ptr<std::istream> open_if_bundle(const std::string& path) {
  try {
    return cache::Bundle::is_bundle(path) ? std::make_unique<BundledCalls>(path) : nullptr;
  } catch (const FileError& error) {
    throw InvalidArgument(error.what());
  }
}

}  // namespace

bool holds_calls(const cache::Entry& entry) {
  return entry.descriptor.starts_with(kCallsPrefix);
}

CallReader::CallReader(const std::string& path)
    : bundled_(open_if_bundle(path)),
      manifest_(bundled_ ? codegen::ManifestReader(*bundled_, path)
                         : codegen::ManifestReader(path)) {}

void CallWriter::add(std::string_view line) {
  if (!seen_.insert(hash_bytes(line.data(), line.size())).second) return;
  block_.append(line).push_back('\n');
  if (block_.size() >= kCallBlockBytes) flush();
}

void CallWriter::flush() {
  if (block_.empty()) return;
  bundle_.add({call_block_key(blocks_++).descriptor, {}, std::exchange(block_, {})});
}

}  // namespace kgen::runtime
