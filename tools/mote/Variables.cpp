#include "tools/mote/Variables.h"

#include "runtime/base/Scalars.h"
#include "tools/mote/Progress.h"

#include "llvm/ADT/StringRef.h"

namespace mote::tool {
namespace {

std::vector<uint64_t> bitsOf(const runtime::FieldData &data) {
  const int size = abi::sizeOf(data.field.type);
  std::vector<uint64_t> bits;
  for (size_t at = 0; at < data.bytes.size(); at += size)
    bits.push_back(runtime::loadBits(&data.bytes[at], size));
  return bits;
}

void setBits(runtime::FieldData &data, std::span<const uint64_t> bits) {
  const int size = abi::sizeOf(data.field.type);
  for (size_t entry = 0; entry < bits.size(); ++entry)
    runtime::storeBits(&data.bytes[entry * size], size, bits[entry]);
}

bool defines(std::span<const std::string> definitions, const std::string &name) {
  return std::ranges::any_of(definitions,
                             [&](llvm::StringRef text) { return text.split('=').first.trim() == name; });
}

} // namespace

Variables Variables::atStart(const abi::Description &description) {
  Variables variables;
  for (const abi::Field &field : description.globals.fields)
    for (int64_t entry = 0; !field.hidden && entry < abi::entryCount(field); ++entry)
      variables.firstBits[field.name].push_back(
          description.globals.columns[field.firstColumn + entry].initialBits);
  return variables;
}

void Variables::resume(const abi::Description &description, runtime::Snapshot &globals, int64_t frame,
                       std::span<const std::string> definitions) {
  const auto earlierBits = std::exchange(firstBits, atStart(description).firstBits);
  if (std::exchange(restartedAfterFrame, frame) != frame)
    restarted.clear();
  for (runtime::FieldData &data : globals.fields) {
    const std::string &name = data.field.name;
    const std::vector<uint64_t> saved = bitsOf(data), &first = firstBits[name];
    const auto earlier = earlierBits.find(name);
    const bool hasNewFirst = earlier != earlierBits.end() && earlier->second != first;
    if (defines(definitions, name) || (hasNewFirst && saved == earlier->second))
      restarted.insert(name);
    if (saved == first)
      continue;
    if (restarted.contains(name)) {
      setBits(data, first);
      tell("mote: note: `{}` goes on from its new value, and not from the checkpoint's\n", name);
    } else if (hasNewFirst) {
      tell("mote: note: `{0}` has moved on from its first value, and stays as it is; -D {0}=... would set "
           "it\n",
           name);
    }
  }
}

} // namespace mote::tool
