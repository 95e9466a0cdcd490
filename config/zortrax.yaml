# The five-axis Zortrax arm of Sánchez Tamayo (2016), "Teleoperación de un brazo robótico asistida
# por procesamiento de imágenes", Universidad de los Andes. Standard Denavit-Hartenberg.
# The thesis gives no limits. These are ours: elbow up, and the wrist within 90° of straight.
links:
  - {a_mm: 12.71, d_mm: 86.62, alpha_deg: 90, limits_deg: [-170, 170]}
  - {a_mm: 157.74, d_mm: 0, alpha_deg: 0, limits_deg: [0, 135]}
  - {a_mm: 182.6, d_mm: 0, alpha_deg: 0, limits_deg: [-135, 0]}
  - {a_mm: 0, d_mm: 0, alpha_deg: 90, limits_deg: [0, 180]}
  - {a_mm: 0, d_mm: 130.13, alpha_deg: 0, limits_deg: [-180, 180]}
