#include "kgen/bundle.hpp"
#include "runtime/engine/engine_core.hpp"

#include <array>

namespace kgen {

Engine::Engine(EngineOptions options)
    : core_(std::make_shared<runtime::EngineCore>(std::move(options))) {}

Engine::Engine(EngineOptions options, FallbackPolicy fallback) : Engine(std::move(options)) {
  core_->fallback().set_policy(fallback);
}

void Engine::set_compile_runner(CompileRunner runner) {
  core_->set_compile_runner(std::move(runner));
}

void Engine::add_bundle(const Bundle& bundle) const {
  core_->tiers().add_bundle(bundle.contents_);
}

Counters Engine::counters() const {
  return core_->counters().read();
}

void Engine::preload(const std::string& path, std::string_view arch) const {
  core_->preloader().preload(path, runtime::Target::parse(arch));
}

std::future<void> Engine::compile_ahead(std::vector<std::string> calls,
                                        std::string_view arch) const {
  return core_->preloader().compile_ahead(std::move(calls), runtime::Target::parse(arch));
}

}  // namespace kgen
