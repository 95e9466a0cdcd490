# A fixed camera, and the board on the flange. Measure your own cell, and change every line.
# Boxes are given by their sides and their centre. Make them generous.
table_z_m: 0.0          # The table's top in base_link: 0 when the base stands on it.
tool: none              # none, pneumatic, ssg48 or vacuum.
mounted:                # In tool0: z points out of the flange.
  - {name: board, size_m: [0.19, 0.25, 0.03], xyz_m: [0, 0, 0.04]}
obstacles:              # In base_link: x points forward, z up.
  - {name: camera stand, size_m: [0.08, 0.08, 0.52], xyz_m: [0.63, 0.16, 0.26]}
