#include "runtime/deploy/packer.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "runtime/engine/call_list.hpp"
#include "runtime/engine/store/stored_image.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {

void require_no_other_file(const std::string& path, std::string_view action) {
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error) && !std::filesystem::is_empty(path, error) &&
      !cache::Bundle::is_bundle(path)) {
    fail("{} would replace {}, which is not a bundle; name a new file, such as model.kgb", action,
         path);
  }
}

bool holds_kernels(const cache::Bundle& bundle) {
  return std::any_of(bundle.index().begin(), bundle.index().end(),
                     [&](const cache::IndexEntry& item) {
                       const std::optional<cache::Entry> entry = cache::decode(bundle.read(item));
                       return entry && !holds_calls(*entry);
                     });
}

bool holds_kernels(const std::string& path) {
  if (!cache::Bundle::is_bundle(path)) return false;
  try {
    return holds_kernels(cache::Bundle(path));
  } catch (const FileError&) {
    return true;  // It may be of a later format.
  }
}

cache::Entry build_entry(KernelStore& store, const KernelRequest& request, Target target) {
  // With this manifest's line and no producer, so that it does not depend on what filled the cache.
  return {.descriptor = store.key_of(request.program, target).descriptor,
          .producer = {},
          .payload = encode_payload(*store.build(request, target).image, request.line())};
}

Packer::Packer() : name_("a bundle in memory"), calls_(std::make_unique<std::stringstream>()) {}

Packer::Packer(const std::string& path) : bundle_(path), name_(temporary_path()) {
  const AtomicFile never_published(name_);
  calls_ = std::make_unique<std::fstream>(never_published.file().path(),
                                          std::ios::in | std::ios::out | std::ios::binary);
}

void Packer::add_call(const codegen::ManifestEntry& entry) {
  *calls_ << codegen::format_manifest_line(entry) << '\n';
  if (!*calls_) fail_from_errno("write", name_);
}

void Packer::add_job(std::size_t job, std::optional<cache::Entry> entry) {
  early_.emplace(job, std::move(entry));
  while (const auto ready = early_.extract(next_job_)) {
    if (ready.mapped()) bundle_.add(*ready.mapped());
    ++next_job_;
  }
}

void Packer::publish(const std::set<std::size_t>& bad_calls) {
  if (!calls_->seekg(0)) fail_from_errno("write", name_);
  write_calls(bundle_, *calls_, bad_calls);
  if (calls_->bad()) fail_from_errno("read", name_);
  bundle_.publish();
}

}  // namespace kgen::runtime
