# The poses of Escobar-Pereira (2026): uniform inside the limits of the maker's URDF, with none
# rejected. The real arm cannot reach about 35% of them, and some lie in the floor.
limits_rad:
  j1: [-1.7, 1.7]
  j2: [-0.98, 1.0]
  j3: [-2.0, 1.3]
  j4: [-2.0, 2.0]
  j5: [-2.1, 2.1]
  j6: [-3.1, 3.1]
reject_collisions: false
