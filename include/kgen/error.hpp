#pragma once

#include <stdexcept>

#include "kgen/export.h"

namespace kgen {

/// The base of all that kgen throws. A message names the operation, the offending value and, where
/// there is one, the cure.
class KGEN_API Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The call, a setting or a file is wrong. Nothing was written.
class KGEN_API InvalidArgument : public Error {
 public:
  using Error::Error;
};

/// The caller's expression, preamble or source does not compile. The message points into it.
class KGEN_API CompileError : public Error {
 public:
  using Error::Error;
};

/// The call needs something that is missing or forbidden here: a GPU, a driver, a compiler.
class KGEN_API Unavailable : public Error {
 public:
  using Error::Error;
};

/// The driver reported a failure.
class KGEN_API DeviceError : public Error {
 public:
  using Error::Error;
};

/// An allocation failed. The context stays usable.
class KGEN_API OutOfMemory : public DeviceError {
 public:
  using DeviceError::DeviceError;
};

/// A `kgen_check` was false in work queued earlier. The context stays usable.
class KGEN_API CheckFailed : public Error {
 public:
  using Error::Error;
};

}  // namespace kgen
