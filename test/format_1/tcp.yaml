format: 1
tcp:
  parent: tool0
  xyz: [0.030019265, -0.01991241, 0.100128436]
  sigma_m: [0.000188296, 0.000272147, 0.00014368]
pivot: [0.219967283, 0.029780581, 0.050358257]
rank: 6
condition: 3.329886
held_out: {rms_mm: 0.4348}
outliers: []
verdict: good
