<?xml version="1.0"?>
<!--
  The PAROL6 with its pneumatic gripper in the side mount.

  Joint origins, axes, masses and limits are the maker's figures; the limits are the real arm's.
  The body is this project's own, made of boxes and cylinders so that it needs no mesh files.
  Inertias are those of that body at uniform density. Velocity limits are the controller's
  top speeds. The effort limit is nominal.
-->
<robot name="parol6">
  <material name="shell"><color rgba="0.75 0.75 0.75 1"/></material>
  <material name="motor"><color rgba="0.25 0.25 0.27 1"/></material>

  <link name="base_link">
    <inertial>
      <origin xyz="-0.0557 -0.001 0.0316"/>
      <mass value="0.813"/>
      <inertia ixx="9.75e-04" ixy="2.29e-06" ixz="-6.71e-05" iyy="3.07e-03" iyz="2.43e-06" izz="3.50e-03"/>
    </inertial>
    <visual name="foot"><origin xyz="-0.0035 0 0.005"/><geometry><box size="0.107 0.118 0.01"/></geometry><material name="shell"/></visual>
    <visual name="electronics"><origin xyz="-0.106 -0.0045 0.03"/><geometry><box size="0.098 0.109 0.06"/></geometry><material name="shell"/></visual>
    <visual name="neck"><origin xyz="-0.0285 0 0.035"/><geometry><box size="0.057 0.1 0.05"/></geometry><material name="shell"/></visual>
    <visual name="column"><origin xyz="0 0 0.035"/><geometry><cylinder radius="0.05" length="0.05"/></geometry><material name="shell"/></visual>
    <visual name="bearing"><origin xyz="0 0 0.06525"/><geometry><cylinder radius="0.046" length="0.0105"/></geometry><material name="shell"/></visual>
    <visual name="switch_box"><origin xyz="-0.16625 0.0235 0.027"/><geometry><box size="0.0225 0.053 0.054"/></geometry><material name="shell"/></visual>
    <visual name="air_in"><origin xyz="-0.163 -0.013 0.044" rpy="0 1.5708 0"/><geometry><cylinder radius="0.0065" length="0.016"/></geometry><material name="motor"/></visual>
    <visual name="air_out"><origin xyz="-0.163 -0.032 0.044" rpy="0 1.5708 0"/><geometry><cylinder radius="0.0065" length="0.016"/></geometry><material name="motor"/></visual>
    <visual name="power"><origin xyz="-0.141 -0.0625 0.045" rpy="1.5708 0 0"/><geometry><cylinder radius="0.008" length="0.007"/></geometry><material name="motor"/></visual>
    <visual name="vent_1"><origin xyz="-0.1195 -0.043 0.0604"/><geometry><box size="0.043 0.004 0.0008"/></geometry><material name="motor"/></visual>
    <visual name="vent_2"><origin xyz="-0.1195 -0.027 0.0604"/><geometry><box size="0.043 0.004 0.0008"/></geometry><material name="motor"/></visual>
    <visual name="vent_3"><origin xyz="-0.1195 -0.011 0.0604"/><geometry><box size="0.043 0.004 0.0008"/></geometry><material name="motor"/></visual>
    <visual name="vent_4"><origin xyz="-0.1195 0.005 0.0604"/><geometry><box size="0.043 0.004 0.0008"/></geometry><material name="motor"/></visual>
    <visual name="vent_5"><origin xyz="-0.1195 0.021 0.0604"/><geometry><box size="0.043 0.004 0.0008"/></geometry><material name="motor"/></visual>
    <visual name="vent_6"><origin xyz="-0.1195 0.037 0.0604"/><geometry><box size="0.043 0.004 0.0008"/></geometry><material name="motor"/></visual>
    <collision name="foot"><origin xyz="-0.0035 0 0.005"/><geometry><box size="0.107 0.118 0.01"/></geometry></collision>
    <collision name="electronics"><origin xyz="-0.106 -0.0045 0.03"/><geometry><box size="0.098 0.109 0.06"/></geometry></collision>
    <collision name="neck"><origin xyz="-0.0285 0 0.035"/><geometry><box size="0.057 0.1 0.05"/></geometry></collision>
    <collision name="column"><origin xyz="0 0 0.035"/><geometry><cylinder radius="0.05" length="0.05"/></geometry></collision>
    <collision name="bearing"><origin xyz="0 0 0.06525"/><geometry><cylinder radius="0.046" length="0.0105"/></geometry></collision>
    <collision name="switch_box"><origin xyz="-0.16625 0.0235 0.027"/><geometry><box size="0.0225 0.053 0.054"/></geometry></collision>
    <collision name="air_in"><origin xyz="-0.163 -0.013 0.044" rpy="0 1.5708 0"/><geometry><cylinder radius="0.0065" length="0.016"/></geometry></collision>
    <collision name="air_out"><origin xyz="-0.163 -0.032 0.044" rpy="0 1.5708 0"/><geometry><cylinder radius="0.0065" length="0.016"/></geometry></collision>
    <collision name="power"><origin xyz="-0.141 -0.0625 0.045" rpy="1.5708 0 0"/><geometry><cylinder radius="0.008" length="0.007"/></geometry></collision>
  </link>

  <joint name="L1" type="revolute">
    <parent link="base_link"/>
    <child link="L1"/>
    <origin xyz="0 0 0" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.1476" upper="2.1476" effort="300" velocity="2.300"/>
  </joint>
  <link name="L1">
    <inertial>
      <origin xyz="0.0023 0.0416 0.0929"/>
      <mass value="0.645"/>
      <inertia ixx="2.47e-03" ixy="2.61e-04" ixz="-9.49e-05" iyy="8.84e-04" iyz="-4.07e-05" izz="2.70e-03"/>
    </inertial>
    <visual name="turntable"><origin xyz="0 0 0.0746"/><geometry><cylinder radius="0.052" length="0.0268"/></geometry><material name="shell"/></visual>
    <visual name="deck"><origin xyz="0 0.0565 0.0746"/><geometry><box size="0.104 0.113 0.0268"/></geometry><material name="shell"/></visual>
    <visual name="deck_side"><origin xyz="-0.037 0.0695 0.0706"/><geometry><box size="0.05 0.115 0.0188"/></geometry><material name="shell"/></visual>
    <visual name="j1_motor"><origin xyz="-0.034 0.103 0.11375"/><geometry><box size="0.042 0.042 0.0675"/></geometry><material name="motor"/></visual>
    <visual name="j1_belt_cover"><origin xyz="-0.0325 0.0675 0.093"/><geometry><box size="0.039 0.029 0.01"/></geometry><material name="shell"/></visual>
    <visual name="shoulder"><origin xyz="0.02342 0.0895 0.1105" rpy="1.5708 0 0"/><geometry><cylinder radius="0.036" length="0.043"/></geometry><material name="shell"/></visual>
    <visual name="shoulder_foot"><origin xyz="0.02125 0.0895 0.09925"/><geometry><box size="0.0675 0.043 0.0225"/></geometry><material name="shell"/></visual>
    <visual name="shoulder_corner"><origin xyz="0.00546 0.0895 0.1285"/><geometry><box size="0.03592 0.043 0.036"/></geometry><material name="shell"/></visual>
    <visual name="j2_motor"><origin xyz="0.0234 -0.0805 0.1105"/><geometry><box size="0.042 0.061 0.042"/></geometry><material name="motor"/></visual>
    <visual name="j2_gearbox"><origin xyz="0.02342 -0.015 0.1105" rpy="1.5708 0 0"/><geometry><cylinder radius="0.021" length="0.07"/></geometry><material name="motor"/></visual>
    <visual name="j2_mount"><origin xyz="0.02342 0.028 0.1105" rpy="1.5708 0 0"/><geometry><cylinder radius="0.028" length="0.016"/></geometry><material name="shell"/></visual>
    <visual name="j2_bracket"><origin xyz="-0.003 -0.039 0.106"/><geometry><box size="0.018 0.018 0.036"/></geometry><material name="shell"/></visual>
    <collision name="turntable"><origin xyz="0 0 0.0746"/><geometry><cylinder radius="0.052" length="0.0268"/></geometry></collision>
    <collision name="deck"><origin xyz="0 0.0565 0.0746"/><geometry><box size="0.104 0.113 0.0268"/></geometry></collision>
    <collision name="deck_side"><origin xyz="-0.037 0.0695 0.0706"/><geometry><box size="0.05 0.115 0.0188"/></geometry></collision>
    <collision name="j1_motor"><origin xyz="-0.034 0.103 0.11375"/><geometry><box size="0.042 0.042 0.0675"/></geometry></collision>
    <collision name="j1_belt_cover"><origin xyz="-0.0325 0.0675 0.093"/><geometry><box size="0.039 0.029 0.01"/></geometry></collision>
    <collision name="shoulder"><origin xyz="0.02342 0.0895 0.1105" rpy="1.5708 0 0"/><geometry><cylinder radius="0.036" length="0.043"/></geometry></collision>
    <collision name="shoulder_foot"><origin xyz="0.02125 0.0895 0.09925"/><geometry><box size="0.0675 0.043 0.0225"/></geometry></collision>
    <collision name="shoulder_corner"><origin xyz="0.00546 0.0895 0.1285"/><geometry><box size="0.03592 0.043 0.036"/></geometry></collision>
    <collision name="j2_motor"><origin xyz="0.0234 -0.0805 0.1105"/><geometry><box size="0.042 0.061 0.042"/></geometry></collision>
    <collision name="j2_gearbox"><origin xyz="0.02342 -0.015 0.1105" rpy="1.5708 0 0"/><geometry><cylinder radius="0.021" length="0.07"/></geometry></collision>
    <collision name="j2_mount"><origin xyz="0.02342 0.028 0.1105" rpy="1.5708 0 0"/><geometry><cylinder radius="0.028" length="0.016"/></geometry></collision>
    <collision name="j2_bracket"><origin xyz="-0.003 -0.039 0.106"/><geometry><box size="0.018 0.018 0.036"/></geometry></collision>
  </link>

  <joint name="L2" type="revolute">
    <parent link="L1"/>
    <child link="L2"/>
    <origin xyz="0.0234207 0 0.1105" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-0.9601" upper="1.5119" effort="300" velocity="1.227"/>
  </joint>
  <link name="L2">
    <inertial>
      <origin xyz="-0.0077 -0.0886 0.0437"/>
      <mass value="0.512"/>
      <inertia ixx="2.40e-03" ixy="5.19e-05" ixz="-6.56e-05" iyy="8.24e-04" iyz="1.22e-04" izz="1.85e-03"/>
    </inertial>
    <visual name="hub"><origin xyz="0 0 0.051"/><geometry><cylinder radius="0.0255" length="0.028"/></geometry><material name="shell"/></visual>
    <visual name="hub_cap"><origin xyz="0 0 0.117"/><geometry><cylinder radius="0.028" length="0.012"/></geometry><material name="shell"/></visual>
    <visual name="motor_seat"><origin xyz="-0.011 -0.055 0.051"/><geometry><cylinder radius="0.036" length="0.028"/></geometry><material name="shell"/></visual>
    <visual name="root"><origin xyz="-0.004 -0.025 0.051" rpy="0 0 -0.17453"/><geometry><box size="0.055 0.052 0.028"/></geometry><material name="shell"/></visual>
    <visual name="beam"><origin xyz="-0.007 -0.119 0.051" rpy="0 0 0.11345"/><geometry><box size="0.06 0.124 0.028"/></geometry><material name="shell"/></visual>
    <visual name="elbow"><origin xyz="0 -0.18 0.0505"/><geometry><cylinder radius="0.03" length="0.029"/></geometry><material name="shell"/></visual>
    <visual name="cover_low"><origin xyz="-0.016 -0.069 0.0735"/><geometry><cylinder radius="0.023" length="0.017"/></geometry><material name="shell"/></visual>
    <visual name="cover"><origin xyz="-0.008 -0.1245 0.0735" rpy="0 0 0.14312"/><geometry><box size="0.048 0.112 0.017"/></geometry><material name="shell"/></visual>
    <visual name="cover_high"><origin xyz="0 -0.18 0.0735"/><geometry><cylinder radius="0.027" length="0.017"/></geometry><material name="shell"/></visual>
    <visual name="j3_gearbox"><origin xyz="-0.016 -0.068 0.0125"/><geometry><cylinder radius="0.021" length="0.049"/></geometry><material name="motor"/></visual>
    <visual name="j3_motor"><origin xyz="-0.016 -0.068 -0.041" rpy="0 0 -0.61087"/><geometry><box size="0.042 0.042 0.058"/></geometry><material name="motor"/></visual>
    <collision name="hub"><origin xyz="0 0 0.051"/><geometry><cylinder radius="0.0255" length="0.028"/></geometry></collision>
    <collision name="hub_cap"><origin xyz="0 0 0.117"/><geometry><cylinder radius="0.028" length="0.012"/></geometry></collision>
    <collision name="motor_seat"><origin xyz="-0.011 -0.055 0.051"/><geometry><cylinder radius="0.036" length="0.028"/></geometry></collision>
    <collision name="root"><origin xyz="-0.004 -0.025 0.051" rpy="0 0 -0.17453"/><geometry><box size="0.055 0.052 0.028"/></geometry></collision>
    <collision name="beam"><origin xyz="-0.007 -0.119 0.051" rpy="0 0 0.11345"/><geometry><box size="0.06 0.124 0.028"/></geometry></collision>
    <collision name="elbow"><origin xyz="0 -0.18 0.0505"/><geometry><cylinder radius="0.03" length="0.029"/></geometry></collision>
    <collision name="cover_low"><origin xyz="-0.016 -0.069 0.0735"/><geometry><cylinder radius="0.023" length="0.017"/></geometry></collision>
    <collision name="cover"><origin xyz="-0.008 -0.1245 0.0735" rpy="0 0 0.14312"/><geometry><box size="0.048 0.112 0.017"/></geometry></collision>
    <collision name="cover_high"><origin xyz="0 -0.18 0.0735"/><geometry><cylinder radius="0.027" length="0.017"/></geometry></collision>
    <collision name="j3_gearbox"><origin xyz="-0.016 -0.068 0.0125"/><geometry><cylinder radius="0.021" length="0.049"/></geometry></collision>
    <collision name="j3_motor"><origin xyz="-0.016 -0.068 -0.041" rpy="0 0 -0.61087"/><geometry><box size="0.042 0.042 0.058"/></geometry></collision>
  </link>

  <joint name="L3" type="revolute">
    <parent link="L2"/>
    <child link="L3"/>
    <origin xyz="0 -0.18 0" rpy="3.141592653589793 0 -1.5707963267948966"/>
    <axis xyz="0 0 -1"/>
    <limit lower="-1.8826" upper="1.259" effort="300" velocity="1.737"/>
  </joint>
  <link name="L3">
    <inertial>
      <origin xyz="0.0175 -0.0194 -0.0011"/>
      <mass value="0.551"/>
      <inertia ixx="5.78e-04" ixy="8.29e-05" ixz="-1.10e-05" iyy="5.07e-04" iyz="1.22e-05" izz="7.77e-04"/>
    </inertial>
    <visual name="housing"><origin xyz="0.00675 -0.0346 0"/><geometry><box size="0.0735 0.0692 0.057"/></geometry><material name="shell"/></visual>
    <visual name="j4_bearing"><origin xyz="0.0435 -0.0356 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0285" length="0.0672"/></geometry><material name="shell"/></visual>
    <visual name="heel"><origin xyz="-0.0085 0.019 0"/><geometry><box size="0.043 0.038 0.057"/></geometry><material name="shell"/></visual>
    <visual name="slope"><origin xyz="0.0243 0.0056 0" rpy="0 0 -0.64577"/><geometry><box size="0.057 0.038 0.0566"/></geometry><material name="shell"/></visual>
    <visual name="j3_bearing"><origin xyz="0 0 -0.03225"/><geometry><cylinder radius="0.033" length="0.0075"/></geometry><material name="shell"/></visual>
    <collision name="housing"><origin xyz="0.00675 -0.0346 0"/><geometry><box size="0.0735 0.0692 0.057"/></geometry></collision>
    <collision name="j4_bearing"><origin xyz="0.0435 -0.0356 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0285" length="0.0672"/></geometry></collision>
    <collision name="heel"><origin xyz="-0.0085 0.019 0"/><geometry><box size="0.043 0.038 0.057"/></geometry></collision>
    <collision name="slope"><origin xyz="0.0243 0.0056 0" rpy="0 0 -0.64577"/><geometry><box size="0.057 0.038 0.0566"/></geometry></collision>
    <collision name="j3_bearing"><origin xyz="0 0 -0.03225"/><geometry><cylinder radius="0.033" length="0.0075"/></geometry></collision>
  </link>

  <joint name="L4" type="revolute">
    <parent link="L3"/>
    <child link="L4"/>
    <origin xyz="0.0435 0 0" rpy="1.5707963267948966 0 3.141592653589793"/>
    <axis xyz="0 0 -1"/>
    <limit lower="-1.8408" upper="1.8408" effort="300" velocity="2.454"/>
  </joint>
  <link name="L4">
    <inertial>
      <origin xyz="0.0006 -0.02 -0.109"/>
      <mass value="0.393"/>
      <inertia ixx="1.07e-03" ixy="-7.91e-06" ixz="-6.26e-07" iyy="8.95e-04" iyz="-2.82e-04" izz="3.63e-04"/>
    </inertial>
    <visual name="shaft"><origin xyz="0 0 -0.041"/><geometry><cylinder radius="0.0225" length="0.06"/></geometry><material name="shell"/></visual>
    <visual name="j5_housing"><origin xyz="0 -0.0066 -0.096"/><geometry><box size="0.057 0.0768 0.05"/></geometry><material name="shell"/></visual>
    <visual name="fork"><origin xyz="0 -0.03625 -0.14868"/><geometry><box size="0.057 0.0175 0.05535"/></geometry><material name="shell"/></visual>
    <visual name="j5_bearing"><origin xyz="0 -0.03625 -0.17635" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0285" length="0.0175"/></geometry><material name="shell"/></visual>
    <visual name="cover_top"><origin xyz="0 -0.0525 -0.101" rpy="1.5708 0 0"/><geometry><cylinder radius="0.016" length="0.015"/></geometry><material name="shell"/></visual>
    <visual name="cover_left"><origin xyz="0.0052 -0.0525 -0.138" rpy="0 -0.13788 0"/><geometry><box size="0.032 0.015 0.075"/></geometry><material name="shell"/></visual>
    <visual name="cover_right"><origin xyz="-0.0052 -0.0525 -0.138" rpy="0 0.13788 0"/><geometry><box size="0.032 0.015 0.075"/></geometry><material name="shell"/></visual>
    <visual name="cover_end"><origin xyz="0 -0.0525 -0.17635" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0265" length="0.015"/></geometry><material name="shell"/></visual>
    <visual name="cable_guide"><origin xyz="0.0357 0.0169 -0.104"/><geometry><box size="0.0144 0.0298 0.028"/></geometry><material name="shell"/></visual>
    <visual name="air_a"><origin xyz="-0.036 0.02 -0.089" rpy="0 1.5708 0"/><geometry><cylinder radius="0.006" length="0.015"/></geometry><material name="motor"/></visual>
    <visual name="air_b"><origin xyz="-0.036 0.02 -0.108" rpy="0 1.5708 0"/><geometry><cylinder radius="0.006" length="0.015"/></geometry><material name="motor"/></visual>
    <collision name="shaft"><origin xyz="0 0 -0.041"/><geometry><cylinder radius="0.0225" length="0.06"/></geometry></collision>
    <collision name="j5_housing"><origin xyz="0 -0.0066 -0.096"/><geometry><box size="0.057 0.0768 0.05"/></geometry></collision>
    <collision name="fork"><origin xyz="0 -0.03625 -0.14868"/><geometry><box size="0.057 0.0175 0.05535"/></geometry></collision>
    <collision name="j5_bearing"><origin xyz="0 -0.03625 -0.17635" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0285" length="0.0175"/></geometry></collision>
    <collision name="cover_top"><origin xyz="0 -0.0525 -0.101" rpy="1.5708 0 0"/><geometry><cylinder radius="0.016" length="0.015"/></geometry></collision>
    <collision name="cover_left"><origin xyz="0.0052 -0.0525 -0.138" rpy="0 -0.13788 0"/><geometry><box size="0.032 0.015 0.075"/></geometry></collision>
    <collision name="cover_right"><origin xyz="-0.0052 -0.0525 -0.138" rpy="0 0.13788 0"/><geometry><box size="0.032 0.015 0.075"/></geometry></collision>
    <collision name="cover_end"><origin xyz="0 -0.0525 -0.17635" rpy="1.5708 0 0"/><geometry><cylinder radius="0.0265" length="0.015"/></geometry></collision>
    <collision name="cable_guide"><origin xyz="0.0357 0.0169 -0.104"/><geometry><box size="0.0144 0.0298 0.028"/></geometry></collision>
    <collision name="air_a"><origin xyz="-0.036 0.02 -0.089" rpy="0 1.5708 0"/><geometry><cylinder radius="0.006" length="0.015"/></geometry></collision>
    <collision name="air_b"><origin xyz="-0.036 0.02 -0.108" rpy="0 1.5708 0"/><geometry><cylinder radius="0.006" length="0.015"/></geometry></collision>
  </link>

  <joint name="L5" type="revolute">
    <parent link="L4"/>
    <child link="L5"/>
    <origin xyz="0 0 -0.17635" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 -1"/>
    <limit lower="-1.5708" upper="1.5708" effort="300" velocity="2.454"/>
  </joint>
  <link name="L5">
    <inertial>
      <origin xyz="0 -0.0091 -0.0015"/>
      <mass value="0.185"/>
      <inertia ixx="1.29e-04" ixy="4.98e-21" ixz="-1.31e-21" iyy="7.75e-05" iyz="7.79e-06" izz="1.25e-04"/>
    </inertial>
    <visual name="housing"><origin xyz="0 -0.02325 -0.0075"/><geometry><box size="0.054 0.0465 0.039"/></geometry><material name="shell"/></visual>
    <visual name="ridge"><origin xyz="0 -0.02325 0.0195"/><geometry><box size="0.024 0.0465 0.015"/></geometry><material name="shell"/></visual>
    <visual name="edge_left"><origin xyz="0.012 -0.02325 0.012" rpy="1.5708 0 0"/><geometry><cylinder radius="0.015" length="0.0465"/></geometry><material name="shell"/></visual>
    <visual name="edge_right"><origin xyz="-0.012 -0.02325 0.012" rpy="1.5708 0 0"/><geometry><cylinder radius="0.015" length="0.0465"/></geometry><material name="shell"/></visual>
    <visual name="j6_gearbox"><origin xyz="0 0.01725 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.027" length="0.0345"/></geometry><material name="shell"/></visual>
    <visual name="j5_hub"><origin xyz="0 0 -0.0175"/><geometry><cylinder radius="0.0284" length="0.019"/></geometry><material name="shell"/></visual>
    <visual name="j6_shaft"><origin xyz="0 0.04275 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.004" length="0.0165"/></geometry><material name="motor"/></visual>
    <collision name="housing"><origin xyz="0 -0.02325 -0.0075"/><geometry><box size="0.054 0.0465 0.039"/></geometry></collision>
    <collision name="ridge"><origin xyz="0 -0.02325 0.0195"/><geometry><box size="0.024 0.0465 0.015"/></geometry></collision>
    <collision name="edge_left"><origin xyz="0.012 -0.02325 0.012" rpy="1.5708 0 0"/><geometry><cylinder radius="0.015" length="0.0465"/></geometry></collision>
    <collision name="edge_right"><origin xyz="-0.012 -0.02325 0.012" rpy="1.5708 0 0"/><geometry><cylinder radius="0.015" length="0.0465"/></geometry></collision>
    <collision name="j6_gearbox"><origin xyz="0 0.01725 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.027" length="0.0345"/></geometry></collision>
    <collision name="j5_hub"><origin xyz="0 0 -0.0175"/><geometry><cylinder radius="0.0284" length="0.019"/></geometry></collision>
    <collision name="j6_shaft"><origin xyz="0 0.04275 0" rpy="1.5708 0 0"/><geometry><cylinder radius="0.004" length="0.0165"/></geometry></collision>
  </link>

  <joint name="L6" type="revolute">
    <parent link="L5"/>
    <child link="L6"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 -1"/>
    <limit lower="-3.1416" upper="3.1416" effort="300" velocity="2.651"/>
  </joint>
  <link name="L6">
    <inertial>
      <origin xyz="0.0058 -0.0002 -0.0552"/>
      <mass value="0.07"/>
      <inertia ixx="1.95e-05" ixy="1.93e-07" ixz="2.95e-06" iyy="3.09e-05" iyz="-1.33e-07" izz="3.34e-05"/>
    </inertial>
    <visual name="adapter"><origin xyz="0 0 -0.0435"/><geometry><cylinder radius="0.027" length="0.015"/></geometry><material name="shell"/></visual>
    <visual name="gripper"><origin xyz="0.001 -0.002 -0.06275"/><geometry><box size="0.046 0.034 0.0235"/></geometry><material name="motor"/></visual>
    <visual name="rail"><origin xyz="0.0285 0 -0.06275"/><geometry><box size="0.009 0.038 0.0225"/></geometry><material name="motor"/></visual>
    <visual name="finger_left"><origin xyz="0.044 0.01575 -0.0625"/><geometry><box size="0.022 0.0095 0.014"/></geometry><material name="shell"/></visual>
    <visual name="finger_right"><origin xyz="0.044 -0.01575 -0.0625"/><geometry><box size="0.022 0.0095 0.014"/></geometry><material name="shell"/></visual>
    <visual name="air_open"><origin xyz="0.001 0.023 -0.055" rpy="1.5708 0 0"/><geometry><cylinder radius="0.005" length="0.016"/></geometry><material name="motor"/></visual>
    <visual name="air_close"><origin xyz="-0.01 0.023 -0.069" rpy="1.5708 0 0"/><geometry><cylinder radius="0.005" length="0.016"/></geometry><material name="motor"/></visual>
    <collision name="adapter"><origin xyz="0 0 -0.0435"/><geometry><cylinder radius="0.027" length="0.015"/></geometry></collision>
    <collision name="gripper"><origin xyz="0.001 -0.002 -0.06275"/><geometry><box size="0.046 0.034 0.0235"/></geometry></collision>
    <collision name="rail"><origin xyz="0.0285 0 -0.06275"/><geometry><box size="0.009 0.038 0.0225"/></geometry></collision>
    <collision name="finger_left"><origin xyz="0.044 0.01575 -0.0625"/><geometry><box size="0.022 0.0095 0.014"/></geometry></collision>
    <collision name="finger_right"><origin xyz="0.044 -0.01575 -0.0625"/><geometry><box size="0.022 0.0095 0.014"/></geometry></collision>
    <collision name="air_open"><origin xyz="0.001 0.023 -0.055" rpy="1.5708 0 0"/><geometry><cylinder radius="0.005" length="0.016"/></geometry></collision>
    <collision name="air_close"><origin xyz="-0.01 0.023 -0.069" rpy="1.5708 0 0"/><geometry><cylinder radius="0.005" length="0.016"/></geometry></collision>
  </link>

  <!-- The flange face, +z outward. -->
  <joint name="tool0" type="fixed">
    <parent link="L6"/>
    <child link="tool0"/>
    <origin xyz="0 0 -0.037" rpy="3.141592653589793 0 0"/>
  </joint>
  <link name="tool0"/>

  <!-- The nominal tool point, between the fingertips: x along the fingers, y across the jaws. -->
  <joint name="tcp" type="fixed">
    <parent link="tool0"/>
    <child link="tcp"/>
    <origin xyz="0.055 0 0.027" rpy="0 0 0"/>
  </joint>
  <link name="tcp"/>
</robot>
