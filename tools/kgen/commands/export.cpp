#include "kgen/exported_call.hpp"
#include "support/fail.hpp"
#include "support/json.hpp"
#include "tools/kgen/commands/commands.hpp"

namespace kgen::cli {

int export_command(const ExportArguments& arguments) {
  if (arguments.folder == "-") fail("-o needs a folder; an export cannot be written to stdout");
  const NamedCall named = arguments.call.parse();
  const codegen::OwnedOperands bound = named.bind_placeholders();
  const InspectionTarget target = choose_target(arguments.arch);
  ExportOptions options{.arch = target.arch,
                        .multiprocessors = arguments.multiprocessors != 0
                                               ? arguments.multiprocessors
                                               : target.multiprocessors,
                        .general = arguments.general};
  for (std::size_t i = 0; i < named.size(); ++i) options.names.push_back(named.operand(i).name);
  const ExportedCall exported(Engine(), named.call.operation, bound.inputs, bound.outputs, options);
  exported.save(arguments.folder);

  if (arguments.json) {
    print_text("{}\n", one_line({{"folder", arguments.folder},
                                 {"cubins", exported.cubins().size()},
                                 {"launches", exported.launches().size()},
                                 {"scratch_bytes", exported.scratch_bytes()}}));
  } else {
    print_text("folder    {}\n", arguments.folder);
    for (const ExportedLaunch& launch : exported.launches()) {
      print_text("launch    {} in {}\n", launch.symbol, exported.cubins()[launch.cubin].name);
    }
    print_text("scratch   {} bytes\n", exported.scratch_bytes());
  }
  return kDone;
}

}  // namespace kgen::cli
