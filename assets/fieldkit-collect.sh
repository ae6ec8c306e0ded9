#!/bin/sh
# Gathers what fieldkit needs from one node into HOST-TIME.tar.gz, in the current folder.
# It only reads: it resets no counter and changes no setting. Run it as root.
#
#   sh fieldkit-collect.sh                            GPUs, NVLink, ports, optics, links, PCIe and firmware
#   sh fieldkit-collect.sh cabling                    only the fabric's links, from any host that is on it
#   sh fieldkit-collect.sh watch SECONDS [LOAD...]    counters and telemetry, while LOAD (or your own job) runs

set -u
LC_ALL=C TZ=UTC0
export LC_ALL TZ
sys=${FIELDKIT_SYS:-/sys}
every=30
only=
host=$(uname -n | cut -d. -f1 | tr -cd 'A-Za-z0-9_-')

case "${1:-}:${2:-}" in
    :) seconds= ;;
    cabling:) seconds= only=links; shift ;;
    watch: | watch:0* | watch:*[!0-9]*) echo "Give the time in whole seconds: watch 1800" >&2; exit 2 ;;
    watch:*) seconds=$2; shift 2 ;;
    *) echo "Usage: sh $0 [cabling | watch SECONDS [LOAD...]]" >&2; exit 2 ;;
esac

has() { command -v "$1" >/dev/null 2>&1; }
begin() { echo "#### fieldkit host=$host time=$(date +%Y-%m-%dT%H:%M:%SZ) run: $*"; }
end() { printf '\n#### fieldkit end status=%s\n' "$1"; }

run() {
    has "$1" || return 0
    begin "$@"
    "$@" 2>&1 </dev/null
    end $?
}

# Some of the files are missing on every machine, so that is no failure.
show() {
    begin grep
    grep -H . "$@" 2>/dev/null
    end 0
}

pcie() {
    has lspci || return 0
    begin lspci -vv
    lspci -vv -d 10de: 2>/dev/null && lspci -vv -d 15b3: 2>/dev/null
    end $?
}

# Ports that are up, with mlxlink where it is installed (mstflint calls it mstlink).
# A port that is down shows in ibstat.
ports() {
    for adapter in "$sys"/class/infiniband/*; do
        grep -qs ACTIVE "$adapter/ports/1/state" || continue
        [ -e "$adapter/device/physfn" ] && continue
        if has "$mlxlink"; then
            run "$mlxlink" -d "${adapter##*/}" -m -c
            continue
        fi
        for interface in "$adapter"/device/net/*; do
            [ -e "$interface" ] || continue
            for option in "$@"; do
                run ethtool "$option" "${interface##*/}"
            done
            has ibstat || run ethtool "${interface##*/}"
        done
    done
}

counters() {
    run nvidia-smi nvlink -e
    ports "$@"
    has "$mlxlink" && return
    set --
    for port in "$sys"/class/infiniband/*/ports/*; do
        if grep -qs ACTIVE "$port/state" && grep -qs InfiniBand "$port/link_layer"; then
            set -- "$@" "$port"/counters/*error* "$port/counters/link_downed"
        fi
    done
    [ $# -eq 0 ] || show "$@"
}

# A tool that fails, as with no lldpd or no root, shows nothing of the cabling, so it is left out.
try() {
    has "$1" && "$@" >"$work/tried" 2>&1 </dev/null || return 1
    begin "$@"
    cat "$work/tried"
    end 0
}

# One run of ibnetdiscover sees one fabric, so it is run from each adapter that no run has reached.
links() {
    : >"$work/reached"
    for adapter in "$sys"/class/infiniband/*; do
        grep -qs InfiniBand "$adapter/ports/1/link_layer" || continue
        grep -qs LinkUp "$adapter/ports/1/phys_state" || continue
        [ -e "$adapter/device/physfn" ] && continue
        guid=$(tr -d ':' <"$adapter/node_guid")
        [ -n "$guid" ] && grep -q "$guid" "$work/reached" && continue
        try ibnetdiscover -C "${adapter##*/}" && cat "$work/tried" >>"$work/reached"
    done 2>/dev/null
    [ -s "$work/reached" ] || try ibnetdiscover || try iblinkinfo -l
    try lldpcli -f json0 show neighbors
}

snapshot() {
    counters -S -m
    run nvidia-smi -q -x
    run nvidia-smi nvlink -s
    run ibstat
    pcie
    dmi=$sys/class/dmi/id
    set -- "$dmi/bios_version" "$dmi/product_name" "$dmi/product_serial"
    for interface in "$sys"/class/net/*; do
        [ -e "$interface/device" ] && set -- "$@" "$interface/address"
    done
    show "$@"
    run ipmitool mc info
    links
    counters -S
}

telemetry() {
    fields=timestamp,index,uuid,utilization.gpu,temperature.gpu,power.draw,ecc.errors.uncorrected.volatile.total
    # A driver refuses the whole query if it does not know one field.
    for field in temperature.gpu.tlimit clocks_event_reasons.active clocks_throttle_reasons.active; do
        if nvidia-smi --query-gpu="$field" --format=csv >/dev/null 2>&1; then
            fields=$fields,$field
            [ "$field" = clocks_event_reasons.active ] && break
        fi
    done
    begin nvidia-smi --query-gpu="$fields" --format=csv
    stop=$(($(date +%s) + seconds))
    header=,nounits
    while :; do
        nvidia-smi --query-gpu="$fields" --format="csv$header" 2>&1
        header=,nounits,noheader
        [ "$(date +%s)" -ge "$stop" ] && break
        sleep "$every"
        # An idle GPU slows its PCIe link, so this is read once the load is under way.
        [ -e "$work/pcie" ] || pcie >"$work/pcie"
    done
    end 0
}

# gpu_burn writes 650 MB of progress records a day, each after a CR. This keeps the last at each percentage,
# each that shows a GPU hotter than before, those on both sides of a change in errors, and all other text.
thin() {
    awk 'BEGIN { RS = "\r" }
    function keep(text) { printf "%s%s", (kept++ ? "\r" : ""), text }
    function flush() { if (held != "") keep(held); held = "" }
    {
        e = index($0, "errors: "); t = index($0, "temps: ")
        if (!e || t < e || index($0, "\n") || $0 !~ /^[0-9.]+% +proc.d: [-0-9 ()Gflop\/sina]*errors: /) {
            flush(); keep($0); trouble = ""; split("", peak); next
        }
        flags = substr($0, e, t - e); gsub(/[1-9][0-9]*/, "1", flags)
        rest = substr($0, t + 7); match(rest, /^[-0-9 C]*/)
        gpus = split(substr(rest, 1, RLENGTH), temp, " - "); rest = substr(rest, RLENGTH + 1)
        sub(/^power: [-0-9 W]*/, "", rest)
        news = (flags rest != trouble); trouble = flags rest
        for (i = 1; i <= gpus; i++) if (temp[i] + 0 > peak[i] + 0) { peak[i] = temp[i] + 0; news = 1 }
        if (news || $1 != percent) flush()
        percent = $1
        if (news) keep($0); else held = $0
    }
    END {
        flush()
        if (kept < NR) printf "\n#### fieldkit thinned by the collector: %d of %.0f records kept\n", kept, NR
    }'
}

# gpu_burn looks for its compare kernel in the current folder. Unless it is line-buffered, each worker
# repeats its first lines, and a worker that is killed loses its own.
burn() {
    program=$(command -v "$1")
    shift
    case $program in /*) ;; *) program=$PWD/$program ;; esac
    folder=$(readlink -f "$program") || folder=$program
    case " $* " in
        *" -c "*) ;;
        *) for kernel in "${folder%/*}"/compare.*; do [ -e "$kernel" ] && cd "${folder%/*}"; done ;;
    esac
    has stdbuf && exec stdbuf -oL "$program" "$@"
    exec "$program" "$@"
}

# Runs a command to its end, and notes its process ID and its status.
noted() {
    "$@" 2>&1 </dev/null &
    echo $! >"$work/pid"
    wait $!
    echo $? >"$work/status"
    rm -f "$work/pid"
} 2>/dev/null

watch() {
    counters -S
    if [ $# -gt 0 ]; then
        begin "$@" >"$work/load"
        case ${1##*/}:$* in
            gpu[_-]burn*:* | gpuburn*:*) noted burn "$@" | thin >>"$work/load" & ;;
            *gpu[_-]burn*) noted "$@" | thin >>"$work/load" & ;;
            *) noted "$@" >>"$work/load" & ;;
        esac
    fi
    telemetry
    if [ $# -gt 0 ]; then
        # If the thinning failed, as on a full disk, the load's own status does not count.
        if wait $! && read -r status <"$work/status"; then :; else status=1; fi
        end "$status" >>"$work/load"
    fi
    cat "$work/pcie" "$work/load" 2>/dev/null
    counters -S
}

[ -n "$only" ] || has nvidia-smi || { echo "nvidia-smi is not on PATH. Run this on a GPU node." >&2; exit 2; }
mlxlink=mlxlink
has mlxlink || mlxlink=mstlink
# Packages call it gpu-burn, and one built from source is not on the PATH that sudo sets.
if [ "${1:-}" = gpu_burn ]; then
    for program in gpu_burn gpu-burn ./gpu_burn ./gpu-burn/gpu_burn /opt/gpu-burn/gpu_burn; do
        has "$program" && shift && set -- "$program" "$@" && break
    done
fi
[ $# -eq 0 ] || has "$1" || { echo "$1 is not on PATH. Give the load's full path." >&2; exit 2; }
[ "$(id -u)" = 0 ] || echo "Not root: PCIe links, optics, the serial and the BMC version will be missing." >&2

name=$host-$(date +%Y%m%dT%H%M%SZ)
work=./.$name.$$
mkdir "$work" || exit 2
trap '[ ! -s "$work/pid" ] || kill "$(cat "$work/pid")" 2>/dev/null; rm -rf "$work"' EXIT
trap 'exit 130' HUP INT TERM
{
    if [ -n "$seconds" ]; then watch "$@"; else "${only:-snapshot}"; fi
    echo "#### fieldkit done"
} >"$work/$name.log"
(cd "$work" && tar cf log.tar "$name.log" && gzip log.tar) || exit 2
mv "$work/log.tar.gz" "$name.tar.gz" && echo "$name.tar.gz"
