// The main job through the installed library, and an error of the right type from inside it.
#include <array>
#include <kgen/kgen.hpp>

int main() {
  const kgen::Engine engine;
  const kgen::Context context(engine,
                              kgen::gpus().empty() ? kgen::Device::host() : kgen::Device::cuda(0));
  std::array<float, 6> values{0, 1, 2, 3, 4, 5};
  const kgen::Buffer x = context.allocate(sizeof values);
  const kgen::Buffer y = context.allocate(sizeof values);
  x.upload(values.data(), sizeof values);

  const kgen::Elementwise scale("y = a * x", {"a", "x"}, {"y"});
  context.run(scale, {2.0F, x.view(kgen::Dtype::F32, {2, 3}, {1, 2})},
              {y.view(kgen::Dtype::F32, {2, 3})});
  y.download(values.data(), sizeof values);
  if (values != std::array<float, 6>{0, 4, 8, 2, 6, 10}) return 1;

  const kgen::View anywhere(nullptr, kgen::Dtype::F32, {6}, context.device());
  const std::string line = kgen::manifest_line(scale, {2.0F, anywhere}, {anywhere});
  const kgen::Bundle built = kgen::Bundle::build(engine, {line}, {"sm_90"});
  if (built.manifest() != line + "\n") return 1;
  built.save("from_cpp.kgb");
  const kgen::Engine server({.cache_dir = "off", .compile = kgen::CompilePolicy::Deny},
                            kgen::FallbackPolicy::Deny);
  server.add_bundle(kgen::Bundle::copy_of(built.bytes().data(), built.bytes().size()));
  server.compile_ahead({line}, "sm_90").get();
  const kgen::ExportedCall exported(engine, scale, {2.0F, anywhere}, {anywhere}, {"sm_90"});
  if (!exported.cubins().at(0).bytes.starts_with("\177ELF")) return 1;

  try {
    context.copy(y.view(kgen::Dtype::F32, {2}), x.view(kgen::Dtype::F32, {3}));
  } catch (const kgen::InvalidArgument&) {
    return 0;
  }
  return 1;
}
