#!/bin/bash
# Installs the package under a real systemd, in namespaces of its own, and runs operator.sh there.
# Every change lands in memory that goes with them. Exits with 77 where that cannot be done.
# Usage: tests/service/systemd.sh PACKAGE STALL    as `make check-systemd` does
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
unshare=(unshare --pid --mount --net --ipc --uts --cgroup --fork --kill-child)

skip() {
    echo "SKIPPED: the systemd test $1"
    exit 77
}

# overlay FOLDER: the host's folder, with a private layer that takes all writes.
overlay() {
    mkdir -p "$root$1" "$root/.layers$1"/{upper,work}
    mount -t overlay overlay "$root$1" \
        -o "lowerdir=$1,upperdir=$root/.layers$1/upper,workdir=$root/.layers$1/work"
}

make_kernel_folders() {
    local device
    mount -t proc proc "$root/proc"
    mount --bind -o ro "$root/proc/sys" "$root/proc/sys"
    mount -t sysfs -o ro sysfs "$root/sys"
    mount -t cgroup2 cgroup2 "$root/sys/fs/cgroup"
    mount -t tmpfs -o mode=755 tmpfs "$root/dev"
    for device in null zero full random urandom tty; do
        cp -a "/dev/$device" "$root/dev"
    done
    mkdir "$root"/dev/{pts,shm}
    mount -t devpts -o newinstance,ptmxmode=666 devpts "$root/dev/pts"
    ln -s pts/ptmx "$root/dev/ptmx"
    ln -s /proc/self/fd "$root/dev/fd"
}

make_etc() {
    cp -a /etc/{alternatives,ld.so.conf,ld.so.conf.d,ld.so.cache,os-release} "$root/etc"
    echo 'root:x:0:0::/root:/bin/sh' >"$root/etc/passwd"
    echo 'root:x:0:' >"$root/etc/group"
    systemd-id128 new >"$root/etc/machine-id"
}

# With these empty targets in place of the system's, the package's units run as they are.
make_units() {
    local name units=$root/units
    for name in sysinit basic shutdown; do
        echo '[Unit]' >"$units/$name.target"
    done
    ln -s /lib/systemd/system/lyapd{,@}.service "$units"
    mkdir "$units/service.d"
    printf '[Service]\nStandardOutput=append:/test/log\n' >"$units/service.d/log.conf"
    cat >"$units/default.target" <<<$'[Unit]\nWants=operator.service'
    cat >"$units/operator.service" <<END
[Unit]
SuccessAction=exit-force
FailureAction=exit-force
[Service]
Type=oneshot
ExecStart=/test/operator.sh
END
}

boot() {
    local name
    root=$1/root
    mount -t tmpfs -o mode=755 tmpfs "$root"
    mkdir -p "$root"/{dev,etc,proc,root,run,sys,test,tmp,units,var/{log,tmp}}
    chmod 1777 "$root/tmp" "$root/var/tmp"
    for name in /bin /sbin /lib /lib64; do
        ln -s "usr$name" "$root$name"
    done
    overlay /usr
    overlay /var/lib/dpkg
    rm -f "$root/usr/sbin/policy-rc.d" # containers have one that forbids stopping services
    # These name the host's users, and call on its other packages.
    rm -f "$root"/var/lib/dpkg/{statoverride,triggers/File}
    make_kernel_folders
    make_etc
    make_units
    mount --bind "$1/test" "$root/test"
    cd "$root"
    pivot_root . .layers
    umount --lazy /.layers
    exec env -i container=lyapd-test SYSTEMD_UNIT_PATH=/units SYSTEMD_GENERATOR_PATH=/none \
        SYSTEMD_ENVIRONMENT_GENERATOR_PATH=/none /lib/systemd/systemd --log-target=null
}

clean_up() {
    if [[ -d $cgroup ]]; then
        echo 1 >"$cgroup/cgroup.kill"
        while grep -q 'populated 1' "$cgroup/cgroup.events"; do sleep 0.05; done
        find "$cgroup" -depth -type d -delete
    fi
    rm -rf "$work"
}

# The script runs itself again as the first process of the new namespaces.
[[ $1 != --boot || $$ != 1 ]] || boot "$2"

((EUID == 0)) || skip "needs root"
"${unshare[@]}" true || skip "needs namespaces, which are refused here"
chrt --fifo 1 true || skip "needs SCHED_FIFO, which is refused here"
hierarchy=$(findmnt --first-only --noheadings --types cgroup2 --output TARGET) ||
    skip "needs a cgroup2 file system"
cgroup=$hierarchy$(sed -n 's/^0:://p' /proc/self/cgroup)/lyapd-test-$$
work=$(mktemp -d)
trap clean_up EXIT
mkdir "$cgroup" || skip "needs a cgroup of its own, which is refused here"
mkdir "$work"/{root,test}
cp "$1" "$work/test/lyapd.deb"
cp "$2" "$work/test/stall"
cp "$here/operator.sh" "$work/test"

# The manager's exit status judges nothing: only the operator's last line does.
(
    echo "$BASHPID" >"$cgroup/cgroup.procs"
    exec timeout --signal=KILL 300 "${unshare[@]}" "$here/systemd.sh" --boot "$work"
) </dev/null || true
if [[ $(tail -n 1 "$work/test/log") != 'ok all' ]]; then
    cat "$work/test/log"
    exit 1
fi
grep '^ok' "$work/test/log"
