#include "runtime/engine/call_list.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <streambuf>
#include <unordered_set>

#include "runtime/engine/kernel_list.hpp"
#include "runtime/engine/store/stored_image.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "support/text.hpp"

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
  explicit BundledCalls(std::shared_ptr<const cache::Bundle> bundle)
      : std::istream(this), bundle_(std::move(bundle)) {
    // A stream has no good way to report damage, so all of it is found now.
    for (std::size_t block = 0;; ++block) {
      const cache::Lookup found = bundle_->find(call_block_key(block));
      if (!found.problem.empty()) throw FileError(found.problem);
      if (!found.entry) break;
    }
  }

 private:
  using Traits = std::char_traits<char>;

  Traits::int_type underflow() override {
    cache::Lookup found = bundle_->find(call_block_key(next_++));
    if (!found.entry || found.entry->payload.empty()) return Traits::eof();
    block_ = std::move(found.entry->payload);
    setg(block_.data(), block_.data(), block_.data() + block_.size());
    return Traits::to_int_type(block_.front());
  }

  std::shared_ptr<const cache::Bundle> bundle_;
  std::size_t next_ = 0;
  std::string block_;
};

std::unique_ptr<std::istream> open_if_bundle(const std::string& path) {
  try {
    return cache::Bundle::is_bundle(path) ? open_calls(std::make_shared<cache::Bundle>(path))
                                          : nullptr;
  } catch (const FileError& error) {
    throw InvalidArgument(error.what());
  }
}

}  // namespace

std::unique_ptr<std::istream> open_calls(std::shared_ptr<const cache::Bundle> bundle) {
  return std::make_unique<BundledCalls>(std::move(bundle));
}

bool holds_calls(const cache::Entry& entry) {
  return entry.descriptor.starts_with(kCallsPrefix);
}

std::string rebuild_advice(const cache::Bundle& bundle, const Compiler& compiler) {
  // Each kernel is stored with a call that needs it. Plan those again, in the order that `warm`
  // did.
  std::vector<cache::IndexEntry> items = bundle.index();
  std::sort(items.begin(), items.end(),
            [](const auto& a, const auto& b) { return a.offset < b.offset; });
  KernelList today(KernelList::Generals::With);
  std::set<Target> targets;
  std::set<Digest> unmatched;
  for (const cache::IndexEntry& item : items) {
    try {
      const std::optional<cache::Entry> entry = cache::decode(bundle.read(item));
      const auto stored =
          entry && !holds_calls(*entry) ? decode_payload(entry->payload) : std::nullopt;
      if (!stored) continue;
      today.add(codegen::parse_manifest_line(stored->call));
      targets.insert(stored->image.target);
      unmatched.insert(item.digest);
    } catch (const Error&) {
      // An entry that cannot be read says nothing about the release that made it.
    }
  }
  std::vector<std::string> names;
  for (const Target target : targets) {
    names.push_back(target.name());
    for (const KernelList::Kernel& kernel : today.kernels()) {
      unmatched.erase(make_key(kernel.program, target, compiler).digest);
    }
  }
  if (unmatched.empty()) return {};
  const std::string cure = bundle.in_memory()
                               ? "build it from its manifest again, and link or load the new one"
                               : fmt::format("kgen warm {0} --arch {1} --bundle {0}",
                                             shell_quoted(bundle.name()), fmt::join(names, ","));
  return fmt::format(
      "the bundle {} was built by a release of kgen with other kernels. Rebuild it, on any "
      "machine with NVRTC: {}",
      bundle.in_memory() ? bundle.name() : shell_quoted(bundle.name()), cure);
}

std::string joined_lines(const std::vector<std::string>& items) {
  const auto ends_line = [](char c) { return c == '\n' || c == '\r'; };
  std::string manifest;
  for (std::string item : items) {
    if (trimmed(item).starts_with('{') && Json::accept(item))
      std::replace_if(item.begin(), item.end(), ends_line, ' ');
    manifest.append(item).append(item.ends_with('\n') ? "" : "\n");
  }
  return manifest;
}

CallReader::CallReader(const std::string& path)
    : bundled_(open_if_bundle(path)),
      manifest_(bundled_ ? codegen::ManifestReader(*bundled_, path)
                         : codegen::ManifestReader(path)) {}

CallReader::CallReader(const std::shared_ptr<const cache::Bundle>& bundle)
    : bundled_(open_calls(bundle)), manifest_(*bundled_, "the bundle " + bundle->name()) {}

void write_calls(cache::BundleWriter& bundle, std::istream& lines,
                 const std::set<std::size_t>& left_out) {
  std::unordered_set<std::uint64_t> seen;
  std::string block;
  std::string line;
  for (std::size_t number = 0, blocks = 0; lines; ++number) {
    if (std::getline(lines, line) && !left_out.contains(number) &&
        seen.insert(hash_bytes(line.data(), line.size())).second) {
      block.append(line).push_back('\n');
    }
    if (block.size() >= kCallBlockBytes || (!lines && !block.empty())) {
      bundle.add({call_block_key(blocks++).descriptor, {}, std::exchange(block, {})});
    }
  }
}

}  // namespace kgen::runtime
