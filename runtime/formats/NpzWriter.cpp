#include "runtime/formats/Codecs.h"
#include "runtime/formats/Npy.h"
#include "runtime/formats/SharedFile.h"
#include "runtime/formats/Zip.h"

namespace mote::io {

/// Only the first rank writes. It is sent each entry's other slices one by one, as it needs them.
static void writeThroughFirst(SharedFile &file, std::vector<ZipEntry> &entries) {
  runtime::Ranks &ranks = file.ranks;
  for (ZipEntry &entry : entries)
    entry.laterBytes = ranks.sum(ranks.isFirst() ? 0 : std::ssize(entry.data));
  const int64_t others = ranks.size() - 1;
  int64_t turn = 0;
  runtime::Mail mail;
  const auto relay = [&] {
    const int sender = int(1 + turn % others);
    const ZipEntry &entry = entries[turn++ / others];
    mail.clear();
    if (ranks.rank() == sender)
      mail[0].putAll(entry.data);
    mail = ranks.swap(std::move(mail), std::span(&sender, ranks.isFirst() ? 1 : 0));
    return ranks.isFirst() ? mail[sender].takeAll<std::byte>() : std::span<const std::byte>();
  };
  // The ranks stay in step even if the file cannot be written.
  std::exception_ptr failure;
  try {
    if (ranks.isFirst())
      writeZip(file.section(0, 0), entries, relay);
  } catch (const std::runtime_error &) {
    failure = std::current_exception();
  }
  while (turn < others * std::ssize(entries))
    relay();
  if (failure)
    std::rethrow_exception(failure);
}

void writeNpz(SharedFile &file, const abi::OwnerView &owner, const runtime::Snapshot &snapshot) {
  const bool isWholeGrid = owner.grid && owner.grid->levelSides.empty() && snapshot.indices.empty();
  std::vector<ZipEntry> entries;
  std::vector<std::vector<std::byte>> narrowedBools;
  const auto add = [&](const abi::Field &field, NumberType type, std::span<const std::byte> bytes) {
    std::vector<int64_t> shape = isWholeGrid ? owner.grid->shape : std::vector{snapshot.wholeCount()};
    shape.insert(shape.end(), field.shape.begin(), field.shape.end());
    entries.push_back({field.name + ".npy", makeNpyHeader(type, shape), bytes});
  };

  const abi::Field key = ColumnMap(owner).targets[ColumnMap::kKey];
  std::vector<int32_t> narrowedIndices;
  if (key.type == abi::Scalar::I32)
    narrowedIndices.assign(snapshot.indices.begin(), snapshot.indices.end());
  if (!isWholeGrid)
    add(key, storageOf(key.type),
        key.type == abi::Scalar::I32 ? std::as_bytes(std::span(narrowedIndices))
                                     : std::as_bytes(std::span(snapshot.indices)));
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
  writeThroughFirst(file, entries);
}

} // namespace mote::io
