#include "compiler/dialect/Dialect.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/LLVMIR/LLVMDialect.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;

static ParseResult parseBoundaries(OpAsmParser &parser, DenseI32ArrayAttr &result) {
  SmallVector<int32_t> boundaries;
  const auto parseWord = [&]() -> ParseResult {
    StringRef word;
    if (parser.parseKeyword(&word))
      return failure();
    const std::optional<mote::Boundary> boundary = mote::symbolizeBoundary(word);
    if (!boundary)
      return parser.emitError(parser.getCurrentLocation(), "expected error, periodic, clamp or zero");
    boundaries.push_back(int32_t(*boundary));
    return success();
  };
  if (succeeded(parser.parseOptionalLSquare())
          ? parser.parseCommaSeparatedList(parseWord) || parser.parseRSquare()
          : bool(parseWord()))
    return failure();
  result = parser.getBuilder().getDenseI32ArrayAttr(boundaries);
  return success();
}

static void printBoundaries(OpAsmPrinter &printer, Operation *, DenseI32ArrayAttr boundaries) {
  printer << (boundaries.size() > 1 ? "[" : "");
  llvm::interleaveComma(boundaries.asArrayRef(), printer,
                        [&](int32_t each) { printer << stringifyBoundary(mote::Boundary(each)); });
  printer << (boundaries.size() > 1 ? "]" : "");
}

#include "compiler/dialect/Dialect.cpp.inc"
#include "compiler/dialect/Enums.cpp.inc"
#include "compiler/dialect/Interfaces.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "compiler/dialect/Attributes.cpp.inc"

#define GET_OP_CLASSES
#include "compiler/dialect/Ops.cpp.inc"

namespace mote {

static constexpr StringLiteral kRemarks = "remarks";

void MoteDialect::initialize() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "compiler/dialect/Attributes.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "compiler/dialect/Ops.cpp.inc"
      >();
}

Operation *MoteDialect::materializeConstant(OpBuilder &builder, Attribute value, Type type, Location loc) {
  return arith::ConstantOp::materialize(builder, value, type, loc);
}

void registerDialects(DialectRegistry &registry) {
  registry.insert<MoteDialect, arith::ArithDialect, func::FuncDialect, LLVM::LLVMDialect, math::MathDialect,
                  scf::SCFDialect, vector::VectorDialect>();
}

bool isCold(Operation *op) { return op && (op->hasAttr(kColdAttribute) || isCold(op->getParentOp())); }

ArrayRef<int32_t> getCombiners(ParallelLoop loop) {
  const auto combiners = loop->getAttrOfType<DenseI32ArrayAttr>(kCombinersAttribute);
  return combiners ? combiners.asArrayRef() : ArrayRef<int32_t>();
}

SmallVector<StringRef> getRemarks(ParallelLoop loop) {
  auto remarks = loop->getAttrOfType<ArrayAttr>(kRemarks);
  return remarks ? llvm::to_vector(remarks.getAsValueRange<StringAttr>()) : SmallVector<StringRef>();
}

void addRemark(ParallelLoop loop, const Twine &text) {
  SmallVector<StringRef> remarks = getRemarks(loop);
  const std::string line = text.str();
  if (llvm::is_contained(remarks, line))
    return;
  remarks.push_back(line);
  loop->setAttr(kRemarks, Builder(loop->getContext()).getStrArrayAttr(remarks));
}

bool GridOp::isSparse() {
  return getLevels() && llvm::any_of(getLevels()->getAsRange<LevelAttr>(),
                                     [](LevelAttr level) { return level.getKind() != LevelKind::Dense; });
}

std::pair<int64_t, int64_t> GridOp::getCellRange(unsigned axis) {
  if (getShape().empty() || getExtent())
    return {-kIndexLimit, kIndexLimit};
  return {getOrigin()[axis], getOrigin()[axis] + getShape()[axis] - 1};
}

std::optional<std::pair<int64_t, int64_t>> GridOp::getLegalRange(unsigned axis) {
  if (getBoundary(axis) != Boundary::Error)
    return std::pair(-kIndexLimit, kIndexLimit);
  return getExtent() ? std::nullopt : std::optional(getCellRange(axis));
}

bool GridOp::hasSameCells(GridOp other) {
  return other == *this || (!getExtent() && !other.getExtent() && getShape() == other.getShape() &&
                            getOrigin() == other.getOrigin());
}

int64_t FieldOp::getEntryCount() { return llvm::product_of(getShape()); }

unsigned StencilAttr::getTableStart(unsigned axis, unsigned table) const {
  int64_t start = table ? table * getSize()[axis] : 0;
  for (unsigned earlier = 0; earlier < axis; ++earlier)
    start += getTables()[earlier] * getSize()[earlier];
  return start;
}

} // namespace mote
