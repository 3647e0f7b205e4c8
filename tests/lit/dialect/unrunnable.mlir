// IR that `mote` cannot run gets an error at its place.
// RUN: rm -rf %t && split-file --leading-lines %s %t
// RUN: env LC_ALL=C ls %t/*.mlir | xargs -n 1 not mote check > %t.log 2>&1
// RUN: FileCheck %s < %t.log

// RUN: python3 -c "print('module attributes {a = ' + '[' * 100000)" > %t.deep.mlir
// RUN: not mote check %t.deep.mlir 2>&1 | FileCheck %s --check-prefix=DEEP
// DEEP: deep.mlir:1:{{[0-9]+}}: error: brackets are nested too deeply

//--- count.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}has more particles than there are ids
mote.particles @s count 3000000000

//--- entries.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}has more entries than a tensor may
mote.field @t : f32 [4294967296, 4294967296]

//--- extent-formula.mlir
mote.grid @g shape [4] origin [0] boundary error
// CHECK: .mlir:[[@LINE+1]]:{{.*}}must only compute, from globals, the numbers that its grid needs
func.func @f() attributes {mote.spacing_of = @g} { return }

//--- extent-store.mlir
mote.field @e : i64 [13] {hidden}
mote.grid @g shape [4] origin [0] boundary error extent @e
func.func @main() {
  %n = arith.constant 9 : i64
  // CHECK: .mlir:[[@LINE+1]]:{{.*}}cannot change a grid's extent
  mote.store @e[] entry 4 = %n : i64
  return
}

//--- field-name-of-table.mlir
func.func @main() {
  %n = arith.constant 9 : i64
  // CHECK: .mlir:[[@LINE+1]]:{{.*}}needs a plain name, and the columns and types of its table's other rows
  mote.record "../up" [{name = "n", shape = array<i64>}] (%n : i64)
  return
}

//--- field-name.mlir
mote.particles @s count 1
// CHECK: .mlir:[[@LINE+1]]:{{.*}}needs a name that starts with its owner's and a dot
mote.field @x of @s : f32 []

//--- flag.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}needs a field of its own to mark active cells
mote.grid @g shape [4] origin [0] boundary error {active = @nothing}

//--- foreign-op.mlir
func.func @main() {
  // CHECK: .mlir:[[@LINE+1]]:{{.*}}is not an op that a Mote program can have here
  %x = llvm.mlir.undef : i32
  return
}

//--- format.mlir
func.func @main(%i: i32) {
  // CHECK: .mlir:[[@LINE+1]]:{{.*}}needs a format with one valid field per value
  mote.print "{} and {:.3f}"(%i : i32)
  return
}

//--- lanes.mlir
mote.particles @s count 1
func.func @main() {
  // CHECK: .mlir:[[@LINE+1]]:{{.*}}needs 4, 8 or 16 lanes
  mote.for_particles @s attributes {lanes = 3} {
  ^bb0(%p: vector<3xi32>, %mask: vector<3xi1>):
  }
  return
}

//--- levels.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}has more or larger levels than a layout may
mote.grid @g shape [4] origin [0] boundary error levels [#mote.level<pointer, 1000000000>]

//--- no-body.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}needs a body of one block
func.func private @main()

//--- recursion.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}calls itself
func.func @main() {
  func.call @main() : () -> ()
  return
}

//--- signature.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}needs names and shapes that cover its arguments and results
func.func @main(%x: f32) attributes {mote.arguments = [{name = "x", shape = array<i64: 2>}]} {
  return
}

//--- syntax.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}custom op 'mote.partikles' is unknown
mote.partikles @s count 1

//--- touched.mlir
mote.particles @s count 1
mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @main() {
  // CHECK: .mlir:[[@LINE+1]]:{{.*}}can skip untouched cells only in dense grids of one shape
  mote.for_cells @g touched_only attributes {swept_with = [@s]} {
  ^bb0(%i: i32):
  }
  return
}

//--- type.mlir
func.func @main() {
  // CHECK: .mlir:[[@LINE+1]]:{{.*}}has a type that is neither a scalar nor a vector of its loop's lanes: 'f16'
  %x = arith.constant 1.0 : f16
  return
}

//--- verifier.mlir
// CHECK: .mlir:[[@LINE+1]]:{{.*}}@nothing is not a set or grid
mote.field @t of @nothing : f32 []

//--- window.mlir
mote.particles @s count 1
func.func @main() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // CHECK: .mlir:[[@LINE+1]]:{{.*}}needs a corner in one of its loop's windows
    %node = mote.locate window 0 [%p : i32] : i32
  }
  return
}

//--- with-a-race.mlir
mote.grid @g shape [4] origin [0] boundary error
mote.field @g.n of @g : i32 []
func.func @main() {
  %zero = arith.constant 0 : i32
  mote.for_cells @g {
  ^bb0(%i: i32):
    // CHECK: .mlir:[[@LINE+1]]:{{.*}}iterations would overwrite each other's values
    mote.store @g.n[%zero : i32] entry 0 = %i : i32
  }
  return
}
