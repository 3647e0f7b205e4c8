// Every error of a verifier, and of the check on IR files, is spelled out by some test in this folder.
// DEFINE: %{sources} = %root/compiler/dialect/Verifiers.cpp %root/compiler/driver/IrFile.cpp \
// DEFINE:   %root/compiler/analysis/LoopRules.cpp %root/compiler/dialect/DerivativeVerifiers.cpp
// RUN: python3 %S/Inputs/untested_errors.py %S %{sources}

// RUN: not python3 %S/Inputs/untested_errors.py %S/Inputs %{sources} 2>&1 | FileCheck %s --check-prefix=NONE
// NONE: cannot nest in another parallel loop
// NONE: calls itself
