#include "runtime/deploy/build_bundle.hpp"

#include <atomic>
#include <exception>
#include <sstream>

#include "runtime/deploy/packer.hpp"
#include "support/fail.hpp"

namespace kgen::runtime {
namespace {

/// Runs `work`, and says in the errors that a manifest line can cause which line it was.
template <class Work>
void blaming_line(std::size_t line, const Work& work) {
  try {
    work();
  } catch (const InvalidArgument& error) {
    fail("manifest:{}: {}", line, error.what());
  } catch (const CompileError& error) {
    fail<CompileError>("manifest:{}: {}", line, error.what());
  }
}

}  // namespace

std::string build_bundle(KernelStore& store, const std::string& manifest,
                         std::span<const Target> targets) {
  std::istringstream stream(manifest);
  codegen::ManifestReader reader(stream, "manifest");
  Packer packer;
  KernelList list(KernelList::Generals::With);
  std::vector<std::size_t> line_of_kernel;
  while (const std::optional<codegen::ManifestEntry> entry = reader.next()) {
    blaming_line(reader.line(), [&] { list.add(*entry); });
    line_of_kernel.resize(list.kernels().size(), reader.line());
    packer.add_call(*entry);
  }

  const std::size_t jobs = list.kernels().size() * targets.size();
  std::vector<cache::Entry> entries(jobs);
  std::vector<std::exception_ptr> errors(jobs);
  std::atomic<std::size_t> failed_job = jobs;
  compile_in_parallel(jobs, [&](std::size_t number) {
    if (number > failed_job) return;
    const Job job(number, targets.size());
    try {
      blaming_line(line_of_kernel[job.kernel], [&] {
        entries[number] = build_entry(store, list.request(job.kernel), targets[job.target]);
      });
    } catch (...) {
      errors[number] = std::current_exception();
      failed_job = number;
    }
  });
  for (std::size_t number = 0; number < jobs; ++number) {
    if (errors[number]) std::rethrow_exception(errors[number]);
    packer.add_job(number, std::move(entries[number]));
  }
  packer.publish({});
  return packer.take_bytes();
}

}  // namespace kgen::runtime
