#include "tools/mote/Options.h"

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include <charconv>

namespace mote::tool {
namespace {

constexpr int kMaxThreads = 1024;

constexpr const char *kFooter = R"(Examples:
  mote run mpm88.mote                     Simulate, and write the frames and a preview to out/mpm88
  mote run mpm88.mote -D dt=1e-4 --frames 200 --color J
  mote explain mpm88.mote                 See how each loop runs, or why it is slow
  mote bench mpm88.mote --json times.json
  mote emit mpm88.mote --stage asm

`mote COMMAND --help` lists a command's options.
Exit status: 0, 1 for an error in the program or its input, 2 for a wrong command line.)";

/// Adds an option whose value is one of some names.
template <typename Value, typename Result>
CLI::Option *addChoice(CLI::App &command, const std::string &name, Result &result,
                       const std::map<std::string, Value> &choices, const std::string &help) {
  const auto choose = [&result, choices](const std::string &choice) { result = choices.at(choice); };
  return command.add_option_function<std::string>(name, choose, help)->check(CLI::IsMember(choices));
}

/// Adds a decimal option. CLI11's own conversion reads 010 as octal, and lets some values out of range wrap.
template <typename Integer, typename Result>
CLI::Option *addInteger(CLI::App &command, const std::string &name, Result &result, Integer low, Integer high,
                        const std::string &help) {
  const auto convert = [=, &result](const std::string &text) {
    Integer value{};
    const char *last = text.data() + text.size();
    const auto [end, error] = std::from_chars(text.data(), last, value);
    if (error != std::errc() || end != last || value < low || value > high)
      throw CLI::ValidationError(name,
                                 fmt::format("`{}` is not a whole number from {} to {}", text, low, high));
    result = value;
  };
  return command.add_option_function<std::string>(name, convert, help)->type_name("N");
}

std::string checkNotEmpty(const std::string &text) { return text.empty() ? "the value is empty" : ""; }

std::string checkDefinition(const std::string &text) {
  const size_t equals = text.find('=');
  return equals == 0 || equals == std::string::npos ? fmt::format("`{}` is not NAME=VALUE", text) : "";
}

double parseDuration(const std::string &text) {
  static const std::map<std::string_view, double> kUnits{
      {"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  if (text == "never")
    return std::numeric_limits<double>::infinity();
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !std::isfinite(number) || number < 0 || !kUnits.contains(end))
    throw CLI::ValidationError("--checkpoint-every",
                               fmt::format("`{}` is not a time such as 30s, 5m or 2h, nor `never`", text));
  return number * kUnits.at(end);
}

void addSourceOptions(CLI::App &command, CompileOptions &options) {
  command.add_option("file", options.path, "The program")->required()->type_name("FILE");
  const auto define = [&options](const std::vector<std::string> &given) {
    options.definitions.insert(options.definitions.end(), given.begin(), given.end());
  };
  command
      .add_option_function<std::vector<std::string>>("-D", define,
                                                     "Set a `param`, or the first value of a global `var`")
      ->allow_extra_args(false)
      ->check(checkDefinition)
      ->type_name("NAME=VALUE");
  addChoice<unsigned>(command, "--real", options.realBits, {{"f32", 32}, {"f64", 64}}, "The type of `real`");
}

void addTargetOptions(CLI::App &command, Options &options) {
  const char *group = "Target";
  std::map<std::string, std::optional<GpuTarget>> targets{{"cpu", std::nullopt}};
  for (const auto &[name, api] : kGpuTargetNames)
    targets[name] = GpuTarget(api);
  addChoice(command, "--target", options.compile.gpu, targets, "What runs the parallel loops (default: cpu)")
      ->group(group);
  command
      .add_option("--device", options.device, "A number or a name from `mote devices` (default: the first)")
      ->check(checkNotEmpty)
      ->type_name("DEVICE")
      ->group(group);
  std::map<std::string, int> architectures;
  for (const int capability : kGpuCapabilities)
    architectures[fmt::format("sm_{}", capability)] = capability;
  addChoice(command, "--gpu-arch", options.gpuCapability, architectures,
            "The GPU (default: the one that runs it, else sm_75)")
      ->group(group);
  const auto plan = [&options](const std::string &name) {
    options.gpuPlan = GpuPlan::named(name);
    if (!options.gpuPlan)
      throw CLI::ValidationError("--gpu-plan",
                                 fmt::format("`{}` is not tiles|warps,256|128,small|usual|large", name));
  };
  command.add_option_function<std::string>("--gpu-plan", plan, "Such as warps,128,small (default: as tuned)")
      ->type_name("PLAN")
      ->group(group);
}

void addCompilerOptions(CLI::App &command, CompileOptions &options) {
  const char *group = "Compiler";
  std::vector<std::string> choices{"all"};
  for (const auto &[name, pass] : kOptimizationNames)
    choices.emplace_back(name);
  const auto disable = [&options](const std::vector<std::string> &chosen) {
    for (const auto &[name, pass] : kOptimizationNames)
      if (std::ranges::count(chosen, name) > 0 || std::ranges::count(chosen, "all") > 0)
        options.disabled.push_back(pass);
  };
  command
      .add_option_function<std::vector<std::string>>("--disable", disable,
                                                     "Switch off passes, as in bls,fuse")
      ->allow_extra_args(false)
      ->delimiter(',')
      ->check(CLI::IsMember(choices))
      ->group(group);
  command.add_flag("--strict-math", options.strictMath, "Keep float arithmetic as written")->group(group);
  command
      .add_flag("--check-finite", options.checkFinite, "Stop at the first NaN or infinity stored to a field")
      ->group(group);
  addChoice<int>(command, "--lanes", options.lanes, {{"4", 4}, {"8", 8}, {"16", 16}},
                 "SIMD width (default: the processor's)")
      ->group(group);
  command
      .add_flag("--print-ir-after-all", options.printIrAfterAll,
                "Print the IR after each pass that changes it")
      ->group(group);
  command.add_flag("--time-passes", options.timePasses, "Print the time that each pass takes")->group(group);
}

void addPassOptions(CLI::App &command, CompileOptions &options) {
  const char *group = "Writing passes";
  command.add_option("--load-pass-plugin", options.passPlugins, "A shared library that registers passes")
      ->allow_extra_args(false)
      ->check(checkNotEmpty)
      ->type_name("FILE")
      ->group(group);
  CLI::Option *added = command
                           .add_option("--add-pass", options.addedPasses.pipeline,
                                       "Passes to put in, as in my-pass{size=4},cse")
                           ->check(checkNotEmpty)
                           ->type_name("PASSES")
                           ->group(group);
  addChoice<PassPoint>(
      command, "--add-pass-at", options.addedPasses.point,
      {{"folded", PassPoint::Folded}, {"fused", PassPoint::Fused}, {"vectorized", PassPoint::Vectorized}},
      "Where in the pipeline they run (default: folded)")
      ->needs(added)
      ->group(group);
}

void addCpuOption(CLI::App &command, CompileOptions &options) {
  command.add_option("--cpu", options.cpu, "The processor, such as x86-64-v3 (default: this one)")
      ->check(checkNotEmpty)
      ->type_name("NAME");
}

void addRunOptions(CLI::App &command, Options &options, int64_t minFrames) {
  addInteger<int64_t>(command, "--frames", options.frames, minFrames, std::numeric_limits<int64_t>::max(),
                      "Frames to run (default: `param frames`, else 100)");
  addInteger(command, "--threads", options.threads, 1, kMaxThreads, "Threads (default: one per core)");
  addInteger<uint64_t>(command, "--seed", options.seed, 0, std::numeric_limits<uint64_t>::max(),
                       "The seed of random() (default: 0)");
  addCpuOption(command, options.compile);
  command.add_flag("--allow-nan", options.allowNan, "Go on with a simulation whose state holds NaN");
  command.add_flag_callback(
      "--no-cache", [&options] { options.compile.useCache = false; }, "Neither read nor write compiled code");
  command.add_flag("--perf-map", options.perfMap, "Tell Linux's perf the names of the compiled loops");
}

void addOutputOptions(CLI::App &command, Options &options) {
  const char *group = "Output";
  CLI::Option *none = command.add_flag("--no-output", options.noOutput, "Write no files")->group(group);
  const auto add = [&](CLI::Option *option) { return option->group(group)->excludes(none); };
  add(command.add_option("--out", options.outputFolder, "An empty or new folder (default: out/PROGRAM)"))
      ->check(checkNotEmpty)
      ->type_name("DIR");
  CLI::Option *overwrite =
      command.add_flag("--overwrite", options.overwrite, "Replace an earlier run's results")->group(group);
  add(addChoice<io::Format>(command, "--format", options.recorder.format,
                            {{"vtk", io::Format::Vtk},
                             {"ply", io::Format::Ply},
                             {"npz", io::Format::Npz},
                             {"csv", io::Format::Csv}},
                            "The format of the frames (default: vtk)"));
  add(command.add_option("--fields", options.recorder.fields, "Write only these fields, as in v,J,g.m"))
      ->allow_extra_args(false)
      ->delimiter(',')
      ->type_name("LIST");
  add(addInteger<int64_t>(command, "--every", options.recorder.every, 1, std::numeric_limits<int64_t>::max(),
                          "Write every Nth frame, and the last"));
  add(command.add_flag("--grids", options.recorder.grids, "Write the grids as well as the particles"));
  add(command.add_option_function<std::string>(
          "--checkpoint-every",
          [&options](const std::string &text) { options.checkpointSeconds = parseDuration(text); },
          "Such as 30s, 2h or never (default: 5m)"))
      ->type_name("TIME");
  add(command.add_option("--resume", options.resumeFolder,
                         "Go on with the run in this folder, with its program and options"))
      ->excludes(overwrite)
      ->check(checkNotEmpty)
      ->type_name("DIR");
}

/// From `least` to `most` numbers with a separator between them.
template <class Number>
std::vector<Number> parseNumbers(std::string_view text, char separator, size_t least, size_t most,
                                 const char *form) {
  std::vector<Number> numbers;
  for (const char *next = text.begin();; ++next) {
    const auto [end, error] = std::from_chars(next, text.end(), numbers.emplace_back());
    next = end;
    if (error == std::errc() && end == text.end() && numbers.size() >= least)
      return numbers;
    if (error != std::errc() || end == text.end() || *end != separator || numbers.size() == most)
      throw std::invalid_argument(fmt::format("`{}` is not {}", text, form));
  }
}

void addPictureOptions(CLI::App &command, Options &options) {
  const char *group = "Pictures";
  io::View &view = options.view;
  io::FilmOptions &film = options.recorder.film;
  const auto add = [&](const char *name, const char *form, const char *help, auto take) {
    const auto checked = [=, &view](const std::string &text) {
      try {
        take(text);
        view.check();
      } catch (const std::invalid_argument &error) {
        throw CLI::ValidationError(name, error.what());
      }
    };
    command.add_option_function<std::string>(name, checked, help)
        ->check(checkNotEmpty)
        ->type_name(form)
        ->group(group);
  };
  command.add_flag("--show", options.show, "Watch the run in a window")->group(group);
  add("--color", "FIELD", "Colour by this (default: speed)",
      [&film](const std::string &text) { film.colorField = text; });
  add("--range", "LOW,HIGH", "What the colours span (default: nearly all values)",
      [&view](const std::string &text) {
        const std::vector ends = parseNumbers<double>(text, ',', 2, 2, "a range such as 0,2.5");
        view.values = {ends[0], ends[1]};
      });
  add("--size", "W[xH]", "In pixels (default: 588 wide)", [&view](const std::string &text) {
    const std::vector sides = parseNumbers<int>(text, 'x', 1, 2, "a size such as 1280x720");
    view.width = sides[0];
    view.height = sides.size() > 1 ? std::max(sides[1], 1) : 0;
  });
  add("--up", "x|y|z", "The axis that points up (default: y)",
      [&film](const std::string &text) { film.upAxis = io::parseAxis(text); });
  add("--camera", "AZIMUTH,ELEVATION[,ZOOM]", "In degrees (default: 30,25,1)",
      [&view](const std::string &text) {
        const std::vector numbers =
            parseNumbers<double>(text, ',', 2, 3, "a camera such as 30,25 or 30,25,2");
        view.azimuth = numbers[0];
        view.elevation = numbers[1];
        view.zoom = numbers.size() > 2 ? numbers[2] : 1;
      });
  add("--slice", "AXIS=VALUE", "Draw just this plane of a 3-D run",
      [&film](const std::string &text) { film.slice = io::parseSlice(text); });
}

void addLibraryOptions(CLI::App &command, Options &options) {
  command.add_option("-o,--out", options.library.folder, "The folder for the library and its header")
      ->required()
      ->check(checkNotEmpty)
      ->type_name("DIR");
  command
      .add_option("--name", options.library.name,
                  "Names the files and starts every C name (default: the program's)")
      ->check(checkNotEmpty)
      ->type_name("NAME");
  addCpuOption(command, options.compile);
  command.add_option("--depfile", options.library.dependencyFile, "List the source files here, for make")
      ->type_name("FILE");
}

void addSampleOptions(CLI::App &command, Options &options) {
  command.add_option("mesh", options.sample.mesh, "An OBJ, STL or PLY mesh")->required()->type_name("MESH");
  command
      .add_option("--spacing", options.sample.spacing, "The distance between particles, in the mesh's units")
      ->required()
      ->type_name("S");
  command.add_option("-o,--out", options.sample.output, "A .ply, .npz, .csv or .vtp file")
      ->required()
      ->check(checkNotEmpty)
      ->type_name("FILE");
  command.add_flag("--overwrite", options.overwrite, "Replace the file if there is one");
}

void settleGpu(Options &options) {
  std::optional<GpuTarget> &gpu = options.compile.gpu;
  if (!gpu && (options.stage == Stage::Ptx || options.stage == Stage::Spirv))
    gpu.emplace(options.stage == Stage::Ptx ? GpuApi::Cuda : GpuApi::OpenCl);
  const bool isOpenCl = gpu && gpu->api == GpuApi::OpenCl;
  if (options.stage == (isOpenCl ? Stage::Ptx : Stage::Spirv))
    throw CLI::ValidationError("--stage",
                               isOpenCl ? "ptx needs --target cuda" : "spirv needs --target opencl");
  if (options.gpuCapability && (!gpu || isOpenCl))
    throw CLI::ValidationError("--gpu-arch", "it needs --target cuda");
  for (const auto &[name, isGiven] :
       {std::pair("--device", !options.device.empty()), std::pair("--gpu-plan", options.gpuPlan.has_value()),
        std::pair("--tune", options.tune)})
    if (isGiven && !gpu)
      throw CLI::ValidationError(name, "it needs --target cuda or opencl");
  if (gpu) {
    gpu->capability = options.gpuCapability.value_or(gpu->capability);
    gpu->plan = options.gpuPlan;
  }
}

void addCommands(CLI::App &app, Options &options) {
  app.set_version_flag("--version", "mote " MOTE_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App *, const CLI::Error &error) {
    return fmt::format("mote: error: {}\nTry `mote --help`.\n", error.what());
  });
  const auto addPlain = [&](Command which, const char *name, const char *help,
                            const char *example) -> CLI::App & {
    CLI::App &command = *app.add_subcommand(name, help);
    command.footer(fmt::format("Example:\n  mote {} {}", name, example));
    command.callback([&options, which] { options.command = which; });
    return command;
  };
  const auto add = [&](Command which, const char *name, const char *help, const char *example) -> CLI::App & {
    CLI::App &command = addPlain(which, name, help, example);
    addSourceOptions(command, options.compile);
    if (which != Command::Check) {
      addTargetOptions(command, options);
      addCompilerOptions(command, options.compile);
      addPassOptions(command, options.compile);
    }
    return command;
  };

  CLI::App &run = add(Command::Run, "run", "Compile and run a program", "mpm88.mote -D dt=1e-4 --out slow");
  addRunOptions(run, options, 0);
  addOutputOptions(run, options);
  addPictureOptions(run, options);
  run.add_flag("--verify", options.verify,
               "Also run unoptimized, and report the first loop where the two differ")
      ->excludes("--resume", "--out", "--format", "--fields", "--every", "--grids", "--color",
                 "--checkpoint-every", "--show", "--range", "--size", "--up", "--camera", "--slice");
  run.get_option("file")->required(false);
  add(Command::Check, "check", "Report a program's errors", "mpm88.mote -D n_grid=256");
  add(Command::Explain, "explain", "Say how each parallel loop will run", "mpm88.mote --lanes 8");
  CLI::App &emit =
      add(Command::Emit, "emit", "Print one stage of compilation", "mpm88.mote --stage optimized");
  addChoice<Stage>(emit, "--stage", options.stage,
                   {{"ast", Stage::Ast},
                    {"mote", Stage::Mote},
                    {"optimized", Stage::Optimized},
                    {"llvm", Stage::Llvm},
                    {"asm", Stage::Asm},
                    {"ptx", Stage::Ptx},
                    {"spirv", Stage::Spirv}},
                   "What to print")
      ->required();
  CLI::App &bench = add(Command::Bench, "bench", "Time a program and its loops", "mpm88.mote --frames 10");
  addRunOptions(bench, options, 1);
  bench.add_option("--json", options.jsonPath, "Also write the report here")->type_name("FILE");
  bench.add_option("--compare", options.comparePath, "Compare with an earlier --json report")
      ->type_name("FILE");
  bench.add_flag("--ablate", options.ablate, "Also time the program without each pass");
  bench.add_flag("--tune", options.tune, "First time each --gpu-plan, and keep the fastest for later runs")
      ->excludes("--gpu-plan", "--no-cache");
  bench.add_flag("--no-output", options.noOutput, "Has no effect, since a benchmark writes no frames");
  addLibraryOptions(add(Command::Build, "build", "Compile a program to a shared library and a C header",
                        "mpm88.mote -o lib"),
                    options);
  addSampleOptions(addPlain(Command::Sample, "sample", "Fill a mesh with particles",
                            "bunny.obj --spacing 0.01 -o body.ply"),
                   options);
  CLI::App &start =
      addPlain(Command::New, "new", "Start a solver from an example", "waves --from sph_dam_break");
  start.add_option("name", options.solverName, "The solver's name")
      ->required()
      ->check(checkNotEmpty)
      ->type_name("NAME");
  start.add_option("--from", options.exampleName, "One of `mote examples` (default: mpm88)")
      ->type_name("EXAMPLE");
  addPlain(Command::Examples, "examples", "List the examples", "");
  addPlain(Command::Devices, "devices", "List the devices that a GPU target can use", "");
  addPlain(Command::Lsp, "lsp", "Serve an editor by the Language Server Protocol", "")
      .add_flag("--stdio")
      ->description("Has no effect, since standard input and output are always used");
  addPlain(Command::MpiSource, "mpi-source", "Print the C source of the library that links Mote to MPI",
           "| mpicc -shared -fPIC -O2 -x c - -o libmote_mpi.so");
  app.footer(kFooter);
}

void parse(CLI::App &app, Options &options, const CommandLine &commandLine) {
  addCommands(app, options);
  app.parse(CommandLine(commandLine.rbegin(), commandLine.rend()));
  options.commandLine = commandLine;
  if (app.got_subcommand("run") && options.compile.path.empty() && !options.resumeFolder)
    throw CLI::RequiredError("file");
  // A resumed run gets its target from the earlier command.
  if (!options.resumeFolder || options.compile.gpu)
    settleGpu(options);
}

} // namespace

std::variant<Options, int> parseCommandLine(int argc, const char *const *argv) {
  Options options;
  CLI::App app("Compiles and runs particle-grid simulations.", "mote");
  try {
    parse(app, options, {argv + std::min(argc, 1), argv + argc});
  } catch (const CLI::ParseError &error) {
    return app.exit(error) == 0 ? 0 : kUsageErrorStatus;
  }
  if (app.get_subcommands().empty()) {
    std::cerr << app.help();
    return kUsageErrorStatus;
  }
  return options;
}

Options overrideOptions(Options options, const CommandLine &commandLine) {
  CLI::App app;
  parse(app, options, commandLine);
  return options;
}

} // namespace mote::tool
