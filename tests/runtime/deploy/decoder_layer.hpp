// The calls of decoder_layer.jsonl as a program makes them, with no manifest in sight.
#pragma once

#include "kgen/kgen.hpp"

namespace kgen::test {

inline constexpr const char* kDecoderManifest = "tests/runtime/deploy/decoder_layer.jsonl";
inline constexpr std::int64_t kMostTokens = 8192;
inline constexpr std::size_t kDecoderBufferBytes = kMostTokens * 1536 * 2;

class DecoderLayer {
 public:
  explicit DecoderLayer(const Context& context)
      : context_(context),
        in_(context.allocate(kDecoderBufferBytes)),
        out_(context.allocate(kDecoderBufferBytes)) {}

  void run(std::int64_t t) const {
    const auto in = [&](Dims shape, Dims strides, int offset = 0) {
      return view(in_, shape, strides, offset);
    };
    const auto out = [&](Dims shape, Dims strides, int offset = 0) {
      return view(out_, shape, strides, offset);
    };
    const View hidden = out({t, 512}, {512, 1});
    const View angles = in_.view(Dtype::F32, {t, 32});
    context_.run(norm_, {in({t, 512}, {512, 1}), in({512}, {1})}, {hidden});
    context_.run(rope_,
                 {in({8, t, 32}, {64, 1536, 1}), in({8, t, 32}, {64, 1536, 1}, 32), angles, angles},
                 {out({8, t, 32}, {t * 64, 64, 1}), out({8, t, 32}, {t * 64, 64, 1}, 32)});
    context_.copy(out({8, 64, t}, {64 * t, t, 1}), in({8, 64, t}, {64, 1, 1536}, 512));
    context_.run(softmax_, {in({8, t}, {t, 1}), 0.125F, in({t}, {1})}, {out({8, t}, {t, 1})});
    context_.reshape_copy(hidden, in({t, 8, 64}, {64, t * 64, 1}));
    context_.run(gate_, {in({t, 768}, {1536, 1}), in({t, 768}, {1536, 1}, 768)},
                 {out({t, 768}, {768, 1})});
    context_.run(add_, {hidden, in({t, 512}, {512, 1})}, {hidden});
  }

 private:
  View view(const Buffer& buffer, Dims shape, Dims strides, int offset) const {
    return {static_cast<std::uint16_t*>(buffer.data()) + offset, Dtype::BF16, shape, strides,
            context_.device()};
  }

  Context context_;
  Buffer in_;
  Buffer out_;
  Elementwise norm_ =
      Elementwise("y = x * rsqrt(mean(x * x) + 1e-6f) * w", {"x", "w"}, {"y"}).over({-1});
  Elementwise rope_{"p = a * c - b * s; q = b * c + a * s", {"a", "b", "c", "s"}, {"p", "q"}};
  Elementwise softmax_ =
      Elementwise("const float v = s * a + m; const float e = exp(v - amax(v)); y = e / sum(e)",
                  {"s", "a", "m"}, {"y"})
          .over({-1});
  Elementwise gate_{"y = silu(g) * u", {"g", "u"}, {"y"}};
  Elementwise add_ = Elementwise::builtin("add");
};

}  // namespace kgen::test
