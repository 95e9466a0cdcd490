# Picking under a fixed camera. Measure your own cell, and change every line.
# Boxes are given by their sides and their centre. Make them generous.
table_z_m: 0.0          # The table's top in base_link: 0 when the base stands on it.
tool: ssg48
obstacles:              # In base_link: x points forward, z up.
  - {name: camera stand, size_m: [0.08, 0.08, 0.52], xyz_m: [0.63, 0.16, 0.26]}
  - {name: bin, size_m: [0.2, 0.2, 0.05], xyz_m: [0.04, 0.25, 0.025]}
place_m: [0.04, 0.25, 0.075]  # An object's underside is brought here, and it is let go.
