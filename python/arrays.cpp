#include "python/arrays.hpp"

#include <nanobind/stl/string.h>

#include <array>
#include <unordered_map>

namespace kgen::python {
namespace {

/// DLPack's numbers for "do not synchronise" and for the legacy stream, which CUDA calls 0.
constexpr std::intptr_t kNoStream = -1;
constexpr std::intptr_t kLegacyStream = 1;

/// Objects that each call needs. They are never destroyed, since the interpreter may go first.
struct Constants {
  static const Constants& get() {
    static const Constants* const constants = new Constants;
    return *constants;
  }

  static nb::object name(const char* text) { return nb::steal(PyUnicode_InternFromString(text)); }

  nb::object dlpack = name("__dlpack__");
  nb::object dlpack_device = name("__dlpack_device__");
  nb::object is_conj = name("is_conj");
  nb::object is_neg = name("is_neg");
  nb::object keywords = nb::make_tuple(name("stream"), name("max_version"));
  nb::object version = nb::make_tuple(dlpack::kMajorVersion, dlpack::kMinorVersion);
};

Producer describe_type(nb::handle type) {
  const nb::object framework = call_helper("describe", type);
  Producer producer{nb::borrow(type)};
  if (const nb::object capsule = framework.attr("exchange"); !capsule.is_none()) {
    const auto* api = static_cast<const dlpack::ExchangeApi*>(
        PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
    if (api == nullptr) PyErr_Clear();
    while (api != nullptr && api->major != dlpack::kMajorVersion) api = api->older;
    if (api != nullptr && api->borrow != nullptr) producer.exchange = api;
  }
  producer.stream_of = framework.attr("current_stream");
  producer.gpu_only = nb::cast<bool>(framework.attr("gpu_only"));
  producer.immutable = nb::cast<bool>(framework.attr("immutable"));
  producer.lazy_signs = nb::cast<bool>(framework.attr("lazy_signs"));
  return producer;
}

nb::object stream_argument(nb::handle array, const Producer& producer, void* stream) {
  if (!producer.gpu_only) {
    const auto type = nb::cast<int>(nb::int_(array.attr(Constants::get().dlpack_device)()[0]));
    if (type != dlpack::kCuda && type != dlpack::kCudaManaged) return nb::none();
  }
  if (producer.has_streams()) return nb::int_(kNoStream);
  return nb::int_(stream == nullptr ? kLegacyStream : reinterpret_cast<std::intptr_t>(stream));
}

nb::object export_capsule(nb::handle array, nb::handle stream) {
  const Constants& constants = Constants::get();
  const std::array arguments{array.ptr(), stream.ptr(), constants.version.ptr()};
  PyObject* capsule = PyObject_VectorcallMethod(constants.dlpack.ptr(), arguments.data(), 1,
                                                constants.keywords.ptr());
  if (capsule != nullptr) return nb::steal(capsule);
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  PyErr_Clear();  // A producer from before DLPack 1.0.
  return array.attr(constants.dlpack)(nb::arg("stream") = stream);
}

/// The capsule is read but not consumed, so its own destructor calls the producer's deleter.
View view_of_capsule(nb::handle capsule, bool immutable) {
  if (PyCapsule_IsValid(capsule.ptr(), "dltensor_versioned") == 0) {
    const void* tensor = PyCapsule_GetPointer(capsule.ptr(), "dltensor");
    if (tensor == nullptr) throw nb::python_error();
    return dlpack::view_of(*static_cast<const dlpack::Tensor*>(tensor), immutable);
  }
  const void* managed = PyCapsule_GetPointer(capsule.ptr(), "dltensor_versioned");
  return dlpack::view_of(*static_cast<const dlpack::VersionedTensor*>(managed), immutable);
}

/// NumPy does not export the dtypes of ml_dtypes, so those come as integers of the same size.
ImportedArray import_as_bits(nb::handle bits, Dtype dtype) {
  nb::object capsule = export_capsule(bits, nb::none());
  const View raw = view_of_capsule(capsule, false);
  View::Pointer data = raw.data();
  data.read_only = raw.read_only();
  return {View(data, dtype, raw.shape(), raw.strides(), raw.location()), std::move(capsule)};
}

/// PyTorch can conjugate or negate a tensor by setting a flag, which DLPack does not carry. Only
/// complex tensors and their imaginary parts, whose strides are even, can have one.
void refuse_lazy_signs(nb::handle tensor, const View& view) {
  const bool is_complex = view.dtype() == Dtype::C64 || view.dtype() == Dtype::C128;
  if (!is_complex && view.rank() > 0 && view.strides().back() % 2 != 0) return;
  const Constants& constants = Constants::get();
  if (nb::cast<bool>(tensor.attr(is_complex ? constants.is_conj : constants.is_neg)())) {
    refuse("the tensor is a lazy view; call {}() on it",
           is_complex ? "resolve_conj" : "resolve_neg");
  }
}

ImportedArray import_memory(nb::handle array, const Producer& producer, void* stream) {
  if (producer.exchange != nullptr) {
    dlpack::Tensor tensor{};
    if (producer.exchange->borrow(array.ptr(), &tensor) != 0) throw nb::python_error();
    return {dlpack::view_of(tensor, producer.immutable), {}};
  }
  try {
    nb::object capsule = export_capsule(array, stream_argument(array, producer, stream));
    return {view_of_capsule(capsule, producer.immutable), std::move(capsule)};
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError)) throw;
    const nb::object bits = call_helper("as_bits", array);
    if (bits.is_none()) throw;
    return import_as_bits(bits, dtype_from(array.attr("dtype")));
  }
}

}  // namespace

const Producer* Producer::of(nb::handle value) {
  static auto& known = *new std::unordered_map<PyObject*, Producer>;
  const nb::handle type = value.type();
  if (const auto found = known.find(type.ptr()); found != known.end()) return &found->second;
  if (!nb::hasattr(type, Constants::get().dlpack)) return nullptr;
  return &known.emplace(type.ptr(), describe_type(type)).first->second;
}

void* Producer::current_stream(int device) const {
  void* stream = nullptr;
  if (exchange != nullptr) {
    if (exchange->current_stream(dlpack::kCuda, device, &stream) != 0) throw nb::python_error();
  } else {
    stream = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(stream_of(device)));
  }
  return stream == reinterpret_cast<void*>(kLegacyStream) ? nullptr : stream;
}

ImportedArray import_array(nb::handle array, const Producer& producer, void* stream) {
  ImportedArray imported = import_memory(array, producer, stream);
  if (producer.lazy_signs) refuse_lazy_signs(array, imported.view);
  return imported;
}

Dtype dtype_from(nb::handle dtype) {
  const nb::object name = dtype.is_type() ? dtype.attr("__name__") : nb::borrow(dtype);
  return parse_dtype(nb::cast<std::string>(nb::str(name)));
}

}  // namespace kgen::python
