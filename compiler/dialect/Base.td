// The dialect, with the enums, types and interfaces that its ops share.
#ifndef MOTE_BASE_TD
#define MOTE_BASE_TD

include "mlir/IR/AttrTypeBase.td"
include "mlir/IR/EnumAttr.td"
include "mlir/IR/OpBase.td"
include "mlir/IR/SymbolInterfaces.td"
include "mlir/Interfaces/InferTypeOpInterface.td"
include "mlir/Interfaces/SideEffectInterfaces.td"

def Mote_Dialect : Dialect {
  let name = "mote";
  let cppNamespace = "::mote";
  let summary = "Particle sets, grids and the parallel loops over them";
  let description = [{
    Values are scalars: the front end splits a tensor into its entries. A particle is its id and a
    cell is its `i32` indices. A kernel is a public `func.func`. Arithmetic and serial control flow come
    from `arith`, `math` and `scf`. After vectorization a value that differs between lanes is a `vector`,
    and ops with effects take a mask.
  }];
  let dependentDialects = ["::mlir::arith::ArithDialect"];
  let hasConstantMaterializer = 1;
  let useDefaultAttributePrinterParser = 1;
}

class Mote_Op<string mnemonic, list<Trait> traits = []> : Op<Mote_Dialect, mnemonic, traits> {
  string maskFormat = " (`mask` $mask^ `:` type($mask))? attr-dict";
}

class Mote_Enum<string name, string summary, list<I32EnumAttrCase> cases> : I32EnumAttr<name, summary, cases> {
  let cppNamespace = "::mote";
}

def Mote_Combiner : Mote_Enum<"Combiner", "how contributions combine", [
  I32EnumAttrCase<"Add", 0, "add">, I32EnumAttrCase<"Min", 1, "min">, I32EnumAttrCase<"Max", 2, "max">,
  I32EnumAttrCase<"Or", 3, "or">, I32EnumAttrCase<"And", 4, "and">]>;

def Mote_Boundary : Mote_Enum<"Boundary", "what an index outside a grid means", [
  I32EnumAttrCase<"Error", 0, "error">, I32EnumAttrCase<"Periodic", 1, "periodic">,
  I32EnumAttrCase<"Clamp", 2, "clamp">, I32EnumAttrCase<"Zero", 3, "zero">]>;

def Mote_SetLayout : Mote_Enum<"SetLayout", "how particles are stored", [
  I32EnumAttrCase<"Aosoa", 0, "aosoa">, I32EnumAttrCase<"Soa", 1, "soa">, I32EnumAttrCase<"Aos", 2, "aos">]>;

def Mote_LevelKind : Mote_Enum<"LevelKind", "a kind of SNode", [
  I32EnumAttrCase<"Dense", 0, "dense">, I32EnumAttrCase<"Bitmasked", 1, "bitmasked">,
  I32EnumAttrCase<"Pointer", 2, "pointer">, I32EnumAttrCase<"Hash", 3, "hash">]>;

def Mote_LevelAttr : AttrDef<Mote_Dialect, "Level"> {
  let mnemonic = "level";
  let summary = "One level of an SNode tree, with its cells per axis (0 for `hash`)";
  let parameters = (ins EnumParameter<Mote_LevelKind>:$kind, "int64_t":$side);
  let assemblyFormat = "`<` $kind `,` $side `>`";
}

def Mote_ColumnAttr : AttrDef<Mote_Dialect, "Column"> {
  let mnemonic = "column";
  let summary = "One entry of a field";
  let parameters = (ins "::mlir::FlatSymbolRefAttr":$field, "unsigned":$entry);
  let assemblyFormat = "`<` $field `,` $entry `>`";
}

def Mote_Scalar : AnyTypeOf<[I1, I32, I64, F32, F64], "any scalar">;
class Mote_Lanes<list<Type> types, string name>
    : AnyTypeOf<!listconcat(types, [FixedVectorOfRankAndType<[1], types>]), name # ", or one per lane">;
def Mote_Value : Mote_Lanes<[I1, I32, I64, F32, F64], "any scalar">;
def Mote_Number : Mote_Lanes<[I32, I64, F32, F64], "any scalar but i1">;
def Mote_Float : Mote_Lanes<[F32, F64], "f32 or f64">;
def Mote_Integer : Mote_Lanes<[I32, I64], "i32 or i64">;
def Mote_Index : Mote_Lanes<[I32], "i32">;
def Mote_Long : Mote_Lanes<[I64], "i64">;
def Mote_Bool : Mote_Lanes<[I1], "i1">;
def Mote_Mask : Optional<FixedVectorOfRankAndType<[1], [I1]>>;

def Mote_ParallelLoop : OpInterface<"ParallelLoop"> {
  let cppNamespace = "::mote";
  let description = [{
    A loop whose iterations run in any order. It never nests in another. Its first region is the body,
    whose arguments are the element and, once vectorized, a mask. Result `k` is the total of the body's
    `mote.reduce k` ops, or the combiner's identity if none ran.
  }];
  let extraSharedClassDeclaration = [{
    ::mlir::Block &body() { return $_op->getRegion(0).front(); }
    /// The SIMD width, 1 until the loop is vectorized.
    int64_t lanes() {
      auto width = $_op->template getAttrOfType<::mlir::IntegerAttr>("lanes");
      return width ? width.getInt() : 1;
    }
    ::mlir::Block::BlockArgListType element() { return body().getArguments().drop_back(lanes() > 1); }
  }];
}

def Mote_Masked : OpInterface<"Masked"> {
  let cppNamespace = "::mote";
  let description = "An op that, once vectorized, acts only in the lanes of its mask.";
  let methods = [
    InterfaceMethod<"The mask, or null.", "::mlir::Value", "getMask">,
    InterfaceMethod<"The mask operand.", "::mlir::MutableOperandRange", "getMaskMutable">];
}

def Mote_FieldAccess : OpInterface<"FieldAccess"> {
  let cppNamespace = "::mote";
  let description = "A load, store or accumulation of one entry of a field.";
  let methods = [
    InterfaceMethod<"The field.", "::mlir::FlatSymbolRefAttr", "getFieldAttr">,
    InterfaceMethod<"The row-major entry of the field's tensor.", "uint32_t", "getEntry">,
    InterfaceMethod<"The particle id or cell index; none for a global.", "::mlir::OperandRange", "getIndices">,
    InterfaceMethod<"The index operands.", "::mlir::MutableOperandRange", "getIndicesMutable">];
}

defvar Mote_UsesSymbols = DeclareOpInterfaceMethods<SymbolUserOpInterface>;

#endif
