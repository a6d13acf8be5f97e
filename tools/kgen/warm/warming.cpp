#include "tools/kgen/warm/warming.hpp"

#include <algorithm>
#include <filesystem>
#include <iostream>

#include "runtime/engine/call_list.hpp"
#include "support/fail.hpp"
#include "support/os/signal_shield.hpp"
#include "tools/kgen/warm/progress.hpp"
#include "tools/kgen/warm/workers.hpp"

namespace kgen::cli {
namespace {

using Generals = runtime::KernelList::Generals;

/// Warnings of one kind start alike, and go on to name different files.
constexpr std::size_t kWarningKindBytes = 40;

}  // namespace

Warming::Warming(std::vector<runtime::Target> targets, const std::string& bundle)
    : targets_(std::move(targets)),
      bundle_(bundle),
      list_(bundle.empty() ? Generals::Without : Generals::With) {
  const runtime::Settings& settings = builder_.settings();
  if (settings.cache_dir.empty() && bundle.empty() && settings.remote.empty()) {
    if (!settings.cache_dir_problem.empty()) {
      fail<Unavailable>("there is no cache to warm, because {}; set KGEN_CACHE_DIR",
                        settings.cache_dir_problem);
    }
    warn_once("KGEN_CACHE_DIR is off and there is no --bundle, so nothing will be kept");
  }
  for (const std::string& warning : builder_.take_warnings()) warn_once(warning);

  const SignalShield until_the_handler_is_set;
  if (!bundle.empty()) packer_.emplace(bundle);
  clean_up_on_interrupt(packer_ ? packer_->temporary_path() : "");
}

void Warming::read(const std::string& path) {
  const std::string file = path == "-" ? "/dev/stdin" : path;
  if (path == "-" && !cache::Bundle::is_bundle(file)) {
    codegen::ManifestReader reader(std::cin, "stdin");
    read(reader, {"stdin", false});
  } else {
    std::error_code error;
    const bool is_the_bundle = std::filesystem::equivalent(file, bundle_, error);
    read(runtime::CallReader(file).manifest(), {file, is_the_bundle});
  }
}

void Warming::read(codegen::ManifestReader& reader, Manifest source) {
  const auto manifest = static_cast<std::uint32_t>(manifests_.size());
  manifests_.push_back(std::move(source));
  for (;; ++totals_.calls) {
    std::optional<codegen::ManifestEntry> entry;
    try {
      entry = reader.next();
      if (!entry) return;
      for (const std::size_t kernel : list_.add(*entry)) {
        uses_.push_back({manifest, static_cast<std::uint32_t>(reader.line()), good_calls_,
                         static_cast<std::uint32_t>(kernel)});
      }
      if (packer_) packer_->add_call(*entry);
      ++good_calls_;
    } catch (const Error& error) {
      if (status_of(error) != kBadInput) throw;
      // The reader's own errors say where already.
      note(entry ? fmt::format("{}: {}", reader.where(), error.what()) : error.what());
      manifests_.back().has_bad_call = true;
      ++totals_.failed;
    }
  }
}

Warming::Totals Warming::build(unsigned workers) {
  const std::size_t jobs = list_.kernels().size() * targets_.size();
  {
    Progress progress(jobs);
    run_in_workers(
        jobs, workers,
        [&](std::size_t number) {
          const runtime::Job job(number, targets_.size());
          return builder_
              .build(list_.request(job.kernel), targets_[job.target], packer_.has_value())
              .encode();
        },
        [&](std::size_t job, const std::optional<std::string>& answer) {
          BuildReport crashed;
          crashed.status = kBadInput;
          crashed.error = "the process that compiled it crashed or was killed";
          progress.erase();
          take(job, answer ? BuildReport::decode(*answer) : crashed);
          progress.advance();
        });
  }

  const std::set<std::size_t> bad_calls = report_bad_calls();
  totals_.failed += bad_calls.size();
  if (packer_) publish(bad_calls);
  if (evictions_ > 0 && !packer_) {
    warn_once(
        fmt::format("{} entries were evicted to make room, perhaps some of these; see "
                    "KGEN_CACHE_MAX_SIZE and KGEN_CACHE_MAX_ENTRIES",
                    evictions_));
  }
  return totals_;
}

void Warming::take(std::size_t job, BuildReport report) {
  for (const std::string& warning : report.warnings) warn_once(warning);
  if (report.status == kFailed) throw Error(report.error);

  const std::size_t kernel = runtime::Job(job, targets_.size()).kernel;
  std::optional<cache::Entry> entry;
  if (report.status == kDone) {
    ++(list_.kernels()[kernel].general ? totals_.general : totals_.kernels);
    entry = {std::move(report.descriptor), {}, std::move(report.payload)};
  } else {
    errors_.emplace(kernel, std::move(report.error));
  }
  totals_.compiled += report.compiled ? 1 : 0;
  totals_.store_failed = totals_.store_failed || report.store_failed;
  evictions_ += report.evictions;
  if (packer_) packer_->add_job(job, std::move(entry));
}

std::set<std::size_t> Warming::report_bad_calls() {
  std::set<std::size_t> bad_calls;
  for (const Use& use : uses_) {
    const auto error = errors_.find(use.kernel);
    if (error != errors_.end() && bad_calls.insert(use.call).second) {
      note(fmt::format("{}:{}: {}", manifests_[use.manifest].name, use.line, error->second));
      manifests_[use.manifest].has_bad_call = true;
    }
  }
  // A general kernel may fail along with a bad call's own. If a good call could need it, the bundle
  // would have a hole.
  std::set<std::optional<std::size_t>> of_bad_calls;
  std::set<std::optional<std::size_t>> of_good_calls;
  for (const Use& use : uses_) {
    (bad_calls.contains(use.call) ? of_bad_calls : of_good_calls)
        .insert(list_.kernels()[use.kernel].fallback);
  }
  for (const auto& [position, error] : errors_) {
    const runtime::KernelList::Kernel& kernel = list_.kernels()[position];
    if (kernel.general && (of_good_calls.contains(position) || !of_bad_calls.contains(position))) {
      fail<Error>("the general kernel for {} cannot be built: {}", kernel.line, error);
    }
  }
  return bad_calls;
}

void Warming::publish(const std::set<std::size_t>& bad_calls) {
  const auto would_lose_a_call = [](const Manifest& manifest) {
    return manifest.is_the_bundle && manifest.has_bad_call;
  };
  if (std::any_of(manifests_.begin(), manifests_.end(), would_lose_a_call)) {
    note(fmt::format("{} is not written, since it would lose those calls; give --bundle a new name",
                     bundle_));
  } else if (totals_.calls > 0 && totals_.failed == totals_.calls) {
    note(fmt::format("{} is not written, since every call failed", bundle_));
  } else if (totals_.kernels == 0 && runtime::holds_kernels(bundle_)) {
    note(fmt::format(
        "{} is not written, since the manifests need no kernel and it would be emptied", bundle_));
  } else {
    runtime::require_no_other_file(bundle_, "--bundle");
    packer_->publish(bad_calls);
    totals_.bundled = true;
  }
}

void Warming::warn_once(const std::string& warning) {
  if (warned_.insert(warning.substr(0, kWarningKindBytes)).second) note("warning: " + warning);
}

}  // namespace kgen::cli
