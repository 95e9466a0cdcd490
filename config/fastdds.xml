<?xml version="1.0" encoding="UTF-8"?>
<!--
  Fast DDS's shared memory holds 512 kB by default, less than one VGA frame. A best-effort frame
  that does not fit is lost, and a reliable one is late. The size is the publisher's, so start a
  camera's node with FASTRTPS_DEFAULT_PROFILES_FILE set to this file. Our nodes do so themselves.
-->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>whole_images</transport_id>
      <type>SHM</type>
      <maxMessageSize>65500</maxMessageSize>
      <segment_size>33554432</segment_size>
      <port_queue_capacity>4096</port_queue_capacity>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="parol6" is_default_profile="true">
    <rtps>
      <!-- A missed announcement delays discovery until the next one, by default for 3 s. -->
      <builtin>
        <discovery_config>
          <leaseAnnouncement><sec>0</sec><nanosec>250000000</nanosec></leaseAnnouncement>
        </discovery_config>
      </builtin>
      <userTransports>
        <transport_id>whole_images</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
