#include "tools/kgen/warm/builder.hpp"

#include "cache/bytes.hpp"
#include "runtime/deploy/packer.hpp"

namespace kgen::cli {

std::string BuildReport::encode() const {
  std::string bytes;
  cache::put_number(bytes, static_cast<std::uint64_t>(status));
  cache::put_number(bytes, compiled ? 1 : 0);
  cache::put_number(bytes, store_failed ? 1 : 0);
  cache::put_number(bytes, evictions);
  cache::put_text(bytes, error);
  cache::put_text(bytes, descriptor);
  cache::put_text(bytes, payload);
  for (const std::string& warning : warnings) cache::put_text(bytes, warning);
  return bytes;
}

BuildReport BuildReport::decode(std::string_view bytes) {
  cache::ByteReader reader(bytes);
  BuildReport report;
  report.status = static_cast<int>(reader.number());
  report.compiled = reader.number() != 0;
  report.store_failed = reader.number() != 0;
  report.evictions = reader.number();
  report.error = reader.text();
  report.descriptor = reader.text();
  report.payload = reader.text();
  while (!reader.rest().empty()) report.warnings.emplace_back(reader.text());
  return report;
}

Builder::Builder() : engine_(options()) {}

EngineOptions Builder::options() {
  EngineOptions chosen;
  chosen.bundles.emplace();  // None: a kernel that is in a bundle must reach the cache too.
  chosen.log = [this](LogLevel level, std::string_view message) {
    if (level == LogLevel::Warn) {
      warnings_.emplace_back(message);
    } else {
      note(message);
    }
  };
  return chosen;
}

BuildReport Builder::build(const runtime::KernelRequest& request, runtime::Target target,
                           bool for_bundle) {
  BuildReport report;
  const Counters before = engine_.counters().read();
  try {
    if (for_bundle) {
      cache::Entry entry = build_entry(engine_, request, target);
      report.descriptor = std::move(entry.descriptor);
      report.payload = std::move(entry.payload);
    } else {
      engine_.build(request, target);
    }
  } catch (const std::exception& error) {
    report.status = status_of(error);
    report.error = error.what();
  }
  const Counters after = engine_.counters().read();
  report.compiled = after.compiled > before.compiled;
  const bool remote_alone = settings().cache_dir.empty() && !for_bundle;
  report.store_failed = after.store_failures > before.store_failures ||
                        (remote_alone && after.remote_failures > before.remote_failures);
  report.evictions = after.disk_evictions - before.disk_evictions;
  report.warnings = take_warnings();
  return report;
}

}  // namespace kgen::cli
