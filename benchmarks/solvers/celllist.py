"""A counting-sort cell list, as Taichi users write one."""

import taichi as ti


@ti.data_oriented
class CellList:
    def __init__(self, count, side, size):
        self.side, self.size = side, size
        self.start, self.fill = ti.field(int, side**3 + 1), ti.field(int, side**3)
        self.order = ti.field(int, count)

    @ti.func
    def cell(self, x):
        return ti.math.clamp(ti.floor(x / self.size, int), 0, self.side - 1)

    @ti.func
    def flat(self, c):
        return (c[0] * self.side + c[1]) * self.side + c[2]

    @ti.kernel
    def build(self, x: ti.template()):
        for c in self.fill:
            self.fill[c] = 0
        for p in x:
            self.fill[self.flat(self.cell(x[p]))] += 1
        ti.loop_config(serialize=True)
        for c in range(self.side**3):
            self.start[c + 1] = self.start[c] + self.fill[c]
            self.fill[c] = self.start[c]
        for p in x:
            self.order[ti.atomic_add(self.fill[self.flat(self.cell(x[p]))], 1)] = p
