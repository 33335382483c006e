#!/usr/bin/env bash
# Run a command in a virtual machine that has a kernel NFS server and two clients of it.
# The guest sees the host's files and has no network. What it writes is lost when it ends.
#
#   /srv/share   the server's disk
#   /mnt/ours    one client, which holds TMPDIR
#   /mnt/other   a client that the server takes for another machine
source "$(dirname "$0")/common.sh"
version=${NFS_VERSION:-4.2}
debian_packages qemu-system-x86 busybox-static cpio kmod iproute2 e2fsprogs libtirpc3

# The packages are only unpacked, so that the host gets neither a kernel nor a server.
build_guest() {
    rm -rf packages kernel server boot
    mkdir -p packages server boot/{modules,host,memory,root}
    (cd packages && apt-get download nfs-{kernel-server,common} rpcbind libnfsidmap1 libwrap0 \
        "$(apt-cache depends linux-image-amd64 | sed -n 's/.*Depends: //p')")
    for package in packages/*; do
        dpkg-deb --extract "$package" "$([[ $package == *linux-image* ]] && echo kernel || echo server)"
    done
    cp kernel/boot/vmlinuz-* vmlinuz

    local release number=100 needed=(virtio_{pci,blk} 9p{,net_virtio} overlay crc32c_generic ext4)
    release=$(ls kernel/lib/modules)
    depmod --basedir kernel "$release"
    for module in $(modprobe --dirname kernel --set-version "$release" --show-depends --all \
        "${needed[@]}" nfs{d,v3,v4} veth fuse | awk '/^insmod/ && !seen[$2]++ { print $2 }'); do
        cp "$module" "boot/modules/$((number++)).ko" # in the order in which they must load
    done
    cp /bin/busybox boot
    install /dev/stdin boot/init <<-'END'
		#!/busybox sh
		for module in /modules/*; do /busybox insmod $module; done
		/busybox mount -t 9p -o ro,trans=virtio,cache=loose,msize=512000 host /host
		/busybox mount -t tmpfs memory /memory
		/busybox mkdir /memory/top /memory/work
		/busybox mount -t overlay -o lowerdir=/host,upperdir=/memory/top,workdir=/memory/work root /root
		exec /busybox switch_root /root /bin/bash "$script"
	END
    (cd boot && find . | cpio --create --format newc) >initrd
    mkfs.ext4 -qF -N 500000 share.img 8G
    rm -r packages kernel boot
}

start_server() {
    mount -t proc proc /proc
    mount -t sysfs sysfs /sys
    mount -t devtmpfs devtmpfs /dev
    mkdir -p /dev/{pts,shm} /srv/share /var/lib/nfs/v4recovery
    mount -t devpts devpts /dev/pts
    mount -t tmpfs tmpfs /run
    ln -s /proc/self/fd /dev/fd
    ip link set lo up
    tar -C "$work/server" -c . | tar -C / -x --keep-directory-symlink
    mkdir /run/rpcbind
    touch /var/lib/nfs/{etab,rmtab}
    echo '_rpc:x:990:65534::/run/rpcbind:/bin/false' >>/etc/passwd
    echo '/srv/share *(rw,async,fsid=0,no_root_squash,no_subtree_check)' >/etc/exports

    mount /dev/vda /srv/share
    chmod 1777 /srv/share
    mount -t nfsd nfsd /proc/fs/nfsd
    rpcbind
    exportfs -a
    rpc.mountd
    rpc.nfsd
    echo Y | tee /proc/fs/nfsd/v4_end_grace /proc/fs/lockd/nlm_end_grace # or opens would wait
}

mount_clients() {
    local share=/ flags=vers=$version,nosharecache
    if [ "$version" = 3 ]; then share=/srv/share flags+=,nolock; fi
    mkdir -p /mnt/{ours,other}
    mount -t nfs -o "$flags" "127.0.0.1:$share" /mnt/ours
    # Version 4 tells clients apart by their address and host name.
    ip netns add other
    ip link add near type veth peer name far netns other
    ip address add 10.0.0.1/24 dev near
    ip link set near up
    ip -netns other address add 10.0.0.2/24 dev far
    ip -netns other link set far up
    nsenter --net=/run/netns/other unshare --uts \
        sh -c "hostname other && mount -t nfs -o $flags 10.0.0.1:$share /mnt/other"
}

step build_guest
cat >"$work/script" <<END
$(declare -p work version; declare -f start_server mount_clients)
export PATH=/usr/sbin:/usr/bin LANG=C.UTF-8
trap 'busybox reboot -f' EXIT
set -ex
start_server
mount_clients
cd ${PWD@Q}
set +e
stty -F /dev/ttyS1 -opost
TMPDIR=/mnt/ours OTHER_NFS_CLIENT=/mnt/other ${@@Q} </dev/null 2>&1 | cat >/dev/ttyS1
echo -n \${PIPESTATUS[0]} >/dev/ttyS2
END
# The serial ports carry the boot's messages, the command's output and its exit code.
qemu-system-x86_64 -accel tcg -smp "$(nproc)" -m 4G \
    -nodefaults -nic none -display none -no-reboot -kernel "$work/vmlinuz" -initrd "$work/initrd" \
    -append "console=ttyS0 quiet panic=-1 mitigations=off script=\"$work/script\"" \
    -virtfs local,path=/,mount_tag=host,readonly=on,security_model=none,multidevs=remap \
    -drive "file=$work/share.img,format=raw,if=virtio,snapshot=on" \
    -serial "file:$work/boot.log" -serial stdio -serial "file:$work/exit_code" </dev/null
[ -s "$work/exit_code" ] || { tail -n 30 "$work/boot.log" >&2; exit 2; }
exit "$(<"$work/exit_code")"
