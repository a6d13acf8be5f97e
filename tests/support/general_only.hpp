// Runs the general kernel, which an ordinary context never picks.
#pragma once

#include "kgen/kgen.hpp"
#include "runtime/engine/engine_core.hpp"
#include "tests/support/planning.hpp"
#include "tests/support/scratch.hpp"

namespace kgen::test {

inline std::shared_ptr<const runtime::Image> image_for(const Engine& engine,
                                                       const codegen::CallSpec& call, Planner how,
                                                       runtime::Target target) {
  const runtime::KernelRequest request{program_of(call, how), [] { return std::string(); }};
  return runtime::EngineCore::of(engine)->build(request, target).image;
}

/// A context that may not compile, and has only the general kernel of one call.
class GeneralOnly {
 public:
  GeneralOnly(const Context& like, const codegen::CallSpec& call)
      : context_(engine_, like.device()) {
    const auto target = like.device().is_cuda()
                            ? runtime::Target::sm(like.properties().architecture)
                            : runtime::Target::host();
    image_for(engine_, call, Planner::General, target);
  }

  const Context& context() const { return context_; }
  std::uint64_t launches() const { return engine_.counters().fallbacks; }

 private:
  Scratch scratch_;
  Engine engine_{EngineOptions{.cache_dir = scratch_ / "cache", .compile = CompilePolicy::Deny}};
  Context context_;
};

}  // namespace kgen::test
