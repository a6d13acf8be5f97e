#include "runtime/engine/engine_core.hpp"

#include <array>

#include "codegen/emit/prelude.hpp"
#include "codegen/emit/render.hpp"
#include "codegen/manifest/manifest.hpp"
#include "runtime/engine/kernel_list.hpp"
#include "runtime/engine/kernel_store.hpp"
#include "runtime/engine/preloader.hpp"
#include "runtime/engine/recorder.hpp"

namespace kgen {
namespace runtime {

std::string_view name_of(Origin origin) {
  constexpr std::array<std::string_view, 5> kNames{"memory", "bundle", "disk", "remote",
                                                   "compiled"};
  return kNames[static_cast<std::size_t>(origin)];
}

EngineCore::EngineCore(EngineOptions options, std::unique_ptr<Compiler> device_compiler)
    : settings_(Settings::resolve(options)),
      log_(settings_.log_level, std::move(options.log)),
      recorder_(settings_.record.empty() ? nullptr
                                         : std::make_unique<Recorder>(settings_.record, log_)),
      store_(std::make_unique<KernelStore>(settings_, log_, counters_, std::move(device_compiler))),
      preloader_(std::make_unique<Preloader>(*store_)) {
  codegen::index_prelude();
}

EngineCore::~EngineCore() = default;

KernelLookup EngineCore::kernel_for(const codegen::Operation& operation, codegen::Operands operands,
                                    const codegen::Plan& plan, Target target) {
  return kernel_for(
      {codegen::render(operation, plan),
       [&] { return codegen::format_manifest_line({codegen::CallSpec::of(operation, operands)}); },
       [&] {
         return codegen::render(
             operation, codegen::make_plan(operation, operands, codegen::Specialisation::General));
       }},
      target);
}

KernelLookup EngineCore::kernel_for_source(std::string_view source, bool fast_math, Target target) {
  const codegen::UserSource own{std::string(source), fast_math};
  return kernel_for({program_of(own), [&] { return codegen::format_manifest_line({own}); }},
                    target);
}

KernelLookup EngineCore::kernel_for(const KernelRequest& request, Target target) {
  // A call that was refused belongs in the record, but one that cannot compile would fail `warm`.
  try {
    KernelLookup lookup = store_->for_launch(request, target);
    if (recorder_) recorder_->record(request);
    return lookup;
  } catch (const Unavailable&) {
    if (recorder_) recorder_->record(request);
    throw;
  }
}

KernelLookup EngineCore::build(const KernelRequest& request, Target target) {
  return store_->build(request, target);
}

std::string EngineCore::key_of(const codegen::Program& program, Target target) {
  return store_->key_for(program, target).digest.hex();
}

std::string EngineCore::descriptor_of(const codegen::Program& program, Target target) {
  return store_->key_for(program, target).descriptor;
}

bool EngineCore::is_cached(const codegen::Program& program, Target target) {
  return store_->is_cached(program, target);
}

std::vector<std::string> EngineCore::preload(const std::string& path, Target target) {
  return preloader_->preload(path, target);
}

std::future<void> EngineCore::compile_ahead(std::vector<std::string> calls, Target target) {
  return preloader_->compile_ahead(std::move(calls), target);
}

}  // namespace runtime

Engine::Engine(EngineOptions options)
    : core_(std::make_shared<runtime::EngineCore>(std::move(options))) {}

Counters Engine::counters() const {
  return core_->counters().read();
}

void Engine::preload(const std::string& path, std::string_view arch) const {
  core_->preload(path, runtime::Target::parse(arch));
}

std::future<void> Engine::compile_ahead(std::vector<std::string> calls,
                                        std::string_view arch) const {
  return core_->compile_ahead(std::move(calls), runtime::Target::parse(arch));
}

}  // namespace kgen
