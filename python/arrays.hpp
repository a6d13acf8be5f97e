// Other frameworks' arrays as views, through DLPack. Everything here needs the GIL.
#pragma once

#include <optional>

#include "kgen/dlpack.hpp"
#include "python/interpreter.hpp"
#include "python/pytorch.hpp"

namespace kgen::python {

/// How to deal with the arrays of one Python type: `_frameworks.Framework`, read once.
struct Producer {
  /// Null unless the type has `__dlpack__`.
  static const Producer* of(nb::handle value);

  bool has_streams() const noexcept { return !stream_of.is_none(); }

  /// The CUstream on which the framework is queueing its own work. It must have streams.
  void* current_stream(int device) const;

  nb::object type;  ///< Held, so that no other type takes its address.
  const dlpack::ExchangeApi* exchange;
  nb::object to_capsule;
  nb::object stream_of;
  nb::object check;
  std::optional<PyTorch> pytorch;
  bool gpu_only;
  bool immutable;
  bool has_overrides;
};

/// Takes the producer at its word: only the Gate calls this. A producer without streams is asked to
/// order its pending work before `stream`. If `capsule` is set, the view is good only while that
/// lives.
View import_array(nb::handle array, const Producer& producer, void* stream, nb::object& capsule);

/// Takes a name, a Python type, or a dtype of any framework.
Dtype dtype_from(nb::handle dtype);

}  // namespace kgen::python
