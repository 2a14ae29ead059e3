<?xml version="1.0" encoding="UTF-8"?>
<!-- Fast DDS's default shared-memory segment is 512 KB, so it loses most best-effort clouds.
     This profile adds a larger one. The built-in transports stay, and with them remote peers. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>serlic_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>33554432</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="serlic" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>serlic_shared_memory</transport_id>
      </userTransports>
    </rtps>
  </participant>
</profiles>
