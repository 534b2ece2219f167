<domain type="kvm">
  <uuid>0e9b7f0c-5a49-4a4e-8d0f-2d1d7e1b9a02</uuid>
  <name>instance-0000002a</name>
  <memory>4194304</memory>
  <vcpu>2</vcpu>
  <metadata>
    <nova:instance xmlns:nova="http://openstack.org/xmlns/libvirt/nova/1.1">
      <nova:name>db</nova:name>
      <nova:flavor name="m1.medium">
        <nova:vcpus>2</nova:vcpus>
      </nova:flavor>
    </nova:instance>
  </metadata>
  <os>
    <type machine="pc-i440fx-6.2">hvm</type>
  </os>
  <devices>
    <disk type="network" device="disk">
      <driver type="raw" cache="writeback"/>
      <source protocol="rbd" name="vms/secret-disk">
        <host name="secret.invalid" port="6789"/>
      </source>
      <target dev="sda" bus="scsi"/>
    </disk>
    <disk type="block" device="disk">
      <driver name="qemu" type="raw" queues="3" packed="on"/>
      <source dev="/dev/secret-volume"/>
      <target dev="vdb" bus="virtio"/>
      <blockio logical_block_size="4096" physical_block_size="4096"/>
    </disk>
    <controller type="scsi" model="virtio-scsi" index="0"/>
    <interface type="ethernet">
      <mac address="fa:16:3e:11:22:33"/>
      <model type="virtio"/>
      <driver name="vhost" queues="2" rx_queue_size="512">
        <host tso4="off"/>
      </driver>
      <mtu size="1442"/>
      <target dev="secret-tap"/>
    </interface>
    <interface type="bridge">
      <model type="e1000"/>
      <source bridge="secret-bridge"/>
    </interface>
    <interface type="hostdev" managed="yes">
      <source>
        <address type="pci" domain="0x0000" bus="0x3b" slot="0x02" function="0x1"/>
      </source>
    </interface>
    <serial type="pty">
      <log file="/var/lib/nova/instances/secret/console.log" append="off"/>
    </serial>
    <graphics type="vnc" autoport="yes"/>
    <video>
      <model type="cirrus"/>
    </video>
    <input type="tablet" bus="usb"/>
    <memballoon model="virtio">
      <stats period="10"/>
    </memballoon>
  </devices>
</domain>
