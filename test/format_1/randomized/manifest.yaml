format: 1
source: generated
counts: {samples: 2, requested: 2}
seed: 0
geometry: {name: builtin, sha256: 19497d4191cca216cec6b33e23812427aad28f4fce83b61444197b93b9ffe096}
renderer_revision: 1
labels: [depth, mask, measured_depth, keypoints]
store: hdf5
shard_samples: 256
color: jpeg
jpeg_quality: 95
config:
  samples: 2
  seed: 0
  labels: [depth, mask, measured_depth, keypoints]
  renderer: fast
  meshes: builtin
  limits_rad:
    j1: [-2.1476, 2.1476]
    j2: [-0.9601, 1.5119]
    j3: [-1.8826, 1.259]
    j4: [-1.8408, 1.8408]
    j5: [-1.5708, 1.5708]
    j6: [-3.1416, 3.1416]
  reject_collisions: true
  cameras:
    cam1:
      position_m: [0.85, -0.6, 0.6]
      look_at_m: [0.0, 0.0, 0.2]
      up: [0.0, 0.0, 1.0]
      width: 64
      height: 48
      fx: 55.42562584220408
      fy: 55.42562584220408
      cx: 32.0
      cy: 24.0
      near_m: 0.1
      far_m: 20.0
  tool: ssg48
  randomize:
    cameras:
      distance_m: [0.65, 1.4]
      elevation_deg: [5.0, 70.0]
      azimuth_deg: [-180.0, 180.0]
      aim_m: [0.0, 0.1]
      roll_deg: [-15.0, 15.0]
      hfov_deg: [45.0, 75.0]
      cut_off_share: 0.2
    links:
      saturation: [0.0, 0.9]
      brightness: [0.2, 1.0]
      roughness: [0.2, 0.9]
      metalness: [0.0, 0.6]
      textured_share: 0.3
      own_look_share: 0.3
    surroundings:
      room_m: [3.6, 7.0]
      table_m: [0.9, 1.8]
      furniture: [4, 9]
      photo_share: 0.8
    lights:
      count: [2, 3]
      elevation_deg: [20.0, 85.0]
      strength: [0.6, 1.1]
      ambient: [0.3, 0.6]
      temperature_k: [3500.0, 8000.0]
      with_shadows: [1, 2]
    distractors:
      count: [2, 8]
      size_m: [0.03, 0.2]
    occluders:
      share: 0.3
      size_m: [0.03, 0.12]
    antialiasing:
      samples: [2, 2]
    distortion:
      k1: [-0.15, 0.1]
      k2: [0.0, 0.05]
      tangential: [-0.002, 0.002]
    blur:
      sigma_px: [0.0, 0.8]
    exposure:
      gain: [0.7, 1.3]
    noise:
      sigma: [0.0, 5.0]
    depth:
      noise_m: [0.001, 0.004]
      holes_share: [0.0, 0.04]
      edge_holes_share: [0.2, 0.9]
  store: hdf5
  color: jpeg
  jpeg_quality: 95
cameras:
- size: [64, 48]
  depth_range_m: [0.1, 20.0]
robot:
  origins:
  - [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 1.0]
  - [0.0234207, 0.0, 0.1105, -0.707106781187, 0.0, 0.0, 0.707106781187]
  - [0.0, -0.18, 0.0, 0.707106781187, -0.707106781187, 0.0, 0.0]
  - [0.0435, 0.0, 0.0, 0.0, 0.707106781187, 0.707106781187, 0.0]
  - [0.0, 0.0, -0.17635, -0.707106781187, 0.0, 0.0, 0.707106781187]
  - [0.0, 0.0, 0.0, 0.707106781187, 0.0, 0.0, 0.707106781187]
  axes:
  - [0.0, 0.0, 1.0]
  - [0.0, 0.0, 1.0]
  - [0.0, 0.0, -1.0]
  - [0.0, 0.0, -1.0]
  - [0.0, 0.0, -1.0]
  - [0.0, 0.0, -1.0]
  limits_rad:
  - [-2.1476, 2.1476]
  - [-0.9601, 1.5119]
  - [-1.8826, 1.259]
  - [-1.8408, 1.8408]
  - [-1.5708, 1.5708]
  - [-3.1416, 3.1416]
  tool0: [0.0, 0.0, -0.037, 1.0, 0.0, 0.0, 0.0]
  tcp: [0.0, 0.0, -0.142, 0.707106781187, 0.0, -0.707106781187, 0.0]
promises:
  limits_rad:
  - [-2.1476, 2.1476]
  - [-0.9601, 1.5119]
  - [-1.8826, 1.259]
  - [-1.8408, 1.8408]
  - [-1.5708, 1.5708]
  - [-3.1416, 3.1416]
  collision_free: true
  wrist_in_frame: []
