<!-- The sizes and masses of a UR5e, as MuJoCo Menagerie gives them. -->
<robot name="arm">
  <link name="base"/>
  <joint name="shoulder_joint" type="revolute">
    <parent link="base"/> <child link="shoulder"/>
    <origin xyz="0 0 0.163" rpy="0 0 0"/> <axis xyz="0 0 1"/>
    <limit lower="-6.28319" upper="6.28319" effort="150" velocity="3.5"/>
  </joint>
  <link name="shoulder">
    <inertial>
      <origin xyz="0 0 0"/> <mass value="3.7"/>
      <inertia ixx="0.0102675" iyy="0.0102675" izz="0.00666" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="upper_arm_joint" type="revolute">
    <parent link="shoulder"/> <child link="upper_arm"/>
    <origin xyz="0 0.138 0" rpy="0 1.5707963267948966 0"/> <axis xyz="0 1 0"/>
    <limit lower="-6.28319" upper="6.28319" effort="150" velocity="3.5"/>
  </joint>
  <link name="upper_arm">
    <inertial>
      <origin xyz="0 0 0.2125"/> <mass value="8.393"/>
      <inertia ixx="0.133886" iyy="0.133886" izz="0.0151074" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="forearm_joint" type="revolute">
    <parent link="upper_arm"/> <child link="forearm"/>
    <origin xyz="0 -0.131 0.425" rpy="0 0 0"/> <axis xyz="0 1 0"/>
    <limit lower="-3.1415" upper="3.1415" effort="150" velocity="3.5"/>
  </joint>
  <link name="forearm">
    <inertial>
      <origin xyz="0 0 0.196"/> <mass value="2.275"/>
      <inertia ixx="0.0311796" iyy="0.0311796" izz="0.004095" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="wrist_1_joint" type="revolute">
    <parent link="forearm"/> <child link="wrist_1"/>
    <origin xyz="0 0 0.392" rpy="0 1.5707963267948966 0"/> <axis xyz="0 1 0"/>
    <limit lower="-6.28319" upper="6.28319" effort="28" velocity="3.5"/>
  </joint>
  <link name="wrist_1">
    <inertial>
      <origin xyz="0 0.127 0"/> <mass value="1.219"/>
      <inertia ixx="0.0025599" iyy="0.0025599" izz="0.0021942" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="wrist_2_joint" type="revolute">
    <parent link="wrist_1"/> <child link="wrist_2"/>
    <origin xyz="0 0.127 0" rpy="0 0 0"/> <axis xyz="0 0 1"/>
    <limit lower="-6.28319" upper="6.28319" effort="28" velocity="3.5"/>
  </joint>
  <link name="wrist_2">
    <inertial>
      <origin xyz="0 0 0.1"/> <mass value="1.219"/>
      <inertia ixx="0.0025599" iyy="0.0025599" izz="0.0021942" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
  <joint name="wrist_3_joint" type="revolute">
    <parent link="wrist_2"/> <child link="wrist_3"/>
    <origin xyz="0 0 0.1" rpy="0 0 0"/> <axis xyz="0 1 0"/>
    <limit lower="-6.28319" upper="6.28319" effort="28" velocity="3.5"/>
  </joint>
  <link name="wrist_3">
    <inertial>
      <origin xyz="0 0.0771683 0"/> <mass value="0.1889"/>
      <inertia ixx="9.90863e-05" iyy="0.000132134" izz="9.90863e-05" ixy="0" ixz="0" iyz="0"/>
    </inertial>
  </link>
</robot>
