#include "compiler/driver/Compilation.h"

#include "compiler/analysis/Plans.h"
#include "compiler/codegen/common/Passes.h"
#include "compiler/dialect/Dialect.h"
#include "compiler/driver/GpuCode.h"
#include "compiler/driver/IrFile.h"
#include "compiler/driver/ObjectCache.h"
#include "compiler/driver/Pipeline.h"
#include "compiler/driver/Ptxas.h"
#include "compiler/frontend/irgen/Frontend.h"
#include "compiler/transforms/Utilities.h"

#include "compiler/codegen/common/MemoryPlan.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Support/Timing.h"
#include "llvm/Support/SourceMgr.h"
#include "llvm/Support/xxhash.h"

#include <fmt/ranges.h>

namespace mote {
namespace {

PipelineOptions pipelineOptions(const CompileOptions &options, const Target &target) {
  const auto enabled = [&](Optimization pass) { return !llvm::is_contained(options.disabled, pass); };
  return {.fold = enabled(Optimization::Fold),
          .bls = enabled(Optimization::Bls),
          .factor = enabled(Optimization::Factor),
          .fuse = enabled(Optimization::Fuse),
          .vectorize = enabled(Optimization::Vectorize),
          .strictMath = options.strictMath,
          .lanes = target.lanes,
          .x86 = target.x86,
          .gpu = options.gpu.has_value(),
          .sharedBytes = options.gpu.value_or(GpuTarget()).features.sharedBytes,
          .forRanks = options.forRanks,
          .checkFinite = options.checkFinite,
          .watch = options.watch,
          .added = options.addedPasses};
}

bool isIrFile(llvm::StringRef path) { return path.ends_with_insensitive(".mlir"); }

/// The binding stops compiling when an option is added, so that none is left out of the cache's key.
std::string spell(const PipelineOptions &options) {
  const auto &[fold, bls, factor, fuse, vectorize, strictMath, lanes, x86, gpu, gpuPlan, sharedBytes,
               forRanks, entryPoints, checkFinite, watch, added] = options;
  return fmt::format("{} {} {} {} {}", gpuPlan.name(),
                     std::tie(fold, bls, factor, fuse, vectorize, strictMath, lanes, x86, gpu, sharedBytes,
                              forRanks, entryPoints, checkFinite),
                     fmt::underlying(watch), fmt::underlying(added.point), added.pipeline);
}

} // namespace

class Compilation::State {
public:
  explicit State(const CompileOptions &options)
      : options(options), target(findTarget(options.cpu, options.lanes)),
        pipeline(pipelineOptions(options, target)) {
    mlir::DialectRegistry registry;
    registerDialects(registry);
    context.appendDialectRegistry(registry);
    context.loadAllAvailableDialects();
    context.printOpOnDiagnostic(false);
    timings.setEnabled(options.timePasses);
    timing = timings.getRootScope();
    llvm::for_each(options.passPlugins, loadPassPlugin);

    const mlir::TimingScope scope = timing.nest("Front end");
    const frontend::Settings source{options.definitions, options.realBits, options.text,
                                    options.unsavedFiles};
    module = isIrFile(options.path)
                 ? readIr()
                 : compileToDialect(context, options.path, source, errorStream, &sourceNames);
    if (!module)
      throw CompileError(errors);
    if (mlir::Operation *loop = findPlannedLoop(*module))
      keepPlans(loop);
    if (options.gpu)
      chooseGpuPlan(*options.gpu);
  }

  std::string fingerprint() const {
    std::string ir;
    llvm::raw_string_ostream(ir) << *module << '\n';
    return fmt::format("{:016x}", llvm::xxh3_64bits(ir));
  }

  void optimize() { runPasses(addOptimizationPasses, "Optimization"); }

  void lower() {
    optimize();
    runPasses(addLoweringPasses, "Lowering");
  }

  std::unique_ptr<CodeGenerator> generate() {
    lower();
    if (options.gpu) {
      const mlir::TimingScope scope = timing.nest("GPU code");
      return generateWithKernels(*module, target, *options.gpu, options.forRanks);
    }
    mlir::TimingScope translation = timing.nest("Translation to LLVM IR");
    auto generator = std::make_unique<CodeGenerator>(*module, target);
    translation.stop();
    const mlir::TimingScope scope = timing.nest("LLVM's passes");
    generator->optimize();
    return generator;
  }

  /// Follows `lower`.
  GpuCode gpuCode(llvm::LLVMContext &owner) {
    return {*module, options.gpu.value(), options.forRanks, owner};
  }

  std::string emit(llvm::CodeGenFileType type) {
    const std::unique_ptr<CodeGenerator> generator = generate();
    const mlir::TimingScope scope = timing.nest("Machine code");
    return generator->emit(type);
  }

  /// The front end's IR stands for the sources and every `-D` that shapes the code. Its locations end up in
  /// run-time errors.
  std::optional<CacheEntry> cacheEntry() {
    const std::optional<std::string> folder = cacheFolder();
    if (!folder || !options.useCache || options.printIrAfterAll || options.timePasses ||
        !options.passPlugins.empty())
      return std::nullopt;
    std::string ir;
    llvm::raw_string_ostream out(ir);
    module->print(out, mlir::OpPrintingFlags().enableDebugInfo().printGenericOpForm());
    const GpuTarget gpu = options.gpu.value_or(GpuTarget());
    const auto &[sharedBytes, addsF32, addsF64, dividesExactly, hasDivergentWarps] = gpu.features;
    return CacheEntry(*folder, {ir, spell(pipeline), target.triple.str(), target.cpu, target.features,
                                fmt::format("{} {}", fmt::underlying(gpu.api),
                                            std::tie(gpu.capability, addsF32, addsF64, dividesExactly))});
  }

  const CompileOptions options;
  const Target target;
  PipelineOptions pipeline;
  std::vector<std::string> sourceNames;
  /// Holds the plan that was fastest on the device.
  std::optional<CacheEntry> tuning;
  mlir::MLIRContext context{mlir::MLIRContext::Threading::DISABLED};
  mlir::OwningOpRef<mlir::ModuleOp> module;

private:
  void chooseGpuPlan(const GpuTarget &gpu) {
    if (const std::optional<std::string> folder = cacheFolder();
        folder && options.useCache && !gpu.deviceName.empty())
      tuning.emplace(*folder, std::vector<std::string>{"plan", std::to_string(fmt::underlying(gpu.api)),
                                                       gpu.deviceName, fingerprint()});
    // Ranks must sort a set that all of them hold in one way, whatever their caches say.
    const std::optional<std::string> tuned = tuning && !options.forRanks ? tuning->load() : std::nullopt;
    pipeline.gpuPlan = gpu.plan.value_or(GpuPlan::named(tuned.value_or("")).value_or(GpuPlan()));
  }

  mlir::OwningOpRef<mlir::ModuleOp> readIr() {
    if (!options.definitions.empty() || options.realBits)
      throw std::runtime_error(fmt::format("-D and --real cannot change {}, where every `param` and type is "
                                           "settled; give them to `mote emit` instead",
                                           options.path));
    auto file = options.text ? llvm::MemoryBuffer::getMemBufferCopy(*options.text, options.path)
                             : llvm::MemoryBuffer::getFile(options.path);
    if (!file)
      throw std::system_error(file.getError(), "cannot read " + options.path);
    sourceNames = {options.path};
    sources.AddNewSourceBuffer(std::move(*file), {});
    return parseIrFile(sources, context);
  }

  /// IR that has been blocked or vectorized gets only the passes that follow those.
  void keepPlans(mlir::Operation *planned) {
    pipeline.fold = pipeline.bls = pipeline.fuse = false;
    if (options.checkFinite || options.watch != Watch::None)
      refuse(planned, "--verify and --check-finite need loops as written, and this one is already optimized");
    module->walk([&](ParallelLoop loop) {
      if (loop.lanes() > 1 && options.gpu)
        refuse(loop, "a GPU cannot run this loop, which is vectorized; emit the IR for the same --target");
      if (loop.lanes() > target.lanes)
        refuse(loop, fmt::format("this loop is vectorized more widely than the target; add --lanes {}",
                                 loop.lanes()));
    });
  }

  [[noreturn]] void refuse(mlir::Operation *op, const std::string &reason) {
    op->emitError(reason);
    throw CompileError(errors);
  }

  void runPasses(void (&add)(mlir::OpPassManager &, const PipelineOptions &), const char *name) {
    mlir::TimingScope scope = timing.nest(name);
    auto passes = mlir::PassManager::on<mlir::ModuleOp>(&context);
    add(passes, pipeline);
    passes.enableTiming(scope);
    if (options.printIrAfterAll)
      passes.enableIRPrinting(nullptr, [](mlir::Pass *, mlir::Operation *) { return true; });
    if (mlir::failed(passes.run(*module)))
      throw CompileError(errors);
  }

  std::string errors;
  llvm::raw_string_ostream errorStream{errors};
  llvm::SourceMgr sources;
  mlir::SourceMgrDiagnosticHandler diagnostics{sources, &context, errorStream};
  mlir::DefaultTimingManager timings;
  mlir::TimingScope timing;
};

Compilation::Compilation(const CompileOptions &options) : state(std::make_unique<State>(options)) {}
Compilation::~Compilation() = default;

std::optional<std::vector<std::string>> Compilation::argumentsOf(const std::string &kernel) const {
  auto function = state->module->lookupSymbol<mlir::func::FuncOp>(kernel);
  if (!function || !function.isPublic())
    return std::nullopt;
  std::vector<std::string> names;
  if (auto arguments = function->getAttrOfType<mlir::ArrayAttr>("mote.arguments"))
    for (auto argument : arguments.getAsRange<mlir::DictionaryAttr>())
      names.push_back(argument.getAs<mlir::StringAttr>("name").str());
  return names;
}

void Compilation::check() && {
  if (!collect<DifferentiateOp>(*state->module).empty() || !collect<DerivativeOp>(*state->module).empty())
    state->optimize();
}

std::vector<DerivedKernel> Compilation::derivedKernels() const {
  const auto namesIn = [](mlir::ArrayAttr fields) {
    std::vector<std::string> names;
    for (const llvm::StringRef name : fields.getAsValueRange<mlir::FlatSymbolRefAttr>())
      names.push_back(name.str());
    return names;
  };
  std::vector<DerivedKernel> kernels;
  for (auto kernel : state->module->getOps<mlir::func::FuncOp>())
    for (auto op : kernel.getOps<DifferentiateOp>())
      for (auto call : op.getBody()->getOps<mlir::func::CallOp>())
        kernels.push_back({kernel.getName().str(), call.getCallee().str(), op.getReverse(),
                           namesIn(op.getWrt()), namesIn(op.getOf())});
  return kernels;
}

const std::vector<std::string> &Compilation::sourceNames() const { return state->sourceNames; }

std::string Compilation::fingerprint() const { return state->fingerprint(); }

bool Compilation::rememberGpuPlan(const GpuPlan &plan) const {
  if (state->tuning)
    state->tuning->store(plan.name());
  return state->tuning && state->tuning->load() == plan.name();
}

std::map<std::string, std::vector<uint64_t>> Compilation::takeFirstValues() {
  const auto isInfinity = [](mlir::Attribute entry) {
    return llvm::isa<mlir::FloatAttr>(entry) && llvm::cast<mlir::FloatAttr>(entry).getValue().isInfinity();
  };
  std::map<std::string, std::vector<uint64_t>> values;
  for (FieldOp field : state->module->getOps<FieldOp>()) {
    // --check-finite allows an infinity wherever one that the program has written may get to.
    if (field.getOwner() || !field.getInitial() ||
        (state->options.checkFinite && llvm::any_of(field.getInitialAttr(), isInfinity)))
      continue;
    llvm::append_range(values[field.getName().str()],
                       llvm::map_range(field.getInitialAttr(), codegen::bitsOf));
    field.removeInitialAttr();
  }
  return values;
}

CompiledCode Compilation::compile(std::vector<std::string> entryPoints) && {
  state->pipeline.entryPoints = std::move(entryPoints);
  const std::optional<CacheEntry> entry = state->cacheEntry();
  const std::optional<std::string> cached = entry ? entry->load() : std::nullopt;
  CompiledCode code{.object = cached ? *cached : state->emit(llvm::CodeGenFileType::ObjectFile),
                    .fromCache = cached.has_value(),
                    .cpu = state->target.cpu,
                    .lanes = state->target.lanes,
                    .gpuPlan = state->pipeline.gpuPlan};
  if (entry && !cached)
    entry->store(code.object);
  return code;
}

abi::Description Compilation::describe() && {
  state->lower();
  abi::Description description = abi::fromJson(
      state->module.get()->getAttrOfType<mlir::StringAttr>(codegen::kDescriptionAttribute).strref());
  if (const std::optional<GpuTarget> &gpu = state->options.gpu; gpu && gpu->api == GpuApi::Cuda) {
    llvm::LLVMContext context;
    addRegisterRemarks(description, state->gpuCode(context).emitPtx(), gpu->capability);
  }
  return description;
}

void Compilation::print(const CompileOptions &options, Stage stage, llvm::raw_ostream &out) {
  if (stage == Stage::Ast) {
    if (isIrFile(options.path))
      throw std::runtime_error(options.path + " is IR, which has no syntax tree");
    std::string errors;
    if (llvm::raw_string_ostream stream(errors); mlir::failed(printSyntaxTree(options.path, out, stream)))
      throw CompileError(errors);
    return;
  }
  State state(options);
  if (stage == Stage::Ptx || stage == Stage::Spirv ||
      (stage == Stage::Llvm && options.gpu && options.gpu->api != GpuApi::Emulator)) {
    llvm::LLVMContext context;
    state.lower();
    GpuCode kernels = state.gpuCode(context);
    if (stage == Stage::Ptx)
      out << std::move(kernels).emitPtx();
    else if (stage == Stage::Spirv)
      out << std::move(kernels).emitSpirv();
    else
      kernels.printIr(out);
  } else if (stage == Stage::Asm) {
    out << state.emit(llvm::CodeGenFileType::AssemblyFile);
  } else if (stage == Stage::Llvm) {
    state.generate()->printIr(out);
  } else {
    if (stage == Stage::Optimized)
      state.optimize();
    out << *state.module << '\n';
  }
}

} // namespace mote
