# The arm exoskeleton of Sánchez Tamayo (2016), "Teleoperación de un brazo robótico asistida por
# procesamiento de imágenes", Universidad de los Andes. docs/leader-arm.md explains each key.
baud: 115200
max_count: 1023

links:  # Standard Denavit-Hartenberg.
  - {a_mm: 0, d_mm: 28, alpha_deg: 90}
  - {a_mm: 90, d_mm: -28, alpha_deg: 0}
  - {a_mm: 70, d_mm: 0, alpha_deg: 0}
  - {a_mm: 0, d_mm: 25, alpha_deg: -90}
  - {a_mm: 281.77, d_mm: -59.23, alpha_deg: 0}  # a_mm fits the operator.
  - {a_mm: 0, d_mm: 75, alpha_deg: -90}
  - {a_mm: 0, d_mm: 260, alpha_deg: -90, fixed: true}  # d_mm fits the operator.
  - {a_mm: 0, d_mm: 0, alpha_deg: 90}
  - {a_mm: 0, d_mm: 75, alpha_deg: 0, fixed: true}

# The published line, without its correction for each joint, which depends on how the shaft is
# mounted. Find yours with `parol6 leader fit`.
potentiometers:
  - {deg_per_count: 0.2326, deg_at_zero: 4.53}
  - {deg_per_count: 0.2326, deg_at_zero: 4.53}
  - {deg_per_count: 0.2326, deg_at_zero: 4.53}
  - {deg_per_count: 0.2326, deg_at_zero: 4.53}
  - {deg_per_count: 0.2326, deg_at_zero: 4.53}
  - {deg_per_count: 0.2326, deg_at_zero: 4.53}
  - {deg_per_count: 0.2326, deg_at_zero: 4.53}

workspace:  # The scale, 1 / 1.3, and the offset are the published ones.
  scale: 0.769231
  offset_mm: [0, 0, 180]
  smoothing_s: 0.05
  clutch: true
