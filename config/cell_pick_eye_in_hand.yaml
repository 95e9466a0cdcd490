# Picking with a camera on the wrist. Measure your own cell, and change every line.
# Boxes are given by their sides and their centre. Make them generous.
table_z_m: 0.0          # The table's top in base_link: 0 when the base stands on it.
tool: ssg48
mounted:                # In tool0: z points out of the flange.
  - {name: camera, size_m: [0.04, 0.07, 0.04], xyz_m: [0.05, 0, 0.035]}
obstacles:              # In base_link: x points forward, z up.
  - {name: camera stand, size_m: [0.05, 0.05, 0.5], xyz_m: [0.2, -0.36, 0.25]}
  - {name: bin, size_m: [0.2, 0.2, 0.05], xyz_m: [0.04, 0.25, 0.025]}
limits_deg:             # Narrower limits spare the cables.
  j6: [-90, 90]
place_m: [0.04, 0.25, 0.075]  # An object's underside is brought here, and it is let go.
