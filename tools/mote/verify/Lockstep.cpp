#include "tools/mote/verify/Lockstep.h"

#include "compiler/transforms/instrumentation/Names.h"
#include "tools/mote/Excerpts.h"
#include "tools/mote/verify/TextComparison.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/Support/xxhash.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mote::tool {
namespace {

using runtime::FieldData;
using runtime::Program;
using runtime::RunError;
using runtime::Snapshot;

/// Each pair has opposite noise. One pair misses about 1% of the branches that rounding flips, since its
/// errors may cancel, so four miss one in a hundred million.
constexpr int kPerturbedPairs = 4;

/// Unwinds the optimized build's kernel.
class Found : public std::exception {
public:
  explicit Found(Finding finding) : finding(std::move(finding)) {}
  Finding finding;
};

Options watched(Options options, Watch watch) {
  options.compile.watch = watch;
  return options;
}

std::string compilePlain(const CompileOptions &given, Watch watch, const Session &optimized) {
  CompileOptions options{.path = given.path,
                         .text = given.text,
                         .definitions = given.definitions,
                         .realBits = given.realBits,
                         .strictMath = given.strictMath,
                         .checkFinite = given.checkFinite,
                         .watch = watch,
                         .useCache = given.useCache};
  llvm::append_range(options.disabled, llvm::make_second_range(kOptimizationNames));
  std::vector<std::string> kernels;
  for (const abi::Kernel &kernel : optimized.program().description().kernels)
    kernels.push_back(kernel.name);
  return Compilation(options).compile(kernels).object;
}

/// Gives a build, whose state is `own`, that of `source`, but for the fields that it must `keep`.
void overwrite(Program &program, const abi::OwnerView &part, const Snapshot &own, const Snapshot &source,
               int64_t nextId, const std::set<std::string> &keep) {
  const bool sameElements = own.indices == source.indices && program.nextId(part.id) == nextId;
  Snapshot values{source.count, source.indices, {}};
  for (const FieldData &data : own.fields) {
    const FieldData *wanted = findField(source, data.field.name);
    if (wanted && (!sameElements || (wanted->bytes != data.bytes && !keep.contains(data.field.name))))
      values.fields.push_back(*wanted);
    else if (sameElements && data.field.name.ends_with(instrumentation::kTermsSuffix))
      values.fields.push_back({data.field, std::vector<std::byte>(data.bytes.size())});
  }
  if (sameElements && values.fields.empty())
    return;
  sameElements ? program.write(part.id, values) : program.replace(part.id, values, nextId);
}

template <class T>
FieldData globalOf(const char *name, abi::Scalar type, T value) {
  const auto bytes = std::as_bytes(std::span(&value, 1));
  return {{.name = name, .type = type}, {bytes.begin(), bytes.end()}};
}

void setNoise(Program &program, int64_t stretch, size_t build) {
  const std::array counters{stretch, int64_t(build / 2)};
  const auto seed =
      int32_t(llvm::xxh3_64bits({reinterpret_cast<const uint8_t *>(&counters), sizeof counters}));
  program.write(
      {}, {.count = 1,
           .fields = {globalOf(instrumentation::kNoiseSeed, abi::Scalar::I32, seed),
                      globalOf(instrumentation::kNoiseSign, abi::Scalar::F32, build % 2 ? -1.F : 1.F)}});
}

/// Any failure but a RunError is no result of the program's, and is thrown again.
std::optional<RunError> errorOf(const Reference &build) {
  try {
    if (build.failure())
      std::rethrow_exception(build.failure());
    return std::nullopt;
  } catch (const RunError &error) {
    return error;
  }
}

std::string spellOutcome(const std::optional<RunError> &error) {
  if (!error)
    return "no error";
  return error->trace.empty() ? error->what()
                              : fmt::format("{}: {}", spell(error->trace.front()), error->what());
}

Finding differentErrors(const std::optional<RunError> &optimized, const std::optional<RunError> &plain) {
  return {{"the error", spellOutcome(optimized), spellOutcome(plain)},
          Finding::Place::AtCheck,
          (optimized ? optimized : plain).value().trace};
}

} // namespace

Lockstep::Lockstep(const Options &options, Watch watch, std::function<void(std::string_view)> print)
    : print(std::move(print)),
      session(watched(options, watch), {.print = [this](std::string_view line) { receive(line); }}),
      parts(session.program().description().owners()),
      plainCode(compilePlain(options.compile, Watch::WithoutSaves, session)),
      perturbedCode(compilePlain(options.compile, Watch::Perturbed, session)),
      plain(plainCode, options.seed) {
  for (int build = 0; build < 2 * kPerturbedPairs; ++build)
    perturbed.emplace_back(perturbedCode, options.seed);
}

std::optional<Finding> Lockstep::call(const std::string &kernel) {
  if (!session.has(kernel))
    return std::nullopt;
  plain.prepare(kernel);
  for (Reference &build : perturbed)
    build.prepare(kernel);
  try {
    session.call(kernel);
    compare(nullptr);
    return std::nullopt;
  } catch (const Found &found) {
    return found.finding;
  } catch (const RunError &error) {
    if (std::optional<Finding> finding = compareErrors(error))
      return finding;
    throw;
  }
}

void Lockstep::receive(std::string_view line) {
  if (const std::optional<LoopReport> loop = instrumentation::parseLoopReport(line))
    return compare(&*loop);
  lines.emplace_back(line);
  print(line);
}

std::optional<Finding> Lockstep::compareErrors(const RunError &error) {
  plain.resume(Reference::kKernelEnd);
  plain.wait();
  const std::optional<RunError> expected = errorOf(plain);
  if (expected && sayTheSame(spellOutcome(expected), spellOutcome(error)))
    return std::nullopt;
  return differentErrors(error, expected);
}

void Lockstep::catchUp(const LoopReport *loop) {
  const int64_t goal = loop ? loop->count : Reference::kKernelEnd;
  // The plain build goes first, since the others have no checks to end a run that has gone wrong.
  plain.resume(goal);
  plain.wait();
  if (const std::optional<RunError> error = errorOf(plain))
    throw Found(differentErrors(std::nullopt, error));
  if (loop && plain.hasEnded())
    throw Found({{"whether this loop runs", "it runs", "the kernel has returned"},
                 Finding::Place::BeforeLoop,
                 loop->trace});

  for (const auto &[number, build] : llvm::enumerate(perturbed)) {
    setNoise(build.program(), loopCount, number);
    build.resume(goal);
  }
  for (Reference &build : perturbed)
    build.wait();
  for (const Reference &build : perturbed)
    if (const std::optional<RunError> error = errorOf(build))
      throw std::runtime_error(
          "cannot tell rounding from a fault, because a rounding error makes the program stop: " +
          spellOutcome(error));
}

StateVersions Lockstep::read(const abi::OwnerView &part, const LoopReport *loop) {
  StateVersions versions{session.program().read(part.id), plain.program().read(part.id)};
  for (Reference &build : perturbed)
    versions.perturbed.push_back(build.program().read(part.id));
  if (loop)
    versions.fresh = loop->writes;
  const std::vector<LoopReport> &loops = plain.stretch().loops;
  std::erase_if(versions.optimized.fields, [&](const FieldData &data) {
    const std::string &name = data.field.name;
    return name.starts_with(instrumentation::kTotalPrefix) &&
           !(loop && !loops.empty() && loop->totals.contains(name) && loops.back().totals.contains(name));
  });
  return versions;
}

void Lockstep::checkSameCells(const abi::OwnerView &grid, const LoopReport *loop) {
  const auto cellsIn = [&](const Program &program) {
    const abi::OwnerView now = program.view(grid.id);
    return fmt::format("[{}] from [{}]", fmt::join(now.grid->shape, ", "), fmt::join(now.grid->origin, ", "));
  };
  const std::string expected = cellsIn(plain.program());
  if (const std::string given = cellsIn(session.program()); given != expected)
    throw Found(locate({fmt::format("the shape of `{}`", grid.name), given, expected}, loop));
  for (Reference &build : perturbed)
    if (cellsIn(build.program()) != expected)
      throw std::runtime_error(
          fmt::format("cannot tell rounding from a fault, because a rounding error changes the shape of `{}`",
                      grid.name));
}

void Lockstep::compare(const LoopReport *loop) {
  catchUp(loop);
  const Stretch &stretch = plain.stretch();
  std::vector<std::pair<const abi::OwnerView *, StateVersions>> changed;
  std::vector<Difference> differences;
  for (abi::OwnerView &part : parts) {
    // Serial code is exact in every build, so what only it has written can wait.
    const auto changes = [&](const LoopReport &report) { return report.changes.contains(part.name); };
    if (loop && !part.name.empty() && !changes(*loop) && llvm::none_of(stretch.loops, changes))
      continue;
    if (const abi::OwnerView now = session.program().view(part.id); now.gridAtTheTime) {
      checkSameCells(now, loop);
      part = now;
    }
    llvm::append_range(differences,
                       compareState(part, changed.emplace_back(&part, read(part, loop)).second, tally));
  }
  judge(differences, loop);

  std::vector<const Lines *> perturbedLines;
  for (const Reference &build : perturbed)
    perturbedLines.push_back(&build.stretch().lines);
  if (const std::optional<Difference> difference = compareOutput(lines, stretch.lines, perturbedLines)) {
    Finding finding = locate(*difference, loop);
    finding.place = loop ? Finding::Place::InOrBeforeLoop : finding.place;
    throw Found(finding);
  }

  for (const auto &[part, versions] : changed)
    passOn(*part, versions);
  loopCount += std::ssize(stretch.loops);
  lineCount += std::ssize(lines);
  lines.clear();
}

std::optional<size_t> Lockstep::findWriter(const Difference &difference) const {
  const std::vector<LoopReport> &loops = plain.stretch().loops;
  for (size_t at = loops.size(); at-- > 0;)
    if (loops[at].writes.contains(difference.column) || loops[at].totals.contains(difference.column) ||
        loops[at].changes.contains(difference.owner))
      return at;
  return std::nullopt;
}

Finding Lockstep::locate(const Difference &difference, const LoopReport *loop) const {
  const std::vector<LoopReport> &loops = plain.stretch().loops;
  Finding finding{difference, Finding::Place::InLoop};
  if (const std::optional<size_t> writer = findWriter(difference)) {
    finding.trace = loops[*writer].trace;
    if (const auto total = loops[*writer].totals.find(difference.column);
        total != loops[*writer].totals.end())
      finding.difference.subject = total->second;
  } else if (loop) {
    const bool written = loop->writes.contains(difference.column) || loop->changes.contains(difference.owner);
    finding.place = written ? Finding::Place::InLoop : Finding::Place::BeforeLoop;
    finding.trace = loop->trace;
  } else {
    finding.place = Finding::Place::KernelEnd;
  }
  for (const LoopReport &part : loops)
    finding.together.push_back(part.trace);
  return finding;
}

void Lockstep::judge(const std::vector<Difference> &differences, const LoopReport *loop) {
  const Difference *first = nullptr;
  std::map<std::string, Finding> stillUnstored;
  for (const Difference &difference : differences) {
    const std::string &column = difference.column;
    const bool isLeftOut = !column.empty() && !column.starts_with(instrumentation::kTotalPrefix) &&
                           !(loop && loop->writes.contains(column));
    if (isLeftOut && (findWriter(difference) || unstored.contains(column))) {
      Finding finding = findWriter(difference) ? locate(difference, loop) : unstored.at(column);
      finding.neverStored = true;
      if (!loop)
        throw Found(finding);
      stillUnstored.emplace(column, std::move(finding));
    } else if (!first || findWriter(difference) < findWriter(*first)) {
      first = &difference;
    }
  }
  if (first) {
    unstored.merge(stillUnstored);
    for (const auto &[column, finding] : unstored)
      if (loop && loop->reads.contains(column))
        throw Found(finding);
    throw Found(locate(*first, loop));
  }
  std::erase_if(unstored, [&](const auto &entry) { return !loop || loop->writes.contains(entry.first); });
  stillUnstored.merge(unstored);
  unstored = std::move(stillUnstored);
}

void Lockstep::passOn(const abi::OwnerView &part, const StateVersions &versions) {
  // The other builds keep what the optimized one has not stored, so that it shows if it is needed after all.
  std::set<std::string> keep;
  for (const FieldData &data : versions.optimized.fields)
    for (const std::string &column : llvm::make_first_range(unstored))
      if (column.substr(0, column.find('[')) == qualifiedName(part, data.field))
        keep.insert(data.field.name);
  const int64_t nextId = session.program().nextId(part.id);
  overwrite(plain.program(), part, versions.plain, versions.optimized, nextId, keep);
  for (const auto &[build, own] : llvm::zip(perturbed, versions.perturbed))
    overwrite(build.program(), part, own, versions.optimized, nextId, keep);
}

} // namespace mote::tool
