// The reference pages say what the .td files say.
// DEFINE: %{check} = python3 %root/docs/reference/generate.py --check --llvm %llvm
// RUN: %{check}

// RUN: rm -rf %t && cp -r %root/docs/reference %t && sed -i 's/Reads one entry/Reads two entries/' %t/ops.md
// RUN: not %{check} --folder %t 2>&1 | FileCheck %s
// CHECK: ops.md is out of date
