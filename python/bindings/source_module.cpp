// `kgen.Module`: the caller's own CUDA source.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <array>

#include "python/bindings/bindings.hpp"
#include "python/calls/operands.hpp"

namespace kgen::python {
namespace {

Grid::Extent extent_from(nb::handle value, const char* keyword) {
  std::array<unsigned, 3> sides{1, 1, 1};
  const nb::tuple given = is_sequence(value) ? nb::tuple(value) : nb::make_tuple(value);
  bool fits = !given.empty() && given.size() <= sides.size();
  for (std::size_t i = 0; fits && i < given.size(); ++i) fits = nb::try_cast(given[i], sides[i]);
  if (!fits) {
    refuse("{} is {}; it must be a count below 2**32, or a tuple of up to three", keyword,
           nb::repr(value).c_str());
  }
  return {sides[0], sides[1], sides[2]};
}

/// For what is no array.
Argument value_argument(nb::handle value) {
  if (value.is_none()) return nullptr;
  if (nb::isinstance<nb::bytes>(value)) {
    const auto bytes = nb::borrow<nb::bytes>(value);
    return Argument::of_bytes(bytes.data(), bytes.size());
  }
  Origin origin{};
  const Scalar scalar = scalar_from(value, origin);
  if (origin == Origin::HugeInt) throw std::overflow_error("the integer does not fit 64 bits");
  return scalar;
}

std::vector<Argument> kernel_arguments(Queue& queue, std::span<PyObject* const> values) {
  std::vector<Argument> arguments(values.size(), nullptr);
  // The arrays that can name a stream go first, since the others must be told which it is.
  for (const bool naming : {true, false}) {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Producer* const producer = array_producer(values[i]);
      if (producer == nullptr) {
        if (naming) arguments[i] = value_argument(values[i]);
      } else if (producer->names_stream() == naming) {
        arguments[i] = queue.import(values[i], *producer).data();
      }
    }
  }
  return arguments;
}

void launch_kernel(const Module& module, const std::string& function, const nb::args& values,
                   std::optional<std::int64_t> elements, nb::handle grid, nb::handle block,
                   unsigned shared_bytes) {
  if (grid.is_none() != elements.has_value() || block.is_none() != elements.has_value() ||
      (elements && shared_bytes != 0)) {
    throw nb::type_error("give either elements=, or grid= and block= with any shared_bytes=");
  }
  const Grid shape =
      elements ? Grid{}
               : Grid{extent_from(grid, "grid"), extent_from(block, "block"), shared_bytes};
  Queue queue(function, Purpose::Run);
  const std::vector<Argument> arguments = kernel_arguments(queue, items_of(values));
  queue.submit([&](const Context& context) {
    if (elements) {
      context.launch(module, function, *elements, arguments);
    } else {
      context.launch(module, function, shape, arguments);
    }
  });
}

void compile_module(Module* self, const std::string& source, bool fast_math) {
  const Context context = process_context(current_gpu());
  new (self) Module(without_gil([&] { return context.compile(source, fast_math); }));
}

}  // namespace

void bind_source_module(nb::module_& module) {
  copied_as_itself(
      nb::class_<Module>(module, "Module", "Your own CUDA source, compiled through kgen's caches."))
      .def("__init__", &compile_module, "source"_a, nb::kw_only(), "fast_math"_a = false, kInside)
      .def("functions", &Module::functions, "The names of its __global__ functions.")
      .def("launch", &launch_kernel, "function"_a, "arguments"_a, "elements"_a = nb::none(),
           "grid"_a = nb::none(), "block"_a = nb::none(), "shared_bytes"_a = 0, kInside,
           "Queues a function, with a thread for each of `elements`, or on a grid of blocks.");
}

}  // namespace kgen::python
