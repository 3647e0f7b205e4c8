#include "compiler/transforms/instrumentation/LoopReport.h"

#include "compiler/transforms/Utilities.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/Support/JSON.h"

namespace json = llvm::json;

namespace mote::instrumentation {

static constexpr llvm::StringLiteral kMark = "\036loop report ";

std::string toFormat(const LoopReport &report) {
  json::Array trace;
  for (const abi::Place &place : report.trace)
    trace.push_back(json::Array{json::fixUTF8(place.file), place.line, place.column});
  json::Object totals;
  for (const auto &[global, meaning] : report.totals)
    totals[global] = meaning;
  const json::Value parts =
      json::Array{std::move(trace), json::Array(report.reads), json::Array(report.writes),
                  json::Array(report.changes), std::move(totals)};
  return kMark.str() + "{}" + escapeBraces(llvm::formatv("{0}", parts).str());
}

static std::set<std::string> namesIn(const json::Value &list) {
  std::set<std::string> names;
  for (const json::Value &name : *list.getAsArray())
    names.emplace(name.getAsString().value());
  return names;
}

std::optional<LoopReport> parseLoopReport(std::string_view line) {
  LoopReport report;
  llvm::StringRef text = line;
  if (!text.consume_front(kMark) || text.consumeInteger(10, report.count))
    return std::nullopt;
  const json::Value parsed = llvm::cantFail(json::parse(text));
  const json::Array &parts = *parsed.getAsArray();
  for (const json::Value &entry : *parts[0].getAsArray()) {
    const json::Array &place = *entry.getAsArray();
    report.trace.push_back({place[0].getAsString().value().str(), int(place[1].getAsInteger().value()),
                            int(place[2].getAsInteger().value())});
  }
  report.reads = namesIn(parts[1]);
  report.writes = namesIn(parts[2]);
  report.changes = namesIn(parts[3]);
  for (const auto &[global, meaning] : *parts[4].getAsObject())
    report.totals.emplace(global.str(), meaning.getAsString().value());
  return report;
}

} // namespace mote::instrumentation
