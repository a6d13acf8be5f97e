// Other frameworks' arrays as views, through DLPack. Everything here needs the GIL.
#pragma once

#include <cstdint>
#include <optional>

#include "kgen/dlpack.hpp"
#include "python/arrays/pytorch.hpp"
#include "python/interpreter.hpp"

namespace kgen::python {

/// How an array says where its memory is.
enum class Protocol : std::uint8_t {
  Dlpack,
  CudaInterface,  ///< `__cuda_array_interface__`, and no DLPack.
  Spec,           ///< `kgen.ArraySpec`, which has none.
};

/// How to deal with the arrays of one Python type: `_frameworks.Framework`, read once.
struct Producer {
  /// Null if it is no array.
  static const Producer* of(nb::handle value);

  bool has_streams() const noexcept { return !stream_of.is_none(); }

  /// Whether the framework, or else each of its arrays, may name a stream.
  bool names_stream() const noexcept {
    return has_streams() || protocol == Protocol::CudaInterface;
  }

  /// The CUstream on which the framework is queueing its own work. It must have streams.
  void* current_stream(int device) const;

  Protocol protocol = Protocol::Dlpack;
  nb::object type{};  ///< Held, so that no other type takes its address.
  const dlpack::ExchangeApi* exchange = nullptr;
  nb::object to_capsule = nb::none();
  nb::object stream_of = nb::none();
  nb::object check = nb::none();
  std::optional<PyTorch> pytorch{};
  bool gpu_only = false;
  bool immutable = false;
  bool has_overrides = false;
};

/// Takes the producer at its word: only the Gate calls this. A producer without streams is asked to
/// order its pending work before `stream`. If `capsule` is set, the view is good only while that
/// lives.
View import_array(nb::handle array, const Producer& producer, void* stream, nb::object& capsule);

/// CUDA's own handle for a stream that DLPack or the CUDA array interface gives as a number.
void* stream_from(std::uintptr_t number) noexcept;

/// Takes a name, a Python type, or a dtype of any framework.
Dtype dtype_from(nb::handle dtype);

}  // namespace kgen::python
