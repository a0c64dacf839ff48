#!/usr/bin/env bash
# Builds the Dockerfile without a Docker engine, then serves, promotes and rolls back inside the image.
# It needs root, buildah, debootstrap and 25 GB in TMPDIR. Arguments go to `buildah build`.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$(mktemp --directory)
trap 'buildah rm --all >/dev/null; buildah rmi --all --force >/dev/null; rm -rf --one-file-system "$work"' EXIT
export BUILDAH_ISOLATION=chroot
buildah() { command buildah --root "$work/storage" --runroot "$work/run" "$@"; }

# This stands in for python:3.11-slim: a minimal Debian, with `python` and a `pip` that may install.
debootstrap --variant=minbase --include=python3-pip,python-is-python3,ca-certificates bookworm "$work/root" >/dev/null
rm "$work"/root/usr/lib/python3*/EXTERNALLY-MANAGED
base=$(buildah from scratch)
buildah copy --quiet "$base" "$work/root" /
buildah config --env PATH=/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin --env LANG=C.UTF-8 "$base"
buildah commit --quiet "$base" base

buildah build --from localhost/base --tag plumeline "$@" .

buildah run --cap-drop ALL "$(buildah from localhost/plumeline)" -- bash -euo pipefail <<'INSIDE'
[ "$(id --user)" = 10001 ]
read -r api mlflow dashboard < <(python -c 'from plumeline.processes.ports import free_ports as f; print(*f(3))')
plumeline up --api-port "$api" --mlflow-port "$mlflow" --dashboard-port "$dashboard" >up.log 2>&1 </dev/null &
up=$!
trap 'kill $up; wait $up; cat up.log' EXIT
until grep --quiet "is ready" up.log; do
  kill -0 $up
  sleep 1
done

answers_with() {
  python -c "
from plumeline import Client
from plumeline.datasets.synthetic import example
from plumeline.media.images import encode

reply = Client().predict('dcnfyolo', encode(example((640, 480)), '.jpg'))
assert reply.smoke and reply.model.version == $1, reply"
}
answers_with 1
plumeline promote dcnfyolo 2 --force --reason "a check of the image" </dev/null
answers_with 2
sleep 5 # for version 1 to be unloaded, so that the rollback must load it again
plumeline rollback dcnfyolo </dev/null
answers_with 1
if grep --quiet --ignore-case "restart\|failed" up.log; then exit 1; fi
INSIDE
echo "The image serves, promotes and rolls back."
