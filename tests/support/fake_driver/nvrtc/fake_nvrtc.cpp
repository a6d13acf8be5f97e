// A stand-in for the NVRTC library that counts its programs. One whose source ends with the name of
// a function, such as `nvrtcGetPTX`, runs out of memory there; one ending in `#error` is refused,
// and so is a general kernel that mentions `not_general`.
#include <atomic>
#include <string>
#include <string_view>

#pragma GCC visibility push(default)
#include <nvrtc.h>

extern "C" int programs_created();
extern "C" int programs_destroyed();
#pragma GCC visibility pop

namespace {

constexpr std::string_view kEveryText = "text";

std::atomic<int> created{0};
std::atomic<int> destroyed{0};

std::string* source_of(nvrtcProgram program) {
  return reinterpret_cast<std::string*>(program);
}

nvrtcResult outcome(nvrtcProgram program, const char* function) {
  return source_of(program)->ends_with(function) ? NVRTC_ERROR_OUT_OF_MEMORY : NVRTC_SUCCESS;
}

nvrtcResult measure(nvrtcProgram program, std::size_t* size, const char* function) {
  *size = kEveryText.size() + 1;
  return outcome(program, function);
}

nvrtcResult fetch(nvrtcProgram program, char* text, const char* function) {
  text[kEveryText.copy(text, kEveryText.size())] = '\0';
  return outcome(program, function);
}

}  // namespace

int programs_created() {
  return created;
}

int programs_destroyed() {
  return destroyed;
}

const char* nvrtcGetErrorString(nvrtcResult /*result*/) {
  return "an error";
}

nvrtcResult nvrtcVersion(int* major, int* minor) {
  *major = 12;
  *minor = 8;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetNumSupportedArchs(int* count) {
  *count = 1;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcGetSupportedArchs(int* numbers) {
  *numbers = 90;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCreateProgram(nvrtcProgram* program, const char* source, const char* /*name*/,
                               int /*count*/, const char* const* /*headers*/,
                               const char* const* /*names*/) {
  *program = reinterpret_cast<nvrtcProgram>(new std::string(source));
  ++created;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcDestroyProgram(nvrtcProgram* program) {
  delete source_of(*program);
  ++destroyed;
  return NVRTC_SUCCESS;
}

nvrtcResult nvrtcCompileProgram(nvrtcProgram program, int /*count*/,
                                const char* const* /*options*/) {
  const std::string& source = *source_of(program);
  const auto has = [&](const char* text) { return source.find(text) != std::string::npos; };
  if (source.ends_with("#error") || (has("not_general") && has("General<")))
    return NVRTC_ERROR_COMPILATION;
  return outcome(program, __func__);
}

nvrtcResult nvrtcGetProgramLogSize(nvrtcProgram program, std::size_t* size) {
  return measure(program, size, __func__);
}

nvrtcResult nvrtcGetProgramLog(nvrtcProgram program, char* text) {
  return fetch(program, text, __func__);
}

nvrtcResult nvrtcGetPTXSize(nvrtcProgram program, std::size_t* size) {
  return measure(program, size, __func__);
}

nvrtcResult nvrtcGetPTX(nvrtcProgram program, char* text) {
  return fetch(program, text, __func__);
}

nvrtcResult nvrtcGetCUBINSize(nvrtcProgram program, std::size_t* size) {
  return measure(program, size, __func__);
}

nvrtcResult nvrtcGetCUBIN(nvrtcProgram program, char* text) {
  return fetch(program, text, __func__);
}
