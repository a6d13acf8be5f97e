// The process's engine. python/kgen/_engine.py is the public face of most of this.
#include <fmt/ranges.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <initializer_list>

#include "kgen/bundle.hpp"
#include "python/bindings/bindings.hpp"
#include "python/process.hpp"

namespace kgen::python {
namespace {

/// The keywords of `kgen.configure`. One that is None gives no value.
class Settings {
 public:
  explicit Settings(nb::dict keywords) noexcept : keywords_(std::move(keywords)) {}

  template <class T>
  std::optional<T> value(const char* name, const char* wanted) const {
    std::optional<T> result;
    if (!nb::try_cast(keywords_[name], result)) refuse_value(name, wanted);
    return result;
  }

  std::optional<std::uint64_t> count(const char* name) const {
    return value<std::uint64_t>(name, "a whole number");
  }

  std::optional<std::string> path(const char* name) const {
    const nb::object given = keywords_[name];
    return given.is_none() ? std::nullopt : std::optional(path_from(given));
  }

  /// The enumerator whose number is the position of the value among the choices.
  template <class Enum>
  std::optional<Enum> choice(const char* name, std::initializer_list<const char*> choices) const {
    const nb::object given = keywords_[name];
    if (given.is_none()) return std::nullopt;
    const auto found = std::find_if(choices.begin(), choices.end(),
                                    [&](const char* text) { return is_text(given, text); });
    if (found == choices.end())
      refuse_value(name, fmt::format("one of {}", fmt::join(choices, ", ")));
    return static_cast<Enum>(found - choices.begin());
  }

 private:
  [[noreturn]] void refuse_value(const char* name, std::string_view wanted) const {
    refuse("{} is {}; it must be {}", name, nb::repr(keywords_[name]).c_str(), wanted);
  }

  nb::dict keywords_;
};

void configure(const std::optional<std::vector<Bundle>>& bundles, const nb::kwargs& keywords) {
  const Settings settings(keywords);
  EngineOptions options{
      .cache_dir = settings.path("cache_dir"),
      .cache_max_size = settings.count("cache_max_size"),
      .cache_max_entries = settings.count("cache_max_entries"),
      .lru_entries = settings.count("lru_entries"),
      .compile = settings.choice<CompilePolicy>("compile", {"allow", "warn", "deny"}),
      .record = settings.path("record"),
      .remote = settings.value<std::string>("remote", "a str"),
      .remote_secret = settings.value<std::string>("remote_secret", "a str"),
      .nvrtc = settings.path("nvrtc"),
      .log_level = settings.choice<LogLevel>("log_level", {"off", "warn", "info", "debug"}),
      .ignore_environment = settings.value<bool>("ignore_environment", "a bool").value_or(false)};
  if (bundles) options.bundles.emplace();
  const auto fallback = settings.choice<FallbackPolicy>("fallback", {"allow", "deny"});
  Engine engine = fallback ? Engine(options, *fallback) : Engine(options);
  // The last one added is searched first.
  for (std::size_t i = bundles ? bundles->size() : 0; i-- > 0;) engine.add_bundle((*bundles)[i]);
  replace_engine(std::move(engine));
}

nb::dict counters() {
  nb::dict totals;
  process_engine().counters().for_each(
      [&](const char* name, std::uint64_t n) { totals[name] = n; });
  return totals;
}

void preload(nb::handle source, std::optional<int> gpu) {
  const Context context = process_context(gpu ? Device::cuda(*gpu) : Device::host());
  if (nb::isinstance<Bundle>(source)) {
    interruptibly([context, bundle = nb::cast<Bundle>(source)] { context.preload_bundle(bundle); });
  } else {
    interruptibly([context, path = path_from(source)] { context.preload(path); });
  }
}

/// Starts the compiles, and returns a function that waits for them.
nb::object compile_ahead(std::vector<std::string> lines, const std::string& arch) {
  const Engine engine = process_engine();  // The function holds it, or the compiles could stop.
  const std::shared_future<void> done = engine.compile_ahead(std::move(lines), arch);
  return nb::cpp_function([engine, done] { without_gil([&] { done.get(); }); }, kInside);
}

}  // namespace

void bind_engine(nb::module_& module) {
  module.def("synchronize", &synchronize_all, kInside,
             "Waits for every device that kgen has used, and reports a failed kgen_check.");
  module.def("stats", &counters, "Where this process's kernels have come from.");
  module.def("configure", &configure, "bundles"_a.none(), "settings"_a, kInside);
  module.def("preload", &preload, "source"_a, "gpu"_a.none(), kInside);
  module.def("compile_ahead", &compile_ahead, kInside);
  module.def("builtin_names", &Elementwise::builtin_names);
}

}  // namespace kgen::python
