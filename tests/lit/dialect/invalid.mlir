// RUN: mote-opt %s --split-input-file --verify-diagnostics

// expected-error @below {{needs a size per axis, unless its root is a hash}}
mote.grid @g shape [4] origin [0, 0] boundary error

// -----

// expected-error @below {{has an axis that is empty or reaches beyond 2^30}}
mote.grid @g shape [2000000000] origin [0] boundary error

// -----

// expected-error @below {{has an empty level, or a hash below its root}}
mote.grid @g shape [4] origin [0] boundary error levels [#mote.level<pointer, 2>, #mote.level<hash, 0>]

// -----

// expected-error @below {{needs one initial value of its type per entry}}
mote.field @t : f32 [2] = [1.0 : f32]

// -----

// expected-error @below {{@nothing is not a set or grid}}
mote.field @t of @nothing : f32 []

// -----

mote.particles @s count 1
func.func @nested() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{cannot nest in another parallel loop}}
    mote.for_particles @s {
    ^bb0(%q: i32):
    }
  }
  return
}

// -----

mote.grid @g shape [4, 4] origin [0, 0] boundary error
mote.field @g.m of @g : f32 []
func.func @too_few_indices(%i: i32) {
  // expected-error @below {{needs 2 indices for @g, not 1}}
  %m = mote.load @g.m[%i : i32] entry 0 : f32
  return
}

// -----

mote.field @t : f32 [2]
func.func @no_such_entry() {
  // expected-error @below {{has no such entry of this type}}
  %t = mote.load @t[] entry 2 : f32
  return
}

// -----

mote.particles @s count 1
mote.field @t : f32 []
func.func @racing_global(%x: f32) {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{a global takes no indices, and only serial code writes it}}
    mote.store @t[] entry 0 = %x : f32
  }
  return
}

// -----

mote.particles @s count 1
func.func @other_combiner(%x: f32) {
  %sum = mote.for_particles @s -> f32 attributes {combiners = array<i32: 0>} {
  ^bb0(%p: i32):
    // expected-error @below {{needs an enclosing parallel loop with such a result}}
    mote.reduce 0 max %x : f32
  }
  return
}

// -----

mote.particles @s count 1
func.func @unlocated_node() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{needs a node located in one of the loop's windows}}
    %m = mote.tile_load tile 0 at %p : i32 [%p : i32] -> f32
  }
  return
}

// -----

mote.particles @s count 1
mote.field @s.x of @s : f32 [1]
func.func @period_per_particle(%r: f32) {
  mote.for_particles @s {
  ^bb0(%p: i32):
    %x = mote.load own @s.x[%p : i32] entry 0 : f32
    // expected-error @below {{needs a period from outside the parallel loop}}
    mote.near @s.x at [%x : f32] radius %r : f32 period [%x : f32] {
    ^bb0(%q: i32, %d: f32):
      mote.yield
    }
  }
  return
}

// -----

// expected-error @below {{needs 1 to 4 axes}}
mote.grid @g shape [1, 1, 1, 1, 1] origin [0, 0, 0, 0, 0] boundary error

// -----

// expected-error @below {{has no entries}}
mote.field @t : f32 [0]

// -----

func.func @no_such_field() {
  // expected-error @below {{@t is not a mote.field}}
  %t = mote.load @t[] entry 0 : f32
  return
}

// -----

mote.particles @s count 1
func.func @two_ids() {
  // expected-error @below {{has the wrong number of arguments}}
  mote.for_particles @s {
  ^bb0(%p: i32, %q: i32):
  }
  return
}

// -----

mote.particles @s count 1
func.func @float_id() {
  // expected-error @below {{has an argument of the wrong type}}
  mote.for_particles @s {
  ^bb0(%p: f32):
  }
  return
}

// -----

mote.particles @s count 1
func.func @no_combiner() {
  // expected-error @below {{needs a combiner per result}}
  %sum = mote.for_particles @s -> f32 {
  ^bb0(%p: i32):
  }
  return
}

// -----

mote.particles @s count 1
func.func @family_alone() {
  // expected-error @below {{needs a key, a family and windows together}}
  mote.for_particles @s attributes {family = 0 : i32} {
  ^bb0(%p: i32):
  }
  return
}

// -----

mote.particles @s count 1
mote.field @s.x of @s : f32 [1]
func.func @tile_of_particles() {
  // expected-error @below {{needs windows with the key's axes, whose tiles hold up to four grid columns of one type}}
  mote.for_particles @s attributes {family = 0 : i32, windows = [#mote.window<[2] shift [0] to [0] [<adds false, [<@s.x, 0>]>]>]} {
  ^bb0(%p: i32):
  } key {
  ^bb0(%q: i32):
    mote.yield %q : i32
  }
  return
}

// -----

mote.particles @s count 1
mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @no_such_tile() {
  mote.for_particles @s attributes {family = 0 : i32, windows = [#mote.window<[2] shift [0] to [0] [<adds false, [<@g.m, 0>]>]>]} {
  ^bb0(%p: i32):
    %node = mote.locate window 0 [%p : i32] : i32
    // expected-error @below {{names no tile of its kind}}
    %m = mote.tile_load tile 1 at %node : i32 [%p : i32] -> f32
  } key {
  ^bb0(%q: i32):
    mote.yield %q : i32
  }
  return
}

// -----

mote.particles @s count 1
mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @too_few_weights(%w: f32) {
  mote.for_particles @s attributes {family = 0 : i32, windows = [#mote.window<[2] shift [0] to [0] [<adds false, [<@g.m, 0>]>]>]} {
  ^bb0(%p: i32):
    %node = mote.locate window 0 [%p : i32] : i32
    // expected-error @below {{needs a weight per table entry, and a value per term and column}}
    %m = mote.gather tile 0 at %node : i32 <start [0] size [2] tables [1] terms [0]> (%w : f32) -> f32
  } key {
  ^bb0(%q: i32):
    mote.yield %q : i32
  }
  return
}

// -----

mote.particles @s count 1
mote.field @s.x of @s : f32 [1]
func.func @too_many_periods(%r: f32) {
  // expected-error @below {{needs 1 to 3 axes, and a period for none or all}}
  mote.near @s.x at [%r : f32] radius %r : f32 period [%r, %r : f32, f32] {
  ^bb0(%q: i32, %d: f32):
    mote.yield
  }
  return
}

// -----

mote.particles @s count 1
mote.field @s.x of @s : f32 [1]
func.func @yield_without_result(%r: f32) {
  // expected-error @below {{must carry and yield the types of its results}}
  mote.near @s.x at [%r : f32] radius %r : f32 {
  ^bb0(%q: i32, %d: f32):
    mote.yield %d : f32
  }
  return
}

// -----

mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @search_in_grid(%r: f32) {
  // expected-error @below {{needs a particle field with the shape and type of `at`}}
  mote.near @g.m at [%r : f32] radius %r : f32 {
  ^bb0(%q: i32, %d: f32):
    mote.yield
  }
  return
}

// -----

mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @serial_scatter(%i: i32, %x: f32) {
  // expected-error @below {{needs an enclosing parallel loop}}
  mote.accumulate @g.m[%i : i32] entry 0 add %x : f32
  return
}

// -----

mote.particles @s count 1
mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @parallel_clear() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{belongs in serial code}}
    mote.clear @g
  }
  return
}

// -----

mote.particles @s count 1
mote.field @s.x of @s : f32 [1]
mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @copy_across_owners() {
  // expected-error @below {{needs two fields of one owner and type}}
  mote.copy @s.x to @g.m
  return
}

// -----

mote.particles @s count 1
mote.field @s.x of @s : f32 [1]
func.func @emit_without_values() {
  // expected-error @below {{needs a value for each entry of each field}}
  mote.emit @s()
  return
}

// -----

mote.particles @s count 1
func.func @parallel_emit_with_id() {
  mote.for_particles @s {
  ^bb0(%p: i32):
    // expected-error @below {{gives no id in a parallel loop}}
    %id = mote.emit @s() -> i32
  }
  return
}

// -----

func.func @pick_of_other_type(%i: i32) {
  // expected-error @below {{needs values of its result's type}}
  %x = mote.pick %i : i32 of %i : i32 -> f32
  return
}

// -----

mote.particles @s count 1
mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @too_many_offsets() {
  mote.for_particles @s attributes {family = 0 : i32, windows = [#mote.window<[2] shift [0] to [0] [<adds false, [<@g.m, 0>]>]>]} {
  ^bb0(%p: i32):
    %node = mote.locate window 0 [%p : i32] : i32
    // expected-error @below {{needs an offset per axis, and a value per column of the tile that it uses}}
    %m = mote.tile_load tile 0 at %node : i32 [%p, %p : i32, i32] -> f32
  } key {
  ^bb0(%q: i32):
    mote.yield %q : i32
  }
  return
}

// -----

mote.particles @s count 1
mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @stencil_past_window(%w: f32) {
  mote.for_particles @s attributes {family = 0 : i32, windows = [#mote.window<[2] shift [0] to [0] [<adds false, [<@g.m, 0>]>]>]} {
  ^bb0(%p: i32):
    %node = mote.locate window 0 [%p : i32] : i32
    // expected-error @below {{needs a stencil inside its window, whose terms name its tables}}
    %m = mote.gather tile 0 at %node : i32 <start [1] size [2] tables [1] terms [0]> (%w : f32) -> f32
  } key {
  ^bb0(%q: i32):
    mote.yield %q : i32
  }
  return
}

// -----

mote.particles @s count 1
mote.grid @g shape [4] origin [0] boundary error
func.func @repeated_clear() {
  // expected-error @below {{clears a grid twice}}
  mote.for_particles @s attributes {clears = [@g, @g]} {
  ^bb0(%p: i32):
  }
  return
}

// -----

mote.particles @s count 1
mote.field @s.x of @s : f32 [1]
func.func @reach_alone(%x: f32) {
  // expected-error @below {{needs a reach and an extent of the position's type together, and a positive scale}}
  mote.near @s.x at[%x : f32] radius %x : f32 reach %x : f32 {
  ^bb0(%q: i32, %d: f32):
    mote.yield
  }
  return
}

// -----

mote.particles @s count 1
mote.field @s.a of @s : f32 []
mote.field @s.b of @s : f32 []
func.func @swap_in_a_set() {
  // expected-error @below {{can swap only the fields of a dense grid}}
  mote.copy swap @s.a to @s.b
  return
}

// -----

// expected-error @below {{needs one boundary, or one per axis}}
mote.grid @g shape [4, 4, 4] origin [0, 0, 0] boundary [zero, clamp]

// -----

// expected-error @below {{needs a spacing above zero per axis}}
mote.grid @g shape [4] origin [0] boundary error spacing [0.0]

// -----

// expected-error @below {{needs a shape, and a hidden global of 13 i64 as its extent}}
mote.grid @g shape [4] origin [0] boundary error extent @nothing

// -----

mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @bits_of_floats(%i: i32, %x: f32) {
  mote.for_cells @g {
  ^bb0(%c: i32):
    // expected-error @below {{cannot combine values of this type in this way}}
    mote.accumulate @g.m[%i : i32] entry 0 or %x : f32
  }
  return
}

// -----

mote.grid @g shape [4] origin [0] boundary error
func.func @fixed(%n: i64) {
  // expected-error @below {{needs a grid with an extent, and an origin and a size per axis}}
  mote.resize @g origin [%n] shape [%n]
  return
}

// -----

mote.grid @g shape [4] origin [0] boundary error
mote.field @g.m of @g : f32 []
func.func @line(%x: f64) {
  // expected-error @below {{needs a float field of a dense grid with 2 or 3 axes, and a whole placement}}
  mote.load_distance @g.m, "a.stl" placed [%x]
  return
}

// -----

mote.particles @dust count 4 wide_ids
mote.field @dust.m of @dust : f32 []
func.func @narrow_id(%id: i32) {
  // expected-error @below {{needs indices of type 'i64' for @dust}}
  %m = mote.load @dust.m[%id : i32] entry 0 : f32
  return
}
