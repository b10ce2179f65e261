# Runs inside the guests' root file system while it is built.

useradd --create-home --shell /bin/bash --password '*' --uid 1000 --groups docker lab
useradd --create-home --shell /bin/bash --password '*' --uid 1001 --groups docker plain
chmod 700 /home/lab /home/plain
echo 'lab ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/lab
rm -f /etc/ssh/ssh_host_* /etc/hostname /etc/update-motd.d/*
mkdir -p /data /etc/docker /etc/systemd/system.conf.d

# Emulation is slow: start little, and be patient with it. Docker starts at its first use.
systemctl disable docker.service containerd.service nfs-server.service rpcbind.service
systemctl mask apt-daily.timer apt-daily-upgrade.timer dpkg-db-backup.timer e2scrub_all.timer e2scrub_reap.service \
    fstrim.timer nfs-blkmap.service getty.target ldconfig.service user@.service \
    podman.service podman.socket podman-auto-update.service podman-auto-update.timer podman-restart.service
printf '[Manager]\nDefaultTimeoutStartSec=600\nDefaultTimeoutStopSec=20\n' >/etc/systemd/system.conf.d/lab.conf
echo '{"bridge": "none", "iptables": false}' >/etc/docker/daemon.json

# The second disk is a tar of what differs between guests.
cat >/etc/systemd/system/lab-boot.service <<'UNIT'
[Unit]
Description=Name, keys, addresses and Soft-RoCE of this guest
Wants=network.target network-online.target
Before=ssh.service network.target network-online.target

[Service]
Type=oneshot
RemainAfterExit=yes
RuntimeDirectory=lab
ExecStart=/bin/tar -xf /dev/vdb -C /run/lab
ExecStart=/bin/sh -e /run/lab/boot.sh

[Install]
WantedBy=multi-user.target
UNIT
systemctl enable lab-boot.service

mktirfs -o /boot/initrd -m no -M no --include-modules=virtio_pci,virtio_blk,virtio_net,crc32c_generic,ext4 "$(ls /lib/modules)"
cp /boot/vmlinuz-* /boot/kernel

# The only package source is the NFS server's package, so that installing it can be tested with no network.
mkdir -p /opt/packages
cd /opt/packages
apt-get download nfs-kernel-server
mv ./*.deb nfs-kernel-server.deb
{
    dpkg-deb --field nfs-kernel-server.deb
    echo "Filename: ./nfs-kernel-server.deb"
    echo "Size: $(stat --format=%s nfs-kernel-server.deb)"
    echo "SHA256: $(sha256sum nfs-kernel-server.deb | cut -d' ' -f1)"
} >Packages
rm -f /etc/apt/sources.list.d/* /etc/resolv.conf
echo 'deb [trusted=yes] file:/opt/packages ./' >/etc/apt/sources.list

# A container image that is small enough to import in seconds: Python, a shell and the NFS server's tools.
programs=$(for name in sh env cat ls mv rm mkdir rmdir chmod sleep touch dd grep mount umount mountpoint \
    python3 exportfs rpc.nfsd rpc.mountd; do command -v "$name"; done)
python=$(readlink -f /usr/bin/python3)
library=/usr/lib/$(basename "$python")
shared=$(ldd $programs "$library"/lib-dynload/*.so | grep -o '/[^ ]*lib[^ ]*\.so[^ :]*' | grep -v lib-dynload | sort -u)
tree=$(mktemp -d)
mkdir -p "$tree"/usr/bin "$tree"/usr/sbin "$tree"/usr/lib "$tree"/usr/lib64 "$tree"/var/lib/nfs "$tree"/run
mkdir -m 1777 "$tree"/tmp
for link in bin sbin lib lib64; do ln -s "usr/$link" "$tree/$link"; done
for file in $programs $shared /etc/passwd /etc/group /etc/netconfig /etc/protocols /etc/services; do
    install -D "$file" "$tree$file"
done
cp -a "$library" "$tree/usr/lib/"
chmod 755 "$tree"
tar -cf /opt/small-image.tar -C "$tree" .
rm -rf "$tree"
