#include "tools/kgen/warm/packer.hpp"

#include <algorithm>
#include <filesystem>

#include "runtime/engine/call_list.hpp"
#include "support/fail.hpp"

namespace kgen::cli {

void require_no_other_file(const std::string& path) {
  std::error_code error;
  if (std::filesystem::is_regular_file(path, error) && !std::filesystem::is_empty(path, error) &&
      !cache::Bundle::is_bundle(path)) {
    fail("--bundle would replace {}, which is not a bundle; name a new file, such as model.kgb",
         path);
  }
}

bool holds_kernels(const std::string& path) {
  if (!cache::Bundle::is_bundle(path)) return false;
  try {
    const cache::Bundle bundle(path);
    return std::any_of(bundle.index().begin(), bundle.index().end(),
                       [&](const cache::IndexEntry& item) {
                         const std::optional<cache::Entry> entry = cache::decode(bundle.read(item));
                         return entry && !runtime::holds_calls(*entry);
                       });
  } catch (const FileError&) {
    return true;  // It may be of a later format.
  }
}

Packer::Packer(const std::string& path) : bundle_(path) {
  const AtomicFile never_published(temporary_path());
  calls_.open(never_published.file().path(), std::ios::in | std::ios::out | std::ios::binary);
}

void Packer::add_call(const codegen::ManifestEntry& entry) {
  calls_ << codegen::format_manifest_line(entry) << '\n';
  if (!calls_) fail_from_errno("write", temporary_path());
}

void Packer::add_job(std::size_t job, std::optional<cache::Entry> entry) {
  early_.emplace(job, std::move(entry));
  while (const auto ready = early_.extract(next_job_)) {
    if (ready.mapped()) bundle_.add(*ready.mapped());
    ++next_job_;
  }
}

void Packer::publish(const std::set<std::size_t>& bad_calls) {
  if (!calls_.seekg(0)) fail_from_errno("write", temporary_path());
  runtime::write_calls(bundle_, calls_, bad_calls);
  if (calls_.bad()) fail_from_errno("read", temporary_path());
  bundle_.publish();
}

}  // namespace kgen::cli
