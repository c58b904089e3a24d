"""Runs a Space's app under the real `spaces` package, with a stand-in for its scheduler and no GPU.

Each request that the scheduler gets is appended to the file `$ZERO_GPU_REQUESTS`.
"""

import json
import os
import runpy
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path


class Scheduler(BaseHTTPRequestHandler):
    def do_POST(self):
        with Path(os.environ["ZERO_GPU_REQUESTS"]).open("a") as file:
            print(self.path.partition("?")[0], file=file)
        body = json.dumps({"idle": True, "nvidiaIndex": 0, "nvidiaUUID": "none", "allowToken": "any"}).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", 0), Scheduler)
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ.update(SPACES_ZERO_GPU="true", SPACES_ZERO_DEVICE_API_URL=f"http://127.0.0.1:{server.server_port}")

from spaces.zero import torch as lent  # noqa: E402
from spaces.zero import utils  # noqa: E402

lent.init = lent.move = lambda *_, **__: None
utils.self_cgroup_device_path = lambda: "/"
del sys.argv[0]
sys.path[0] = str(Path(sys.argv[0]).parent)
runpy.run_path(sys.argv[0], run_name="__main__")
