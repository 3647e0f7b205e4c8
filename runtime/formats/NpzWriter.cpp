#include "runtime/formats/Codecs.h"
#include "runtime/formats/Npy.h"
#include "runtime/formats/Zip.h"

namespace mote::io {

void writeNpz(File &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot) {
  const bool isWholeGrid = owner.grid && owner.grid->levelSides.empty() && snapshot.indices.empty();
  std::vector<ZipEntry> entries;
  std::vector<std::vector<std::byte>> narrowedBools;
  const auto add = [&](const abi::Field &field, NumberType type, std::span<const std::byte> bytes) {
    std::vector<int64_t> shape = isWholeGrid ? owner.grid->shape : std::vector{snapshot.count};
    shape.insert(shape.end(), field.shape.begin(), field.shape.end());
    entries.push_back({field.name + ".npy", makeNpyHeader(type, shape), bytes});
  };

  if (!isWholeGrid)
    add(ColumnMap(owner).targets[ColumnMap::kKey], storageOf(abi::Scalar::I32),
        std::as_bytes(std::span(snapshot.indices)));
  for (const auto &[field, bytes] : snapshot.fields) {
    if (field.type != abi::Scalar::Bool) {
      add(field, storageOf(field.type), bytes);
      continue;
    }
    std::vector<std::byte> &flags = narrowedBools.emplace_back(bytes.size() / abi::sizeOf(field.type));
    for (size_t flag = 0; flag < flags.size(); ++flag)
      flags[flag] = bytes[flag * abi::sizeOf(field.type)];
    add(field, {NumberType::Kind::Bool, 1}, flags);
  }
  writeZip(file, entries);
}

} // namespace mote::io
