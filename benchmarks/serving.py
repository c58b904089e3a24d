"""Eight clients, 100 requests and a training run at once: `python -m benchmarks.serving DATASET`."""

import argparse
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

_NUM_CLIENTS, _NUM_ROUNDS, _ROUND = 8, 5, 20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset")
    choices = {"data_dir": parser.parse_args().dataset, "max_steps": 1_000_000, "epochs": 1_000_000}
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        os.environ["SWARA_HOME"] = home
        run = start_run("beside", "flow-debug", choices, ignore_progress, print)
        studio = subprocess.Popen([sys.executable, "app.py"], stdout=subprocess.PIPE, text=True)
        try:
            url = next(line.split()[3] for line in studio.stdout or () if line.startswith("Swara is at"))
            client, outcomes = openai.OpenAI(base_url=f"{url}v1", api_key="none", max_retries=0), Counter[str]()

            def ask(number: int) -> None:
                while True:
                    try:
                        answer = client.audio.speech.create(
                            model="swara", voice="american-male", input=f"Number {number}."
                        )
                        outcomes["served" if len(answer.content) > 5000 else "empty"] += 1
                        return
                    except openai.RateLimitError:
                        outcomes["busy"] += 1
                        time.sleep(2)

            with ThreadPoolExecutor(_NUM_CLIENTS) as pool:
                for first in range(0, _NUM_ROUNDS * _ROUND, _ROUND):
                    list(pool.map(ask, range(first, first + _ROUND)))
                    memory_mb, now = psutil.Process(studio.pid).memory_info().rss / 1e6, summarise(run)
                    print(f"{dict(outcomes)}: {memory_mb:.0f} MB. The run is {now.state.status}, at step {now.step}")
        finally:
            studio.terminate()
            job_of(run).stop()
            with job_of(run).worker_lock():
                studio.wait()


if __name__ == "__main__":
    main()
