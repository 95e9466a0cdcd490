format: 1
mode: eye_to_hand
camera:
  parent: base_link
  child: camera_optical
  xyz: [0.703458929, 0.106629829, 0.416356487]
  quat_xyzw: [-0.507405394, -0.646241041, 0.45227004, 0.346935288]
  sigma_m: [0.000220917, 0.000178841, 0.000406517]
  sigma_rad: [0.00047172, 0.000570986, 0.000299907]
target:
  parent: tool0
  child: target
  xyz: [-0.072866358, 0.087192707, 0.033785332]
  quat_xyzw: [0.999713357, -0.006790775, 0.013628641, 0.018475633]
  sigma_m: [6.6344e-05, 6.5958e-05, 0.000115877]
  sigma_rad: [0.000284807, 0.000346854, 0.000417483]
intrinsics:
  width: 1280
  height: 720
  k: [920.0, 0.0, 645.0, 0.0, 922.0, 355.0, 0.0, 0.0, 1.0]
  d: [0.08, -0.12, 0.0, 0.0, 0.0]
  model: plumb_bob
target_scale: 1.0
joint_offsets_rad: [0.0, -0.000604408, 0.005923718, 0.001559105, -0.004842713, 0.0]
joint_offsets_sigma_rad: [0.0, 0.000649502, 0.000563025, 0.000486205, 0.000341971, 0.0]
held_out: {rms_px: 0.872, rms_mm: 0.545}
outliers: [13, 15]
left_out: {}
fitted: [joint offsets]
verdict: good
