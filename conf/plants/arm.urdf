<?xml version="1.0"?>
<!-- A seven-joint arm of 18 kg that carries 3 kg to 0.9 m. At q = 0 it points straight up. -->
<robot name="arm">
  <link name="base"/>

  <joint name="joint1" type="revolute">
    <parent link="base"/>
    <child link="shoulder"/>
    <origin xyz="0 0 0.34" rpy="0 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="120" velocity="2.0"/>
    <dynamics damping="0.5"/>
  </joint>
  <link name="shoulder">
    <inertial>
      <origin xyz="0 -0.025 -0.06"/>
      <mass value="4.2"/>
      <inertia ixx="0.028" iyy="0.026" izz="0.011" ixy="0" ixz="0" iyz="-0.003"/>
    </inertial>
  </link>

  <joint name="joint2" type="revolute">
    <parent link="shoulder"/>
    <child link="upper_arm"/>
    <origin xyz="0 0 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.0" upper="2.0" effort="120" velocity="2.0"/>
    <dynamics damping="0.5"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0.001 -0.075 0.03"/>
      <mass value="4.0"/>
      <inertia ixx="0.031" iyy="0.011" izz="0.029" ixy="0" ixz="0" iyz="0.004"/>
    </inertial>
  </link>

  <joint name="joint3" type="revolute">
    <parent link="upper_arm"/>
    <child link="upper_roll"/>
    <origin xyz="0 -0.38 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="70" velocity="2.2"/>
    <dynamics damping="0.3"/>
  </joint>
  <link name="upper_roll">
    <inertial>
      <origin xyz="0.02 0.022 -0.085"/>
      <mass value="3.1"/>
      <inertia ixx="0.027" iyy="0.027" izz="0.008" ixy="-0.001" ixz="-0.003" iyz="-0.003"/>
    </inertial>
  </link>

  <joint name="joint4" type="revolute">
    <parent link="upper_roll"/>
    <child link="elbow"/>
    <origin xyz="0.05 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.3" upper="2.3" effort="70" velocity="2.2"/>
    <dynamics damping="0.3"/>
  </joint>
  <link name="elbow">
    <inertial>
      <origin xyz="-0.03 0.07 0.026"/>
      <mass value="2.8"/>
      <inertia ixx="0.018" iyy="0.007" izz="0.018" ixy="0.003" ixz="0.001" iyz="-0.002"/>
    </inertial>
  </link>

  <joint name="joint5" type="revolute">
    <parent link="elbow"/>
    <child link="forearm"/>
    <origin xyz="-0.05 0.36 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.9" upper="2.9" effort="30" velocity="2.6"/>
    <dynamics damping="0.2"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0.028 -0.11"/>
      <mass value="1.9"/>
      <inertia ixx="0.021" iyy="0.02" izz="0.004" ixy="0" ixz="0" iyz="-0.003"/>
    </inertial>
  </link>

  <joint name="joint6" type="revolute">
    <parent link="forearm"/>
    <child link="wrist"/>
    <origin xyz="0 0 0" rpy="1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-2.0" upper="2.0" effort="20" velocity="3.0"/>
    <dynamics damping="0.1"/>
  </joint>
  <link name="wrist">
    <inertial>
      <origin xyz="0.004 0.012 0.003"/>
      <mass value="1.5"/>
      <inertia ixx="0.0036" iyy="0.0024" izz="0.0034" ixy="-0.0001" ixz="0" iyz="0"/>
    </inertial>
  </link>

  <joint name="joint7" type="revolute">
    <parent link="wrist"/>
    <child link="flange"/>
    <origin xyz="0 0.12 0" rpy="-1.5707963267948966 0 0"/>
    <axis xyz="0 0 1"/>
    <limit lower="-3.0" upper="3.0" effort="20" velocity="3.0"/>
    <dynamics damping="0.1"/>
  </joint>
  <link name="flange">
    <inertial>
      <origin xyz="0.002 0 -0.015"/>
      <mass value="0.6"/>
      <inertia ixx="0.0007" iyy="0.0007" izz="0.0008" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>
