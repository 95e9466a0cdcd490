# The default dataset. Your own file needs only the lines that differ from this one.
samples: 10000
seed: 0
labels: []               # any of: depth, mask, keypoints, measured_depth
renderer: fast           # fast or pybullet
meshes: auto             # auto, builtin, cad, or a folder of STL files
urdf: null               # your own URDF, in place of ours
tool: null               # ssg48, vacuum or none, in place of the pneumatic gripper
limits_rad: {}           # other ranges than the URDF's, such as {j1: [-1, 1]}; or limits_deg
reject_collisions: true  # draw again when a pose touches the floor or the arm

store: files             # files, or hdf5 for shards that each hold many samples
color: png               # png or jpeg; depth and masks are always PNG
jpeg_quality: 95         # 1 to 100

# Parts of config/randomized.yaml to switch on, and a folder of photographs for backgrounds.
randomize: {}
photos: null

# Hand-eye results of your own fixed cameras, which then take the place of those below.
calibration: []

# Settings for all cameras, such as {width: 640, height: 480}.
camera: {}

# The published cameras: 320 x 240, 60 degrees wide, clipped at 0.1 and 20 m.
cameras:
  cam1: {position_m: [0.85, -0.6, 0.6], look_at_m: [0, 0, 0.2], up: [0, 0, 1]}
  cam2: {position_m: [0.01, 0.01, 1.4], look_at_m: [0, 0, 0.1], up: [0, 1, 0]}
  cam3: {position_m: [-0.85, 0.6, 0.6], look_at_m: [0, 0, 0.2], up: [0, 0, 1]}
