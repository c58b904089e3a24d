#!/usr/bin/env bash
# Installs the last commit in two new environments outside the checkout, from a wheel and from git.
# Each must clone, speak and serve the studio. It needs about 8 GB of disk.
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
python=${PYTHON:-python3}
work=$(mktemp -d)
studio=
trap '[ -z "$studio" ] || kill "$studio"; rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH

check() {
    local name=$1 bin=$work/env/bin url
    export SWARA_HOME=$work/home-$name
    [ -d env ] || "$python" -m venv env
    "$bin/pip" install --quiet --no-compile "$2"
    "$bin/swara" doctor
    "$bin/swara" speak --text "The morning train was late again, so we walked along the river." --out clip.wav
    "$bin/swara" clone clip.wav --name trial --consent
    "$bin/swara" speak --voice trial --text "Hello. नमस्ते।" --out "$name.mp3"
    "$bin/swara" watermark "$name.mp3" --json | grep '"watermarked": true'

    "$bin/swara-studio" >studio.log 2>&1 &
    studio=$!
    until url=$(grep -o 'http://[^ ]*' studio.log); do
        kill -0 "$studio" || { cat studio.log; exit 1; }
        sleep 1
    done
    "$bin/python" - "$url" <<'PYTHON'
import sys
from urllib.request import ProxyHandler, build_opener

fetch, url = build_opener(ProxyHandler({})).open, sys.argv[1]
if b"Swara" not in fetch(url).read():
    sys.exit("The page is not the studio's.")
if len(fetch(f"{url}v1/audio/speech", b'{"input": "Hello.", "voice": "trial"}').read()) < 5000:
    sys.exit("The studio gave no speech.")
PYTHON
    kill "$studio"
    wait "$studio" || true
    studio=
    rm -rf env
    echo "The $name install works."
}

git clone --quiet "$checkout" source
"$python" -m venv env
env/bin/pip wheel --quiet --no-deps --wheel-dir dist ./source
rm -rf source
check wheel dist/swara-*.whl
check git "git+file://$checkout"
