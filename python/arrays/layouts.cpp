#include "python/arrays/layouts.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include "python/arrays/arrays.hpp"
#include "python/process.hpp"

namespace kgen::python {
namespace {

View view_with_layout(nb::handle spec, View::Pointer data, Location location) {
  const auto shape = nb::cast<std::vector<std::int64_t>>(spec.attr("shape"));
  const auto strides = nb::cast<std::vector<std::int64_t>>(spec.attr("strides"));
  return {data, parse_dtype(nb::cast<std::string>(spec.attr("dtype"))), shape, strides, location};
}

}  // namespace

Device device_from(nb::handle device) {
  const auto ordinal = nb::cast<std::optional<int>>(layouts().attr("gpu_ordinal")(device));
  return ordinal ? Device::cuda(*ordinal) : Device::host();
}

View view_of_spec(nb::handle spec) {
  return view_with_layout(spec, nullptr, device_from(spec.attr("device")));
}

nb::object spec_of(const View& view) {
  return layouts().attr("ArraySpec")(tuple_of(view.shape()), numpy_name_of(view.dtype()),
                                     tuple_of(view.strides()), name_of(view.location().device));
}

View view_of_interface(nb::handle array, std::optional<Device> device,
                       std::optional<void*>& stream) {
  const nb::object interface = layouts().attr("read_interface")(array);
  if (const auto named = nb::cast<std::optional<std::uintptr_t>>(interface.attr("stream"))) {
    stream = stream_from(*named);
  }
  View::Pointer data = reinterpret_cast<void*>(nb::cast<std::uintptr_t>(interface.attr("address")));
  data.read_only = nb::cast<bool>(interface.attr("read_only"));
  const Device gpu = device && device->is_cuda() ? *device : current_gpu();
  View view = view_with_layout(interface.attr("layout"), data, gpu);
  if (view.size() == 0) return view;

  const Location location = process_context(gpu).allocation_of(data.address).location;
  if (!location.device.is_cuda()) {
    refuse("the __cuda_array_interface__ of a {} points to {}, which is not GPU memory",
           nb::inst_name(array).c_str(), data.address);
  }
  return {data, view.dtype(), view.shape(), view.strides(), location};
}

}  // namespace kgen::python
