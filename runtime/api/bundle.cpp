#include "kgen/bundle.hpp"

#include <iterator>
#include <set>

#include "codegen/manifest/manifest.hpp"
#include "kgen/context.hpp"
#include "runtime/deploy/build_bundle.hpp"
#include "runtime/deploy/packer.hpp"
#include "runtime/deploy/targets.hpp"
#include "runtime/engine/call_list.hpp"
#include "support/fail.hpp"

namespace kgen {
namespace {

/// Joins the manifest lines of calls, and leaves out repeats.
class ManifestText {
 public:
  void add(const Elementwise& operation, codegen::Operands operands, bool multi) {
    const codegen::OwnedOperands placed = codegen::with_placeholders(operands);
    const codegen::Operation& checked = codegen::Operation::of(operation);
    const codegen::Schedule schedule = lower(checked, placed.operands());
    // A line cannot say that operands overlap, so it is the steps that are listed then.
    if (schedule.steps().size() <= 1) return add_line(checked, placed.operands(), multi);
    for (const codegen::Step& step : schedule.steps())
      add_line(step.call.operation, step.call.operands, false);
  }

  const std::string& text() const noexcept { return text_; }

 private:
  void add_line(const codegen::Operation& operation, codegen::Operands operands, bool multi) {
    const auto [line, is_new] = seen_.insert(
        codegen::format_manifest_line({codegen::CallSpec::of(operation, operands), multi}));
    if (is_new) text_.append(text_.empty() ? "" : "\n").append(*line);
  }

  std::set<std::string> seen_;
  std::string text_;
};

std::string_view bundle_bytes(const void* bytes, std::size_t size) {
  if (bytes == nullptr && size != 0) fail("a bundle of {} bytes has a null address", size);
  return {static_cast<const char*>(bytes), size};
}

std::shared_ptr<const cache::Bundle> open_verified(std::string_view bytes,
                                                   std::shared_ptr<const void> owner) {
  try {
    auto bundle = std::make_shared<const cache::Bundle>(bytes, std::move(owner));
    bundle->verify();
    return bundle;
  } catch (const FileError& error) {
    throw InvalidArgument(error.what());
  }
}

std::shared_ptr<const cache::Bundle> open_owned(std::string bytes) {
  const auto owner = std::make_shared<const std::string>(std::move(bytes));
  return open_verified(*owner, owner);
}

}  // namespace

std::string manifest_line(const Elementwise& operation, List<Input> inputs, List<View> outputs) {
  ManifestText manifest;
  manifest.add(operation, {inputs, outputs}, false);
  return manifest.text();
}

std::string manifest_lines(const Elementwise& operation, List<OperandSet> sets) {
  ManifestText manifest;
  for (const OperandSet& set : sets) manifest.add(operation, {set.inputs, set.outputs}, true);
  return manifest.text();
}

Bundle Bundle::build(const Engine& engine, const std::vector<std::string>& lines,
                     const std::vector<std::string>& arches) {
  runtime::EngineCore& core = *runtime::EngineCore::of(engine);
  const std::vector<runtime::Target> targets = runtime::parse_targets(arches, core.settings());
  if (targets.empty()) fail("a bundle needs at least one architecture, such as sm_90");
  if (targets.front().is_host())
    fail("a bundle holds GPU code only, so it cannot be built for host");
  return Bundle(open_owned(build_bundle(core, runtime::joined_lines(lines), targets)));
}

Bundle Bundle::copy_of(const void* bytes, std::size_t size) {
  return Bundle(open_owned(std::string(bundle_bytes(bytes, size))));
}

Bundle Bundle::view_of(const void* bytes, std::size_t size) {
  return Bundle(open_verified(bundle_bytes(bytes, size), nullptr));
}

std::span<const std::byte> Bundle::bytes() const noexcept {
  return std::as_bytes(
      std::span<const char>(contents_->memory().data(), contents_->memory().size()));
}

std::string Bundle::manifest() const {
  const std::unique_ptr<std::istream> calls = runtime::open_calls(contents_);
  return {std::istreambuf_iterator<char>(*calls), {}};
}

void Bundle::save(const std::string& path) const {
  if (path.empty() || path.find('\0') != std::string::npos)
    fail("a bundle's path cannot be empty or hold a NUL");
  runtime::require_no_other_file(path, "saving");
  if (!runtime::holds_kernels(*contents_) && runtime::holds_kernels(path)) {
    fail("{} is not written, since this bundle has no kernel and it would be emptied", path);
  }
  cache::save_bundle(contents_->memory(), path);
}

}  // namespace kgen
