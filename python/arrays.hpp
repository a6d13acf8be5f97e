// Other frameworks' arrays as views. Everything here needs the GIL.
#pragma once

#include <fmt/core.h>
#include <nanobind/nanobind.h>

#include "kgen/kgen.hpp"

namespace kgen::python {

namespace nb = nanobind;

template <class... Args>
[[noreturn]] void refuse(fmt::format_string<Args...> format, Args&&... args) {
  throw InvalidArgument(fmt::format(format, std::forward<Args>(args)...));
}

/// How to deal with the arrays of one Python type: `_frameworks.Framework`, read once.
struct Producer {
  /// Null unless the type has `__dlpack__`.
  static const Producer* of(nb::handle value);

  bool has_streams() const noexcept { return exchange != nullptr || !stream_of.is_none(); }

  /// The CUstream on which the framework is queueing its own work. It must have streams.
  void* current_stream(int device) const;

  nb::object type;  ///< Held, so that no other type takes its address.
  const dlpack::ExchangeApi* exchange = nullptr;
  nb::object stream_of = nb::none();
  bool gpu_only = false;
  bool immutable = false;
  bool lazy_signs = false;
};

struct ImportedArray {
  View view;
  nb::object capsule;  ///< If set, the view is good only while this lives.
};

/// A producer without streams is asked to order its pending work before `stream`.
ImportedArray import_array(nb::handle array, const Producer& producer, void* stream);

/// Calls a function of `kgen._frameworks`.
template <class... Args>
nb::object call_helper(const char* name, Args&&... args) {
  return nb::module_::import_("kgen._frameworks").attr(name)(std::forward<Args>(args)...);
}

/// Takes a name, or a dtype of any framework.
Dtype dtype_from(nb::handle dtype);

}  // namespace kgen::python
