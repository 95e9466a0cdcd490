<?xml version="1.0"?>
<package format="3">
  <name>parol6_sim</name>
  <version>0.1.0</version>
  <description>Simulation and exactly labelled datasets for the PAROL6 arm</description>
  <maintainer email="maintainers@parol6-sim.invalid">The parol6_sim contributors</maintainer>
  <license>MIT</license>

  <test_depend>python3-pytest</test_depend>

  <export>
    <build_type>ament_python</build_type>
  </export>
</package>
