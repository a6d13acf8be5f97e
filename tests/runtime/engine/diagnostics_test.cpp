#include "tests/runtime/engine/engine_fixture.hpp"

namespace kgen::runtime {
namespace {

std::string message_for(const std::string& log,
                        const std::string& expression = "t = 1;\n\ty = f(t)") {
  const codegen::Program program{
      "kernel", "generated\n#line 1 \"expression\"\n" + expression + "\n#line 9 \"kgen\"\n}", ""};
  try {
    throw_compile_error(program, log);
  } catch (const CompileError& error) {
    return error.what();
  }
}

TEST(CompileErrors, QuoteTheLineWithACaret) {
  const std::string expected =
      "the expression does not compile:\nexpression:2:6: error: no f\n     y = f(t)\n         ^";
  EXPECT_EQ(message_for("expression(2): error: no f\n  \ty = f(t)\n       ^\n\n1 error"), expected);
  EXPECT_EQ(message_for("expression: In function 'apply':\nexpression:2:6: error: no f\n"),
            expected);
}

TEST(CompileErrors, InATemplateAreBlamedOnTheLineThatUsedIt) {
  for (const char* log : {
           "kgen(5): error: nope\n     detected during instantiation of \"f\" at line 2 of "
           "expression",
           "kgen(5): error: nope\n     detected during instantiation of \"f\"\nexpression(2): here",
           "expression:2:6:   required from here\nkgen:5:1: error: nope",
           "kgen:5:1: error: nope\nexpression:2:6: note: in instantiation of 'f' requested here",
       }) {
    EXPECT_THAT(message_for(log), AllOf(HasSubstr("\nexpression:2"), HasSubstr("error: nope"),
                                        HasSubstr("y = f(t)"), Not(HasSubstr("kgen"))));
  }
}

TEST(CompileErrors, StayShort) {
  std::string log;
  for (int i = 1; i < 100; ++i) log += fmt::format("expression:1:{}: error: bad\n", 5000 * i);
  EXPECT_LT(message_for(log, std::string(500'000, 'x')).size(), 2000);
}

TEST(CompileErrors, CarryALogThatIsNotUnderstood) {
  EXPECT_THAT(message_for("ptxas fatal : Unresolved"), HasSubstr("ptxas fatal : Unresolved"));
}

}  // namespace
}  // namespace kgen::runtime
