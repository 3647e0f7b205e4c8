mote_mlir_library(MoteDialect DerivativeVerifiers.cpp Dialect.cpp Folders.cpp Schema.cpp Verifiers.cpp LINK MoteAbi)
mote_tablegen(MoteDialect Ops.td
  Dialect.h.inc -gen-dialect-decls Dialect.cpp.inc -gen-dialect-defs
  Enums.h.inc -gen-enum-decls Enums.cpp.inc -gen-enum-defs
  Attributes.h.inc -gen-attrdef-decls Attributes.cpp.inc -gen-attrdef-defs
  Ops.h.inc -gen-op-decls Ops.cpp.inc -gen-op-defs)
mote_tablegen(MoteDialect Base.td
  Interfaces.h.inc -gen-op-interface-decls Interfaces.cpp.inc -gen-op-interface-defs)
