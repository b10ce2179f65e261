# Runs in a guest at every boot, beside its `settings` and keys.
cd /run/lab
. ./settings

hostname "$NAME"
install -m 644 hosts /etc/hosts
install -m 600 host_key /etc/ssh/ssh_host_ed25519_key
install -m 644 authorized_keys /etc/ssh/authorized_keys
printf '%s\n' 'AuthorizedKeysFile /etc/ssh/authorized_keys' 'HostKey /etc/ssh/ssh_host_ed25519_key' \
    'PasswordAuthentication no' 'UsePAM no' >/etc/ssh/sshd_config.d/lab.conf
grep -q /data /etc/fstab || echo '/dev/vdc /data ext4 defaults 0 0' >>/etc/fstab
mountpoint -q /data || mount /data

install -d -m 1777 /var/cache/lab-bytecode
install -D -m 644 -t /usr/lib/python3/dist-packages lab_bytecode.py
echo 'import lab_bytecode' >/usr/lib/python3/dist-packages/lab_bytecode.pth
echo '0 2147483647' >/proc/sys/net/ipv4/ping_group_range

ip -batch links
modprobe rdma_rxe
rdma link add rxe0 type rxe netdev eth1
rdma link add rxe1 type rxe netdev eth2
