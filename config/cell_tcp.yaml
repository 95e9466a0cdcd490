# A pointer on the flange, and a pin for it to touch. Measure your own cell, and change every line.
# Boxes are given by their sides and their centre. Make them generous.
table_z_m: 0.0          # The table's top in base_link: 0 when the base stands on it.
tool: none              # none, pneumatic, ssg48 or vacuum.
tip:                    # In tool0. While you jog, this box alone may touch things.
  {name: pointer, size_m: [0.02, 0.02, 0.11], xyz_m: [0, 0, 0.055]}
obstacles:              # In base_link: x points forward, z up.
  - {name: pin, size_m: [0.01, 0.01, 0.06], xyz_m: [0.24, 0, 0.03]}
