#!/bin/sh
# Stands in for `docker`. Tests link to it from a folder of their own, which holds its state:
# a file for each container and network, and the marks and lists that the tests put there.
set -eu
cd "$(dirname "$0")"
echo "$*" >>calls
for last; do :; done

fail() {
    echo "$1" >&2
    exit 1
}

if [ "$1" = compose ] && [ -e no-compose ]; then fail "docker: 'compose' is not a docker command."; fi
if [ "$*" = "compose version --short" ]; then exec echo v2.40.0; fi
if [ -e no-engine ]; then fail "Cannot connect to the Docker daemon."; fi

case "$1" in
version) echo 28.0.0 ;;
image) grep -qxF "$last" images || fail "No such image: $last" ;;
compose)
    project=$3
    shift 6
    touch "networks/$project"
    for service; do
        case $service in -*) continue ;; esac
        if grep -qxF "$service" unpullable; then fail "manifest for $service not found"; fi
        state="running Up 1 second"
        if grep -qxF "$service" doomed; then state="restarting Restarting (1) 1 second ago"; fi
        echo "$state" >"containers/$project-$service"
    done
    ;;
ps)
    for file in "containers/${4##*=}"-*; do
        state=$(cat "$file" 2>/dev/null) || continue
        echo "${file#*/} $state"
        case $state in restarting*) echo "exited Exited (1) 1 second ago" >"next.$$" && mv "next.$$" "$file" ;; esac
    done
    ;;
stop)
    shift
    for name; do echo "exited Exited (0) 1 second ago" >"containers/$name"; done
    ;;
rm)
    shift 2
    for name; do
        grep -q ^exited "containers/$name" || fail "$name is running"
        rm "containers/$name"
    done
    ;;
network)
    if [ "$2" = rm ]; then rm "networks/$last"; elif [ -e "networks/${last##*=}" ]; then echo "${last##*=}"; fi
    ;;
logs)
    echo "2030-01-01T00:00:01.000000000Z starting"
    echo "2030-01-01T00:00:03.000000000Z giving up"
    echo "2030-01-01T00:00:02.000000000Z unknown flag" >&2
    ;;
*) fail "unknown command: $1" ;;
esac
