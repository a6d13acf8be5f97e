#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kgen/operand.hpp"
#include "python/interpreter.hpp"

namespace kgen::python {

/// The questions that every call asks about PyTorch's tensors. They are a large part of its cost,
/// so each function is looked up once and called directly. What is rare, such as wording a refusal,
/// is in kgen/_pytorch.py. Everything here needs the GIL.
class PyTorch {
 public:
  /// For a scope, keeps modes and subclasses from answering, slowly, in place of the tensor.
  class WithoutOverrides {
   public:
    explicit WithoutOverrides(const PyTorch& torch);
    WithoutOverrides(const WithoutOverrides&) = delete;
    WithoutOverrides& operator=(const WithoutOverrides&) = delete;
    ~WithoutOverrides();

   private:
    nb::object guard_;
  };

  /// `helpers` is the module `kgen._pytorch`.
  explicit PyTorch(nb::handle helpers);

  /// Whether a mode, a tracer or forward-mode autograd is on.
  bool is_in_mode() const;

  /// Throws InvalidArgument if a graph is being traced that would lack the call.
  void refuse_tracing() const;

  /// Whether the view's memory exists, and holds the tensor's values as they are.
  bool is_plain(nb::handle tensor, const View& view) const;

  bool is_differentiated(nb::handle tensor, bool in_mode) const;
  void increment_version(nb::handle tensor) const;

  /// A new tensor, made without the dispatcher, which no mode sees. Null where that cannot be done.
  nb::object empty(const View& layout) const;

  /// `failure` is PyTorch's own message, if it would not export the tensor.
  std::string objection_to(nb::handle tensor, const std::string& failure) const;

 private:
  /// An at::Tensor, which is just this pointer.
  struct Native {
    void* implementation;
  };

  /// From PyTorch's stable C interface, where 0 is success.
  using CGetter = std::int32_t (*)(Native* tensor, std::int64_t* value);
  /// From its C++ one. The symbol spells the parameter's type.
  using Predicate = bool (*)(const Native& tensor);

  struct Storage {
    std::int64_t offset = 0;  ///< Of the tensor, in elements.
    std::int64_t bytes = 0;
  };

  Storage storage_of(nb::handle tensor, Native native) const;

  /// A tensor keeps its shape and offset when its storage is shrunk, and some never have any.
  bool lies_in_storage(nb::handle tensor, Native native, const View& view) const;

  /// PyTorch conjugates or negates a tensor by setting a flag, which DLPack does not carry.
  bool has_lazy_sign(nb::handle tensor, Native native, const View& view) const;

  nb::object helpers_;
  nb::object dispatch_modes_ = helpers_.attr("dispatch_modes");
  nb::object function_modes_ = helpers_.attr("function_modes");
  nb::object is_jit_tracing_ = helpers_.attr("is_jit_tracing");
  nb::object increment_versions_ = helpers_.attr("increment_versions");
  nb::object empty_on_cpu_ = helpers_.attr("empty_on_cpu");
  nb::object empty_on_gpu_ = helpers_.attr("empty_on_gpu");
  nb::object current_gpu_ = helpers_.attr("current_gpu");
  std::vector<nb::object> dtypes_;  // By Dtype. None for one that this release lacks.
  nb::object forward_ad_ = helpers_.attr("forward_ad");
  nb::object tensor_type_ = helpers_.attr("torch").attr("Tensor");
  nb::object is_neg_ = tensor_type_.attr("is_neg");
  nb::object is_conj_ = tensor_type_.attr("is_conj");
  nb::object requires_grad_ = tensor_type_.attr("requires_grad");
  nb::object implementation_ = tensor_type_.attr("_cdata");
  nb::handle current_level_ = interned("_current_level");
  CGetter get_storage_offset_ = nullptr;  // Null in older releases.
  CGetter get_storage_size_ = nullptr;
  Predicate native_is_neg_ = nullptr;  // The method releases the GIL, which costs more.
};

}  // namespace kgen::python
