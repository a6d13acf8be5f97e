#include "python/calls/arguments.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <vector>

namespace kgen::python {
namespace {

/// The operands that a call names, by their places among the inputs and then the outputs.
class NamedOperands {
 public:
  explicit NamedOperands(const Function& function) noexcept : function_(&function) {}

  void add(nb::handle keyword, nb::handle value) {
    const std::vector<std::string>& names = function_->names;
    const auto found = std::find_if(names.begin(), names.end(), [&](const std::string& name) {
      return is_text(keyword, name.c_str());
    });
    if (found == names.end()) {
      refuse_keywords(fmt::format(
          "unexpected keyword {}; the operands are {}, and the options out, out_dtype, axis, "
          "keepdims and order",
          nb::repr(keyword).c_str(), fmt::join(names, ", ")));
    }
    values_.resize(names.size());
    values_[found - names.begin()] = value;
  }

  void merge_into(Arguments& arguments) {
    if (values_.empty()) return;
    const std::size_t inputs = function_->operation.inputs().size();
    if (has_any(0, inputs)) {
      for (std::size_t i = 0; i < arguments.inputs.size(); ++i) {
        if (i >= inputs) function_->check_counts(arguments.inputs.size(), {});
        if (values_[i].is_valid()) refuse_operand(i, "is given twice");
        values_[i] = arguments.inputs[i];
      }
      arguments.named_inputs = all_of(0, inputs);
      arguments.inputs = items_of(arguments.named_inputs);
    }
    if (has_any(inputs, values_.size())) {
      if (!arguments.out.is_none()) refuse_keywords("give out= or name the outputs, but not both");
      const nb::list outputs = all_of(inputs, values_.size());
      arguments.set_out(outputs.size() == 1 ? nb::object(outputs[0]) : nb::object(outputs));
    }
  }

 private:
  [[noreturn]] void refuse_keywords(const std::string& problem) const {
    throw nb::type_error(fmt::format("{}: {}", function_->label, problem).c_str());
  }

  [[noreturn]] void refuse_operand(std::size_t operand, const char* problem) const {
    refuse_keywords(fmt::format("the operand {} {}", function_->names[operand], problem));
  }

  bool has_any(std::size_t begin, std::size_t end) const {
    return std::any_of(values_.begin() + begin, values_.begin() + end,
                       [](nb::handle value) { return value.is_valid(); });
  }

  nb::list all_of(std::size_t begin, std::size_t end) const {
    nb::list list;
    for (std::size_t i = begin; i < end; ++i) {
      if (!values_[i].is_valid()) refuse_operand(i, "is missing");
      list.append(values_[i]);
    }
    return list;
  }

  const Function* function_;
  std::vector<nb::handle> values_;  // Empty until one is named.
};

}  // namespace

Arguments Arguments::parse(const Function& function, nb::handle positional, nb::handle keywords) {
  Arguments arguments{items_of(positional)};
  if (!keywords.is_valid()) return arguments;

  NamedOperands named(function);
  PyObject* name = nullptr;
  PyObject* value = nullptr;
  for (Py_ssize_t at = 0; PyDict_Next(keywords.ptr(), &at, &name, &value) != 0;) {
    if (is_text(name, "out")) {
      arguments.set_out(value);
    } else if (is_text(name, "out_dtype")) {
      arguments.out_dtype = value;
    } else if (is_text(name, "axis")) {
      arguments.axis = value;
    } else if (is_text(name, "keepdims")) {
      arguments.keepdims = value;
    } else if (is_text(name, "order")) {
      arguments.order = value;
    } else {
      named.add(name, value);
    }
  }
  named.merge_into(arguments);
  return arguments;
}

void Arguments::set_out(nb::handle given) {
  out = is_sequence(given) ? nb::tuple(given) : nb::borrow(given);
  only_output = out.ptr();
}

}  // namespace kgen::python
