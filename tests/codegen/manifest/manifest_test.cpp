#include "codegen/manifest/manifest.hpp"

#include <gmock/gmock.h>

#include <sstream>

#include "kgen/error.hpp"
#include "tests/support/throws.hpp"

namespace kgen::codegen {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::StartsWith;

const std::string kCopyLine = R"({"op": "copy", "out": ["f16[4,8]"], "in": ["f32[4,8]:[1,4]"]})";
const std::string kScaleLine =
    R"j({"name": "é😀 ]\"", "expr": "y = a * x", "out": ["y=f32[8]"], "in": ["a=f32(2)", "x=f32[8]"]})j";

/// Each entry written again, or its error.
std::vector<std::string> read_all(const std::string& text) {
  std::istringstream stream(text);
  ManifestReader reader(stream, "m");
  std::vector<std::string> results;
  for (;;) {
    try {
      const std::optional<ManifestEntry> entry = reader.next();
      if (!entry) return results;
      results.push_back(format_manifest_line(*entry));
    } catch (const InvalidArgument& error) {
      results.emplace_back(error.what());
    }
  }
}

std::string utf16_bytes(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    bytes += static_cast<char>(big_endian ? unit >> 8 : unit);
    bytes += static_cast<char>(big_endian ? unit : unit >> 8);
  }
  return bytes;
}

TEST(Manifest, WritesWhatItReads) {
  for (
      const char* line :
      {R"j({"name": "n", "group": "g", "expr": "y = f(x)", "out": ["y=f32[8]"], "in": ["x=i8[8]"], )j"
       R"("preamble": "// é\n", "exact": true, "fast_math": true, "multi": true, "count": 7})",
       R"({"source": "__global__ void k() {}", "fast_math": true})"}) {
    EXPECT_EQ(format_manifest_line(parse_manifest_line(line)), line);
  }
}

TEST(Manifest, TellsApartLinesThatShareAnExpression) {
  const std::vector<std::string> lines{
      R"({"expr": "y = a", "out": ["y=f32[8]"], "in": ["a=f32[8]", "b=f32[8]"]})",
      R"({"expr": "y = a", "out": ["y=f32[8]"], "in": ["b=f32[8]", "a=f32[8]"]})",
      R"({"expr": "y = a", "out": ["b=f32[8]", "y=f32[8]"], "in": ["a=f32[8]"]})",
      R"({"expr": "y = a", "out": ["y=f32[8]"], "in": ["a=f32[8]", "b=f32[8]"], "exact": true})",
      R"({"expr": "y = ", "out": ["y=f32[8]"], "in": ["a=f32[8]", "b=f32[8]"], "preamble": "a"})"};
  std::string text;
  for (const std::string& line : lines) text += line + "\n";
  std::istringstream stream(text);
  ManifestReader reader(stream, "m");
  for (const std::string& line : lines) {
    EXPECT_TRUE(Operation::of(reader.next()->call()->operation) ==
                Operation::of(parse_manifest_line(line).call()->operation))
        << line;
  }
}

TEST(Manifest, TakesFilesAsPeopleSaveThem) {
  const std::string bom = "\xef\xbb\xbf";
  for (const std::string& text : {
           kCopyLine + "\n" + kScaleLine,
           bom + kCopyLine + "\r\n" + bom + kScaleLine + "\r\n",
           kCopyLine + "\r" + kScaleLine + "\r",
           "# calls\n\n \t" + kCopyLine + "  \n  # more\n" + kScaleLine + "\n\n",
           "[" + kCopyLine + "," + kScaleLine + "]",
           "# calls\r\n[\r\n  {\r\n" + kCopyLine.substr(1) + ",\r\n  " + kScaleLine + "\r\n]\r\n",
       }) {
    EXPECT_THAT(read_all(text), ElementsAre(kCopyLine, kScaleLine)) << text;
  }
  EXPECT_THAT(read_all(""), ElementsAre());
  EXPECT_THAT(read_all("[ ]"), ElementsAre());
}

TEST(Manifest, TakesUtf16AcrossBlockBoundaries) {
  const std::u16string line =
      uR"j({"name": "é😀 ]\"", "expr": "y = a * x", "out": ["y=f32[8]"], "in": ["a=f32(2)", "x=f32[8]"]})j";
  for (const bool big_endian : {false, true}) {
    EXPECT_THAT(read_all(utf16_bytes(line, big_endian)), ElementsAre(kScaleLine));
    for (std::size_t spaces = 32750; spaces < 32760; ++spaces) {
      const std::u16string text = u"\ufeff" + std::u16string(spaces, u' ') + line + u"\r\n";
      EXPECT_THAT(read_all(utf16_bytes(text, big_endian)), ElementsAre(kScaleLine));
    }
  }
}

TEST(Manifest, ALoneSurrogateSpoilsOnlyItsLine) {
  const std::u16string good(kCopyLine.begin(), kCopyLine.end());
  for (const char16_t lone : {u'\xd800', u'\xdc00'}) {
    const std::u16string text = u"{\"name\": \"" + std::u16string(1, lone) + u"\"}\n" + good;
    EXPECT_THAT(read_all(utf16_bytes(text, false)),
                ElementsAre(StartsWith("m:1: not JSON"), kCopyLine));
  }
}

TEST(Manifest, WritesAnyNameAsJson) {
  EXPECT_EQ(format_manifest_line({.work = UserSource{"a,\n\"b\""}, .name = "\xff\x1b"}),
            R"({"name": "�\u001b", "source": "a,\n\"b\""})");
}

TEST(Manifest, TakesALoneOperandAsAList) {
  EXPECT_THAT(read_all(R"({"op": null, "op": "copy", "out": "f16[4,8]", "in": "f32[4,8]:[1,4]"})"),
              ElementsAre(kCopyLine));
}

TEST(Manifest, TakesTheGapsOfADataFrame) {
  const ManifestEntry entry = parse_manifest_line(
      R"({"op": "copy", "expr": null, "out": ["u8[]"], "in": ["u8[]"], "count": 3.0})");
  EXPECT_EQ(entry.count, 3U);
}

TEST(Manifest, NamesTheCauseOfAnError) {
  const auto refused = [](const std::string& line, const char* cause) {
    EXPECT_THAT([&] { parse_manifest_line(line); }, test::throws_with<InvalidArgument>(cause));
  };
  refused(R"({"exrp": "y = 1"})", R"(did you mean "expr"?)");
  refused(R"({"inputs": []})", R"(did you mean "in"?)");
  refused(R"({"fastmath": true})", R"(did you mean "fast_math"?)");
  refused(R"({"op": "copy", "op": "add"})", "twice");
  refused(R"({"op": "copy", "expr": "y = 1"})", "exactly one");
  refused(R"({"op": "copy", "in": ["f32[8]"]})", "at least one output");
  refused(R"({"op": "copy", "out": [8]})", R"("out" must be a list of operands)");
  refused(R"({"op": {"a": 1}, "out": []})", R"("op" must be a string)");
  refused(R"({"exact": "yes"})", "true or false");
  refused(R"({"count": -1})", "whole number");
  refused(R"({"source": "", "exact": true})", R"(does not go with "source")");
  refused(R"({"op": "copy")", "not JSON at byte 14");
  refused(R"({"in": [{}, "f32[8]"]})", R"("in" must be a list of operands)");
  refused(R"({"in": ["f32[8]", null]})", R"("in" must be a list of operands)");
  refused(R"({"count": 1e999})", "not JSON");
  refused(R"([{"op": "copy"}])", "a JSON object");
  refused(R"({"count": NaN})", R"(at "NaN}")");
  refused(R"({"count": "12"})", R"(not "12")");
  refused("17", "a JSON object");
  refused(kCopyLine + std::string(1, '\0') + "x", "NUL");
  refused(R"({"in": )" + std::string(100000, '['), "limit of 16");
}

TEST(Manifest, GoesOnAfterABadLine) {
  const std::string too_long = R"({"name": ")" + std::string(kMaxManifestLineBytes, 'x') + "\"}";
  EXPECT_THAT(
      read_all("\r\n{\"op\": \"co\r\n" + kCopyLine + "\n" + too_long + "\n[]\n" + kCopyLine),
      ElementsAre(StartsWith("m:2: not JSON"), kCopyLine,
                  AllOf(StartsWith("m:4: "), HasSubstr("4 MiB")),
                  StartsWith("m:5: expected a JSON object"), kCopyLine));
  EXPECT_THAT(read_all("[\n1,\n" + too_long + ",\n" + kCopyLine),
              ElementsAre(StartsWith("m:2: "), AllOf(StartsWith("m:3: "), HasSubstr("4 MiB")),
                          kCopyLine, HasSubstr("not closed")));
}

TEST(Manifest, NamesAFileThatCannotBeRead) {
  EXPECT_THAT([] { ManifestReader("no-such.jsonl"); },
              test::throws_with<InvalidArgument>("no-such.jsonl: No such file"));
  EXPECT_THAT([] { ManifestReader("."); }, test::throws_with<InvalidArgument>("directory"));
}

}  // namespace
}  // namespace kgen::codegen
