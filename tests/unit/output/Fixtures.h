// Small states and a scratch folder for the tests of runtime/output.
#pragma once

#include "runtime/output/OutputFolder.h"
#include "runtime/output/Recorder.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>

namespace mote::io {

inline abi::Field floatField(std::string name, std::vector<int64_t> shape = {}) {
  return {.name = std::move(name), .type = abi::Scalar::F32, .shape = std::move(shape)};
}

inline runtime::FieldData withValues(const abi::Field &field, const std::vector<float> &values) {
  const auto bytes = std::as_bytes(std::span(values));
  return {field, {bytes.begin(), bytes.end()}};
}

/// A set with the fields `x` and `v`.
inline abi::Set movingSet(std::string name, int64_t axes) {
  return {.name = std::move(name),
          .record = {.fields = {floatField("x", {axes}), floatField("v", {axes})},
                     .columns = {{abi::Scalar::I32}}}};
}

/// Without velocities, the particles are at rest.
inline runtime::Snapshot particles(const abi::Set &set, const std::vector<float> &x,
                                   std::vector<float> v = {}) {
  v.resize(x.size());
  runtime::Snapshot snapshot{
      .count = std::ssize(x) / entryCount(set.record.fields[0]),
      .fields = {withValues(set.record.fields[0], x), withValues(set.record.fields[1], v)}};
  snapshot.indices.resize(snapshot.count);
  std::iota(snapshot.indices.begin(), snapshot.indices.end(), 0);
  return snapshot;
}

class InFolder : public testing::Test {
protected:
  void SetUp() override {
    std::string name = testing::TempDir() + "mote-XXXXXX";
    ASSERT_NE(mkdtemp(name.data()), nullptr);
    folder = name;
  }
  void TearDown() override { std::filesystem::remove_all(folder); }

  void record(const abi::Description &description, const std::vector<Frame> &frames,
              const RecorderOptions &options = {}) const {
    Recorder recorder(description, options);
    recorder.open(OutputFolder::claim(folder, true).path(), {});
    for (int64_t number = 0; Frame frame : frames) {
      frame.number = number++;
      recorder.add(std::move(frame));
    }
    recorder.finish();
  }

  std::filesystem::path folder;
};

} // namespace mote::io
