#include "python/arrays/arrays.hpp"

#include <nanobind/stl/string.h>

#include <array>
#include <unordered_map>

namespace kgen::python {
namespace {

/// DLPack's numbers for "do not synchronise" and for the legacy stream, which CUDA calls 0.
constexpr std::intptr_t kNoStream = -1;
constexpr std::intptr_t kLegacyStream = 1;

/// Objects that each call needs. They are never freed, since the interpreter may go first.
struct DlpackNames {
  nb::handle dlpack = interned("__dlpack__");
  nb::handle dlpack_device = interned("__dlpack_device__");
  nb::handle cuda_interface = interned("__cuda_array_interface__");
  nb::handle keywords = nb::make_tuple(interned("stream"), interned("max_version")).release();
  nb::handle version = nb::make_tuple(dlpack::kMajorVersion, dlpack::kMinorVersion).release();
};

const DlpackNames& dlpack_names() {
  static const DlpackNames names;
  return names;
}

const dlpack::ExchangeApi* exchange_in(nb::handle capsule) {
  if (PyCapsule_IsValid(capsule.ptr(), "dlpack_exchange_api") == 0) return nullptr;
  const auto* api = static_cast<const dlpack::ExchangeApi*>(
      PyCapsule_GetPointer(capsule.ptr(), "dlpack_exchange_api"));
  while (api != nullptr && api->major != dlpack::kMajorVersion) api = api->older;
  return api != nullptr && api->borrow != nullptr ? api : nullptr;
}

Producer describe_type(nb::handle type) {
  const nb::object framework = frameworks().attr("describe")(type);
  const nb::object pytorch = framework.attr("pytorch");
  return {.type = nb::borrow(type),
          .exchange = exchange_in(framework.attr("exchange")),
          .to_capsule = framework.attr("to_capsule"),
          .stream_of = framework.attr("current_stream"),
          .check = framework.attr("check"),
          .pytorch = pytorch.is_none() ? std::nullopt : std::optional(PyTorch(pytorch)),
          .gpu_only = nb::cast<bool>(framework.attr("gpu_only")),
          .immutable = nb::cast<bool>(framework.attr("immutable")),
          .has_overrides = nb::cast<bool>(framework.attr("has_overrides"))};
}

const Producer* producer_without_dlpack(nb::handle value) {
  static const auto& cuda_interface = *new Producer{Protocol::CudaInterface};
  static const auto& spec = *new Producer{Protocol::Spec};
  if (nb::isinstance<Scalar>(value)) return nullptr;
  // The type is asked first, since asking the array would run a property.
  const nb::handle name = dlpack_names().cuda_interface;
  if (nb::hasattr(value.type(), name) || nb::hasattr(value, name)) return &cuda_interface;
  return nb::isinstance(value, layouts().attr("ArraySpec")) ? &spec : nullptr;
}

nb::object stream_argument(nb::handle array, const Producer& producer, void* stream) {
  if (!producer.gpu_only) {
    const auto type = nb::cast<int>(nb::int_(array.attr(dlpack_names().dlpack_device)()[0]));
    if (type != dlpack::kCuda && type != dlpack::kCudaManaged) return nb::none();
  }
  if (producer.has_streams()) return nb::int_(kNoStream);
  return nb::int_(stream == nullptr ? kLegacyStream : reinterpret_cast<std::intptr_t>(stream));
}

nb::object export_capsule(nb::handle array, nb::handle stream) {
  const DlpackNames& names = dlpack_names();
  const std::array arguments{array.ptr(), stream.ptr(), names.version.ptr()};
  PyObject* capsule =
      PyObject_VectorcallMethod(names.dlpack.ptr(), arguments.data(), 1, names.keywords.ptr());
  if (capsule != nullptr) return nb::steal(capsule);
  if (PyErr_ExceptionMatches(PyExc_TypeError) == 0) throw nb::python_error();
  PyErr_Clear();  // A producer from before DLPack 1.0.
  return array.attr(names.dlpack)(nb::arg("stream") = stream);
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
View import_as_bits(nb::handle bits, Dtype dtype, nb::object& capsule) {
  capsule = export_capsule(bits, nb::none());
  const View raw = view_of_capsule(capsule, false);
  View::Pointer data = raw.data();
  data.read_only = raw.read_only();
  return {data, dtype, raw.shape(), raw.strides(), raw.location()};
}

}  // namespace

const Producer* Producer::of(nb::handle value) {
  static auto& known = *new std::unordered_map<PyObject*, Producer>;
  const nb::handle type = value.type();
  static constinit const Producer* latest = nullptr;
  if (latest != nullptr && latest->type.is(type)) return latest;
  auto found = known.find(type.ptr());
  if (found == known.end()) {
    if (!nb::hasattr(type, dlpack_names().dlpack)) return producer_without_dlpack(value);
    found = known.emplace(type.ptr(), describe_type(type)).first;
  }
  latest = &found->second;
  return latest;
}

void* Producer::current_stream(int device) const {
  if (exchange == nullptr) return stream_from(nb::cast<std::uintptr_t>(stream_of(device)));
  void* stream = nullptr;
  if (exchange->current_stream(dlpack::kCuda, device, &stream) != 0) throw nb::python_error();
  return stream_from(reinterpret_cast<std::uintptr_t>(stream));
}

void* stream_from(std::uintptr_t number) noexcept {
  return number == kLegacyStream ? nullptr : reinterpret_cast<void*>(number);
}

View import_array(nb::handle array, const Producer& producer, void* stream, nb::object& capsule) {
  if (producer.exchange != nullptr) {
    dlpack::Tensor tensor{};
    if (producer.exchange->borrow(array.ptr(), &tensor) != 0) throw nb::python_error();
    return dlpack::view_of(tensor, producer.immutable);
  }
  try {
    capsule = producer.to_capsule.is_none()
                  ? export_capsule(array, stream_argument(array, producer, stream))
                  : producer.to_capsule(array);
    return view_of_capsule(capsule, producer.immutable);
  } catch (const nb::python_error& error) {
    if (!error.matches(PyExc_BufferError)) throw;
    const nb::object bits = frameworks().attr("as_bits")(array, error.value());
    return import_as_bits(bits, dtype_from(array.attr("dtype")), capsule);
  }
}

Dtype dtype_from(nb::handle dtype) {
  return parse_dtype(nb::cast<std::string>(frameworks().attr("dtype_name")(dtype)));
}

}  // namespace kgen::python
