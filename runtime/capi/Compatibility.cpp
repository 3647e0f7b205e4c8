#include "runtime/capi/Compatibility.h"

#include <fmt/format.h>

#include <string_view>
#include <vector>

#ifdef __x86_64__
#include <cpuid.h>
#endif

namespace mote::capi {
namespace {

struct Extension {
  const char *name;
  unsigned present;
};

#ifdef __x86_64__
struct Registers {
  unsigned a = 0, b = 0, c = 0, d = 0;
};

/// All zero if the processor has no such leaf.
Registers cpuid(unsigned leaf, unsigned subleaf = 0) {
  Registers r;
  __get_cpuid_count(leaf, subleaf, &r.a, &r.b, &r.c, &r.d);
  return r;
}

/// Whether the operating system saves these registers, given as bits of XCR0.
[[gnu::target("xsave")]] bool areSaved(uint64_t state) {
  return cpuid(1).c & bit_OSXSAVE && (__builtin_ia32_xgetbv(0) & state) == state;
}

/// What LLVM 22 may use unasked beyond plain x86-64, by its names. Other features, such as `rdseed` or `aes`,
/// take intrinsics that Mote never calls. `__builtin_cpu_supports` would know only those that libgcc does.
std::vector<Extension> listExtensions() {
  constexpr uint64_t kAvxState = 0x6, kAvx512State = 0xE6, kApxState = 0x80000;
  const Registers basic = cpuid(1), later = cpuid(7), latest = cpuid(7, 1), amd = cpuid(0x80000001);
  const unsigned avx10 = latest.d & bit_AVX10 ? cpuid(0x24).b & 0xFF : 0;
  return {{"sse3", basic.c & bit_SSE3},
          {"ssse3", basic.c & bit_SSSE3},
          {"sse4.1", basic.c & bit_SSE4_1},
          {"sse4.2", basic.c & bit_SSE4_2},
          {"popcnt", basic.c & bit_POPCNT},
          {"cx16", basic.c & bit_CMPXCHG16B},
          {"movbe", basic.c & bit_MOVBE},
          {"f16c", basic.c & bit_F16C},
          {"fma", basic.c & bit_FMA},
          {"avx", basic.c & bit_AVX && areSaved(kAvxState)},
          {"avx2", later.b & bit_AVX2},
          {"bmi", later.b & bit_BMI},
          {"bmi2", later.b & bit_BMI2},
          {"gfni", later.c & bit_GFNI},
          {"avx512f", later.b & bit_AVX512F && areSaved(kAvx512State)},
          {"avx512bw", later.b & bit_AVX512BW},
          {"avx512cd", later.b & bit_AVX512CD},
          {"avx512dq", later.b & bit_AVX512DQ},
          {"avx512vl", later.b & bit_AVX512VL},
          {"avx512ifma", later.b & bit_AVX512IFMA},
          {"avx512vbmi", later.c & bit_AVX512VBMI},
          {"avx512vbmi2", later.c & bit_AVX512VBMI2},
          {"avx512vnni", later.c & bit_AVX512VNNI},
          {"avx512bitalg", later.c & bit_AVX512BITALG},
          {"avx512vpopcntdq", later.c & bit_AVX512VPOPCNTDQ},
          {"avx512fp16", later.d & bit_AVX512FP16},
          {"avx512bf16", latest.a & bit_AVX512BF16},
          {"avxvnni", latest.a & bit_AVXVNNI},
          {"avxifma", latest.a & bit_AVXIFMA},
          {"avxvnniint8", latest.d & bit_AVXVNNIINT8},
          {"avxvnniint16", latest.d & bit_AVXVNNIINT16},
          {"avxneconvert", latest.d & bit_AVXNECONVERT},
          {"avx10.1", avx10 >= 1},
          {"avx10.2", avx10 >= 2},
          {"egpr", latest.d & bit_APXF && areSaved(kApxState)}, // Stands for all of APX.
          {"sahf", amd.c & bit_LAHF_LM},
          {"lzcnt", amd.c & bit_LZCNT},
          {"sse4a", amd.c & bit_SSE4a},
          {"fma4", amd.c & bit_FMA4},
          {"xop", amd.c & bit_XOP},
          {"tbm", amd.c & bit_TBM}};
}
#else
std::vector<Extension> listExtensions() { return {}; }
#endif

std::vector<std::string_view> findMissingExtensions(std::string_view features) {
  const std::string list = fmt::format(",{},", features);
  std::vector<std::string_view> missing;
  for (const auto [name, present] : listExtensions())
    if (!present && list.find(fmt::format(",+{},", name)) != std::string::npos)
      missing.emplace_back(name);
  return missing;
}

} // namespace

const char *runtimeAbi() { return MOTE_ABI; }

void checkCompatibility(const MoteCode &code, const char *signature) {
  if (std::string_view(code.abi) != runtimeAbi())
    throw Incompatible(fmt::format("lib{}.so was built for the runtime with ABI {}, but this one has ABI {}; "
                                   "build it again with the `mote` that came with this runtime",
                                   code.name, code.abi, runtimeAbi()));
  if (signature && std::string_view(signature) != code.signature)
    throw Incompatible(fmt::format(
        "lib{0}.so does not match the {0}.h that the host was compiled with; compile the host again",
        code.name));
  if (const std::vector<std::string_view> missing = findMissingExtensions(code.features); !missing.empty())
    throw Incompatible(
        fmt::format("lib{}.so was built for {}, but this processor lacks {}; build it again on this "
                    "machine, or with a `--cpu` that it can run, such as x86-64-v2",
                    code.name, code.cpu, fmt::join(missing, ", ")));
}

} // namespace mote::capi
