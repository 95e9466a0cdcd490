image_width: 64
image_height: 48
camera_name: cam1
camera_matrix:
  rows: 3
  cols: 3
  data: [55.42562584220408, 0.0, 32.0, 0.0, 55.42562584220408, 24.0, 0.0, 0.0, 1.0]
distortion_model: plumb_bob
distortion_coefficients:
  rows: 1
  cols: 5
  data: [0.0, 0.0, 0.0, 0.0, 0.0]
rectification_matrix:
  rows: 3
  cols: 3
  data: [1.0, 0.0, 0.0, 0.0, 1.0, 0.0, 0.0, 0.0, 1.0]
projection_matrix:
  rows: 3
  cols: 4
  data: [55.42562584220408, 0.0, 32.0, 0.0, 0.0, 55.42562584220408, 24.0, 0.0, 0.0, 0.0, 1.0, 0.0]
