"""Eight clients, 100 requests and a training run at once: `python -m benchmarks.serving DATASET`."""

import argparse
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import openai
import psutil

from engine.jobs.training_jobs import job_of, start_run, summarise
from engine.runtime.progress import ignore_progress
from engine.training.runs.folder import Run

_NUM_CLIENTS = 8
_NUM_REQUESTS = 100
_REQUESTS_PER_ROUND = 20
_MIN_SPEECH_BYTES = 5000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    settings = {"data_dir": parser.parse_args().dataset, "max_steps": 1_000_000, "epochs": 1_000_000}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["SWARA_HOME"] = home
        run = start_run("beside", "flow-debug", settings, ignore_progress, print)
        studio = subprocess.Popen([sys.executable, "app.py"], stdout=subprocess.PIPE, text=True)
        try:
            _send_rounds(studio, run)
        finally:
            studio.terminate()
            job_of(run).stop()
            with job_of(run).worker_lock():
                studio.wait()


def _send_rounds(studio: subprocess.Popen[str], run: Run) -> None:
    """Send the requests. After each round, print how they ended, the studio's memory and the run's step."""
    url = next(line.split()[3] for line in studio.stdout or () if line.startswith("Swara is at"))
    client = openai.OpenAI(base_url=f"{url}v1", api_key="none", max_retries=0)
    totals = Counter[str]()
    with ThreadPoolExecutor(_NUM_CLIENTS) as pool:
        for first in range(0, _NUM_REQUESTS, _REQUESTS_PER_ROUND):
            numbers = range(first, first + _REQUESTS_PER_ROUND)
            for outcomes in pool.map(functools.partial(_ask_until_served, client), numbers):
                totals.update(outcomes)
            memory_mb = psutil.Process(studio.pid).memory_info().rss / 1e6
            summary = summarise(run)
            print(f"{dict(totals)}: {memory_mb:.0f} MB. The run is {summary.state.status}, at step {summary.step}")


def _ask_until_served(client: openai.OpenAI, number: int) -> list[str]:
    """Ask for one sentence, again while the studio is busy, and return the outcome of each request."""
    outcomes: list[str] = []
    while True:
        try:
            answer = client.audio.speech.create(model="swara", voice="american-male", input=f"Number {number}.")
        except openai.RateLimitError:
            outcomes.append("busy")
            time.sleep(2)
        else:
            outcomes.append("served" if len(answer.content) > _MIN_SPEECH_BYTES else "empty")
            return outcomes


if __name__ == "__main__":
    main()
