#!/usr/bin/env bash
# Installs the last commit outside the checkout, with the newest libraries that it allows. It must then clone a clip,
# say words that Whisper hears, and serve the studio. With the judges, it must finish a background job. Run
# `make install` first, for uv. It needs about 8 GB of disk.
#
#     scripts/check_install.sh wheel|git PYTHON CLIP
set -euo pipefail
checkout=$(cd "$(dirname "$0")/.." && pwd)
uv=$checkout/.venv/bin/uv
how=$1
python=$2
clip=$(realpath "$3")
work=$(mktemp -d)
studio=
trap '[ -z "$studio" ] || kill "$studio"; rm -rf "$work"' EXIT
cd "$work"
unset PYTHONPATH
export SWARA_HOME=$work/home

"$uv" venv --quiet --python "$python" env
if [ "$how" = wheel ]; then
    git clone --quiet "$checkout" source
    "$uv" build --quiet --wheel --python "$python" --out-dir dist source
    rm -rf source
    package=file://$(echo "$work"/dist/swara-*.whl)
else
    package=git+file://$checkout
fi
"$uv" pip install --quiet --python env "swara @ $package"

# With an empty path there is no compiler, and the kernel must be in use all the same.
PATH='' env/bin/swara doctor >doctor.log || { cat doctor.log; exit 1; }
grep 'kernel-.*[.]bin' doctor.log
env/bin/swara clone "$clip" --name trial --consent 2>&1 | tee clone.log
if grep -q leaked clone.log; then
    echo "A library reported leaks on exit. See engine/runtime/startup.py." >&2
    exit 1
fi
env/bin/swara speak --voice trial --text "The morning train was late again." --out trial.mp3
env/bin/python - <<'PYTHON'
import sys
from pathlib import Path

import swara
from engine.audio.io.decode import decode
from engine.recognition.whisper import load_whisper

samples = decode(Path("trial.mp3")).samples
heard = load_whisper().transcribe(samples, "en").text
print(f"Whisper heard: {heard}")
if "the morning train was late again" not in heard.lower():
    sys.exit("Those are not the words.")
if not swara.detect_watermark("trial.mp3"):
    sys.exit("The speech has no watermark.")
if not Path(swara.__file__).is_relative_to(sys.prefix):
    sys.exit("This is not the Swara that was installed.")
if not all(Path(swara.__file__).parents[1].joinpath(name, "py.typed").is_file() for name in ("engine", "swara")):
    sys.exit("The package does not say that it has types.")
PYTHON

env/bin/swara-studio >studio.log 2>&1 &
studio=$!
until url=$(grep -o 'http://[^ ]*' studio.log); do
    kill -0 "$studio" || { cat studio.log; exit 1; }
    sleep 1
done
env/bin/python - "$url" <<'PYTHON'
import sys
from urllib.request import ProxyHandler, build_opener

fetch = build_opener(ProxyHandler({})).open
url = sys.argv[1]
if b"Swara" not in fetch(url).read():
    sys.exit("The page is not the studio's.")
request = '{"input": "नमस्ते।", "voice": "trial"}'.encode()
if len(fetch(f"{url}v1/audio/speech", request).read()) < 5000:
    sys.exit("The studio gave no speech.")
PYTHON

# The judges bring old packages, one of which has the name of a standard module. They get the checkout's Python and lock.
"$uv" venv --quiet --python "$checkout/.venv/bin/python" judged
cp "$checkout/requirements.lock" pins.txt
"$uv" pip install --quiet --python judged --constraints pins.txt --build-constraints pins.txt "swara[judges] @ $package"
mkdir clips
cp trial.mp3 clips/first.mp3
echo "The morning train was late again." >clips/first.txt
judged/bin/swara speak --voice trial --text "Nobody on the platform seemed to mind." --out clips/second.mp3
echo "Nobody on the platform seemed to mind." >clips/second.txt
judged/bin/swara train --run trial --preset finetune-debug --data_dir clips --detach
while runs=$(judged/bin/swara runs list --json) && grep -Eq '"status": "(queued|running)"' <<<"$runs"; do
    sleep 5
done
if ! grep -q '"status": "finished"' <<<"$runs"; then
    echo "The background job did not finish: $runs" >&2
    exit 1
fi
echo "The $how install works on $(env/bin/python --version)."
