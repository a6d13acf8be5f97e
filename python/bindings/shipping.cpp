// Manifest lines, bundles and exports. None of them needs a GPU.
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "kgen/bundle.hpp"
#include "kgen/exported_call.hpp"
#include "python/bindings/bindings.hpp"
#include "python/calls/call.hpp"

namespace kgen::python {
namespace {

std::string line_of(Function& function, const nb::args& inputs, const nb::kwargs& keywords) {
  Queue queue(function.label, Purpose::Describe);
  const Call call(function, queue, Arguments::parse(function, inputs, keywords));
  return manifest_line(call.operation(), call.inputs(), call.outputs());
}

std::string lines_of_many(Function& function, nb::handle calls, nb::handle axis) {
  const nb::list items = to_list(calls);
  const InsideKgen inside;
  Queue queue(function.label, Purpose::Describe);
  const ManyCalls many(function, queue, items, axis);
  return manifest_lines(many.operation(), many.sets());
}

ExportedCall export_one(Function& function, const nb::args& inputs, const std::string& arch,
                        int multiprocessors, bool general, const nb::kwargs& keywords) {
  Queue queue(function.label, Purpose::Describe);
  const Call call(function, queue, Arguments::parse(function, inputs, keywords));
  return interruptibly([engine = process_engine(), operation = call.operation(),
                        set = call.operands().to_set(),
                        options = ExportOptions{arch, multiprocessors, general}] {
    return ExportedCall(engine, operation, set.inputs, set.outputs, options);
  });
}

ExportedCall export_many(Function& function, nb::handle calls, const std::string& arch,
                         int multiprocessors, bool general, nb::handle axis) {
  const nb::list items = to_list(calls);
  const InsideKgen inside;
  Queue queue(function.label, Purpose::Describe);
  const ManyCalls many(function, queue, items, axis);
  return interruptibly([engine = process_engine(), operation = many.operation(), sets = many.sets(),
                        options = ExportOptions{arch, multiprocessors, general}] {
    return ExportedCall(engine, operation, sets, options);
  });
}

nb::dict cubins_of(const ExportedCall& exported) {
  nb::dict cubins;
  for (const ExportedCubin& cubin : exported.cubins()) {
    cubins[cubin.name.c_str()] = nb::bytes(cubin.bytes.data(), cubin.bytes.size());
  }
  return cubins;
}

template <class Saved>
void save_to(const Saved& saved, nb::handle path) {
  const std::string name = path_from(path);
  without_gil([&] { saved.save(name); });
}

Bundle build_bundle(std::vector<std::string> lines, std::vector<std::string> arches) {
  return interruptibly(
      [engine = process_engine(), lines = std::move(lines), arches = std::move(arches)] {
        return Bundle::build(engine, lines, arches);
      });
}

Bundle open_bundle(const nb::bytes& data) {
  const std::span bytes(data.c_str(), data.size());
  return without_gil([&] { return Bundle::copy_of(bytes.data(), bytes.size()); });
}

}  // namespace

void bind_shipping(nb::module_& module, nb::class_<Function>& elementwise) {
  nb::class_<Bundle>(module, "Bundle", "What a kgen.Bundle holds.")
      .def_static("build", &build_bundle, kInside)
      .def_static("open", &open_bundle, kInside)
      .def("manifest", &Bundle::manifest)
      .def("save", &save_to<Bundle>, kInside)
      .def("__bytes__", [](const Bundle& bundle) {
        return nb::bytes(bundle.bytes().data(), bundle.bytes().size());
      });

  copied_as_itself(
      nb::class_<ExportedCall>(module, "ExportedCall", "A call's kernels, for another runtime."))
      .def("json", &ExportedCall::json, "The text of launch.json.")
      .def("cubins", &cubins_of, "Each cubin's bytes, by its name in launch.json.")
      .def("save", &save_to<ExportedCall>, "folder"_a, kInside,
           "Writes them to a folder that is new, is empty or holds only an earlier export.");

  const int multiprocessors = ExportOptions().multiprocessors;
  elementwise
      .def("manifest_line", &line_of, "inputs"_a, "keywords"_a, kInside,
           "The manifest line that asks for the same call's kernels.")
      .def("manifest_lines", &lines_of_many, "calls"_a, nb::kw_only(),
           "axis"_a.none() = nb::ellipsis(), "The same for the calls of many().")
      .def("export", &export_one, "inputs"_a, "arch"_a, "multiprocessors"_a = multiprocessors,
           "general"_a = false, "keywords"_a, kInside,
           "The same call as cubins and launches, for an arch such as 'sm_90'.")
      .def("export_many", &export_many, "calls"_a, nb::kw_only(), "arch"_a,
           "multiprocessors"_a = multiprocessors, "general"_a = false,
           "axis"_a.none() = nb::ellipsis(), "The same for the calls of many().");
}

}  // namespace kgen::python
