// Each pass says what it needs, what it makes, what it refuses and whether it changes rounding.
include "mlir/Pass/PassBase.td"

class Mote_Pass<string name> : Pass<name, "::mlir::ModuleOp"> {
  let dependentDialects = ["::mlir::arith::ArithDialect", "::mlir::math::MathDialect", "::mlir::scf::SCFDialect",
                           "::mlir::vector::VectorDialect", "::mlir::LLVM::LLVMDialect"];
}

def InlineKernels : Mote_Pass<"mote-inline-kernels"> {
  let summary = "Drop the kernels that no entry point reaches, and inline those that make up a time step";
  let description = [{
    This puts the loops of a time step next to each other. A kernel with several callers stays a function, so
    that its loops are compiled once, unless it is a step of several particle loops that up to three serial loops call.
    Every call in a `mote.differentiate` is inlined. Rounding is unchanged.
  }];
  let options = [ListOption<"entryPoints", "entry-points", "std::string", "The kernels to keep; all if empty">];
}

def CheckUnique : Mote_Pass<"mote-check-unique"> {
  let summary = "Make a loop fail if two of its iterations have a `unique` store to one entry";
  let description = [{
    Required. Each such store also scatters the greatest and the least number of an iteration into a hidden field. A
    loop after it fails where the two differ, and zeroes them again. It must run before `mote-track-activity`.
  }];
}

def TrackActivity : Mote_Pass<"mote-track-activity"> {
  let summary = "Give a hidden flag to the cells of sparse grids that need to know which cells are active";
  let description = [{
    Required. A grid needs the flag if its leaf is not dense or the program deactivates its cells. Writes
    then set the flag, and cell loops and `mote.exists` test it. Other grids are left alone. It must run
    before blocking and vectorization.
  }];
}

def GuardLoops : Mote_Pass<"mote-guard-loops"> {
  let summary = "Stop an element's unbounded loops once it has failed";
  let description = [{
    Required. An element goes on after a failed check, on made-up values, so a `while` or a `for` with
    run-time bounds might never end. Loops over cells or boxes that cannot fail are left alone.
  }];
}

def FoldConstants : Mote_Pass<"mote-fold-constants"> {
  let summary = "Fold constants, decided comparisons and repeated work";
  let description = [{
    Runs every folder and canonicalization, decides comparisons and bounds checks from integer ranges, turns small
    branches into selects, and merges equal expressions. Rounding is unchanged.
  }];
}

def ForwardAccesses : Mote_Pass<"mote-forward-accesses"> {
  let summary = "Drop the repeated loads and checks, and the overwritten stores, of a parallel loop";
  let description = [{
    Moves what does not change out of inner loops, and carries the fields that they update as values.
    A store is forwarded only through the loop's own element, since a store through an index may be dropped
    at a boundary. Rounding is unchanged.
  }];
}

def UnrollLoops : Mote_Pass<"mote-unroll-loops"> {
  let summary = "Unroll short serial loops with constant bounds";
  let description = [{
    Refuses cold code, and loops that would take themselves or the program past a size budget.
    Rounding is unchanged.
  }];
  let options = [Option<"keepStencils", "keep-stencils", "bool", "false",
                        "Leave a particle's loops over grid offsets rolled, for factoring">];
}

def HoistChecks : Mote_Pass<"mote-hoist-checks"> {
  let summary = "Cover a stencil's bounds checks with one range test";
  let description = [{
    If the test fails, a cold copy of the stencil loop runs the checks one by one, so the error is the same.
    Refuses a loop with other effects whose order could show.
  }];
}

def BlockLoops : Mote_Pass<"mote-block-loops"> {
  let summary = "Bin particles by block, and send their grid accesses through block-local tiles";
  let description = [{
    Needs the footprint analysis to find an anchor; accesses that it refuses stay as they are. Adds the loop's
    key and windows. Where a kernel's loops want different orders of one set, it keeps the order that saves most,
    and refuses a loop that saves less than a sort costs. It changes the order of a scatter's terms.
  }];
}

def FactorStencils : Mote_Pass<"mote-factor-stencils"> {
  let summary = "Turn sums over a stencil into products of per-axis weights";
  let description = [{
    Needs rolled stencil loops over tiles. Each scattered value, and each term of a gathered sum, is
    multiplied out into per-axis tables times values that are the same at every node. Refuses accesses under a
    test that differs between nodes, and terms that mix axes in other ways than `+ - *`, casts, and division or
    choice by what is the same at every node. It distributes and reassociates those sums.
  }];
}

def MergeStencils : Mote_Pass<"mote-merge-stencils"> {
  let summary = "Join the factored gathers, or scatters, that cover the same nodes";
  let description = [{
    Needs equal weights to have been merged by folding. Refuses a gather whose weights depend on an earlier
    one. It changes the order of a scatter's terms.
  }];
}

def NarrowSearches : Mote_Pass<"mote-narrow-searches"> {
  let summary = "Let a search skip the neighbours that a test of their own size would reject";
  let description = [{
    Needs a test of `norm(d)` or `dot(d, d)` against a sum of one field of the neighbour and values from outside
    the search, such as `p.r + q.r`, on which all that the body does depends. Rounding is unchanged.
  }];
}

def SweepTouched : Mote_Pass<"mote-sweep-touched"> {
  let summary = "Let loops over dense grids skip the cells that nothing has written";
  let description = "Refuses a loop that may have any effect on a cell whose fields are all zero.";
}

def FuseLoops : Mote_Pass<"mote-fuse-loops"> {
  let summary = "Fuse consecutive loops over one set or grid; those over a set also from one trip of a serial loop to the next";
  let description = [{
    Clears between two loops are put off until the fused loop's scatters appear. Stores that the next trip
    overwrites unread are dropped. Refuses loops where one needs what the other does to other elements, and
    loops that print, search, or add or remove particles. Multiplies and adds may fuse differently.
  }];
  let options = [Option<"beforeBlocking", "before-blocking", "bool", "false",
                        "Fuse only neighbouring loops that will share their bins, so that they can share tiles">];
}

def KeepCopies : Mote_Pass<"mote-keep-copies"> {
  let summary = "Copy the fields that a parallel loop both changes and reads through other elements";
  let description = [{
    Required. Those reads must see the values from before the loop. No copy is needed where the changes are
    scatters that wait for the loop's end, or the reads go through a neighbour search, which has its own. On the
    CPU, a sweep of a dense grid is made to write every cell, so that the field and its copy can be swapped.
  }];
  let options = [Option<"gpu", "gpu", "bool", "false", "Only scatters through tiles wait, and nothing is swapped">];
}

def DelayValues : Mote_Pass<"mote-delay-values"> {
  let summary = "In blocks with hundreds of accesses, compute each value just before it is needed";
  let description = [{
    The front end reads all of a tensor before it stores any. For a wide one that keeps thousands of values alive,
    which is slow to compile and to run. An entry that is needed again much later is read again. It must follow
    `mote-keep-copies`. Rounding is unchanged.
  }];
}

def OrderWalks : Mote_Pass<"mote-order-walks"> {
  let summary = "Run a loop in spatial order if its particles walk a large table by their position";
  let description = [{
    Needs a `while` loop that compares a vector of the particle with what it gathers, as the walk of a tree does.
    Refuses a set that bins or searches already keep in order. Sums over elements change their order.
  }];
}

def PackGathers : Mote_Pass<"mote-pack-gathers"> {
  let summary = "Copy the entries that a loop gathers together into one record per element";
  let description = [{
    A hidden field with the attribute `records` holds them, and a loop just before fills it. A lane then loads its
    record at once, from one cache line. Needs 3 to 16 entries of one type that are read several times per element.
    Refuses sparse grids, and sets that the loop may sort. It must follow `mote-keep-copies`. Rounding is unchanged.
  }];
}

def WidenSums : Mote_Pass<"mote-widen-sums"> {
  let summary = "Sum the f32 scatters that bypass tiles in hidden f64 fields";
  let description = [{
    Required on a GPU, whose atomic additions would drop the terms that are small beside their sum. A loop after
    each adds the sums to their fields. It must run after blocking, and before vectorization. It rounds less.
  }];
}

def Vectorize : Mote_Pass<"mote-vectorize"> {
  let summary = "Run each parallel loop on a batch of elements, one per SIMD lane";
  let description = [{
    Uniform values and control flow stay scalar. Divergent branches and loops run under masks. A loop that
    mostly computes in 64 bits gets half the lanes. Refuses a loop that does little but gather in inner loops of
    uneven length. Sums over elements change their order.
  }];
  let options = [Option<"lanes", "lanes", "int", "8", "The f32 lanes of a vector">];
}

def SplitStrips : Mote_Pass<"mote-split-strips"> {
  let summary = "Split a loop over a strip of batches at its `mote.stage` ops";
  let description = [{
    Runs on lowered loops. Each stage then has several independent batches to overlap. Values that cross
    stages are computed again if they depend only on the batch's number, and otherwise kept on the stack.
  }];
}

def PrintFootprint : Mote_Pass<"mote-print-footprint"> {
  let summary = "Print each particle loop's anchors, halos and access kinds";
  let description = [{
    For tests of the analysis behind blocking. It also gives the reason for each access that is refused.
  }];
}

def PrintUniformity : Mote_Pass<"mote-print-uniformity"> {
  let summary = "Mark each op in a parallel loop with how its results differ between lanes";
  let description = [{
    For tests of the analysis behind vectorization. The marks are attributes, which no other pass reads.
  }];
}

def PrintEffects : Mote_Pass<"mote-print-effects"> {
  let summary = "Print the columns that each parallel loop reads and writes";
  let description = "For tests of the analysis behind fusion and copies. It leaves the IR as it is.";
  let options = [Option<"wholeKernels", "whole-kernels", "bool", "false", "Print those of each kernel instead">];
}

def PrintAccesses : Mote_Pass<"mote-print-accesses"> {
  let summary = "Print each parallel loop's table of accesses";
  let description = "For tests of the analysis that tells the runtime what a loop reaches. It leaves the IR as it is.";
}

def VerifyLoops : Mote_Pass<"mote-verify-loops"> {
  let summary = "Check the rules of each parallel loop";
  let description = [{
    It runs on `.mlir` input and after added passes, and changes nothing. It refuses writes that would race, and
    `own` on an index that is not computed from the whole element or that another iteration's provably meets. It
    trusts any other `own`.
  }];
  let options = [Option<"hasCopies", "has-copies", "bool", "false",
                        "Also refuse the reads that mote-keep-copies would have redirected">,
                 Option<"gpu", "gpu", "bool", "false", "As it would have for a GPU">];
}
