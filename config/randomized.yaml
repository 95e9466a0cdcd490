# A robot in a room, with every label. Each pair is a range that is drawn from evenly, and each
# share a chance from 0 to 1.
#
# Your own file can start from this one with `preset: randomized`. Under `randomize`, a part
# that you name takes these values unless you give others, and `false` switches it off.
labels: [depth, mask, keypoints, measured_depth]
tool: ssg48

randomize:
  cameras:                      # On a hemisphere, in place of the configured positions and lenses.
    distance_m: [0.65, 1.4]
    elevation_deg: [5, 70]
    azimuth_deg: [-180, 180]
    aim_m: [0, 0.1]             # From the arm's middle.
    roll_deg: [-15, 15]
    hfov_deg: [45, 75]
    cut_off_share: 0.2          # These come closer, and aim at one end of the arm.
  links:
    saturation: [0, 0.9]
    brightness: [0.2, 1]
    roughness: [0.2, 0.9]
    metalness: [0, 0.6]
    textured_share: 0.3
    own_look_share: 0.3         # The other links share two filaments, as a printed arm does.
  surroundings:                 # A table in a furnished room.
    room_m: [3.6, 7]
    table_m: [0.9, 1.8]
    furniture: [4, 9]
    photo_share: 0.8            # With `photos`: how often one of them stands in for the room.
  lights:
    count: [2, 3]
    elevation_deg: [20, 85]
    strength: [0.6, 1.1]        # Of all together.
    ambient: [0.3, 0.6]
    temperature_k: [3500, 8000]
    with_shadows: [1, 2]
  distractors:                  # They stand on the table.
    count: [2, 8]
    size_m: [0.03, 0.2]
  occluders:                    # Between a camera and the arm.
    share: 0.3
    size_m: [0.03, 0.12]
  antialiasing:
    samples: [2, 2]             # Along a pixel's side.
  distortion:
    k1: [-0.15, 0.1]
    k2: [0, 0.05]               # Added to what keeps the lens from folding over.
    tangential: [-0.002, 0.002]
  blur:
    sigma_px: [0, 0.8]
  exposure:
    gain: [0.7, 1.3]
  noise:
    sigma: [0, 5]               # Grey levels.
  depth:                        # For the label measured_depth. The label depth stays exact.
    noise_m: [0.001, 0.004]     # At 1 m. It grows with the square of the distance.
    holes_share: [0, 0.04]
    edge_holes_share: [0.2, 0.9]
