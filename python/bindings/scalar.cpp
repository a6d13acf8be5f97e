#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>

#include <stdexcept>
#include <tuple>

#include "python/bindings/bindings.hpp"
#include "python/calls/operands.hpp"

namespace kgen::python {
namespace {

void warn_if_wrapped(const Scalar& number, Dtype dtype) {
  if (!is_integer(number.dtype()) || !is_integer(dtype) || fit_into(number, dtype)) return;
  warn(fmt::format("scalar: {} does not fit {}, and wraps", number.text(), numpy_name_of(dtype)));
}

Scalar make_scalar(nb::handle value, nb::handle dtype) {
  const nb::object plain = nb::hasattr(value, "item") ? value.attr("item")() : nb::borrow(value);
  const Dtype wanted = dtype_from(dtype);
  if (const std::optional<Scalar> number = number_from(plain)) {
    warn_if_wrapped(*number, wanted);
    return number->cast(wanted);
  }
  if (!nb::isinstance<nb::int_>(plain)) {
    throw nb::type_error("kgen.scalar takes a bool, int, float or complex");
  }
  if (wanted != Dtype::F64 && wanted != Dtype::C128) {
    throw std::overflow_error("the integer does not fit 64 bits; pass a float");
  }
  return Scalar(static_cast<double>(nb::float_(plain))).cast(wanted);
}

nb::tuple save_scalar(nb::handle self) {
  const auto& scalar = nb::cast<const Scalar&>(self);
  const nb::bytes bits(scalar.bits().data(), size_of(scalar.dtype()));
  return reduce_to(self, nb::make_tuple(name_of(scalar.dtype()), bits));
}

void restore_scalar(Scalar* self, const std::tuple<std::string, nb::bytes>& saved) {
  const auto& [name, bits] = saved;
  const Dtype dtype = parse_dtype(name);
  if (bits.size() != size_of(dtype)) refuse("a pickled {} has {} bytes", name, bits.size());
  new (self) Scalar(dtype, bits.data());
}

}  // namespace

void bind_scalar(nb::module_& module) {
  nb::class_<Scalar>(module, "Scalar", "A number with a dtype; see kgen.scalar.")
      .def_prop_ro("dtype", [](const Scalar& scalar) { return name_of(scalar.dtype()); })
      .def("__reduce__", &save_scalar, kInside)
      .def("__setstate__", &restore_scalar)
      .def("__repr__", &Scalar::text);
  module.def("scalar", &make_scalar, "value"_a, "dtype"_a.none(), kInside,
             "A number converted as a kernel would.");
  module.def(
      "numpy_name", [](nb::handle dtype) { return numpy_name_of(dtype_from(dtype)); },
      "dtype"_a.none(), kInside);
}

}  // namespace kgen::python
