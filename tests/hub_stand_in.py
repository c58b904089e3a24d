"""A loopback stand-in for the Hub, and for its Xet storage, which the real clients talk to."""

import base64
import hashlib
import json
import re
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from urllib.parse import unquote, urlsplit

TOKEN = "hf_" + "notAReal" * 4
COMMIT = "a" * 40
CHUNK_BYTES = 65_536
LARGE = (".safetensors", ".wav", ".png")
LICENCES = ("other", "mit", "apache-2.0", "cc-by-4.0")


@dataclass
class Hub:
    """One model repository, which answers to every name, and one Space."""

    address: str = ""
    token: str = TOKEN
    files: dict = field(default_factory=dict)
    space_files: dict = field(default_factory=dict)
    space: dict | None = None  # The request that created it.
    stored: dict = field(default_factory=dict)  # The first path of each large file, by its hash. These use the quota.
    on_commit: Callable = lambda: None
    about: dict = field(default_factory=dict)  # More of what the API says of it.
    private: bool | None = None  # None until it is created.
    # Each fault spoils one commit or download: a status, or "drop".
    faults: dict = field(default_factory=lambda: {"commit": [], "resolve": []})
    refusal: tuple | None = None  # The status, X-Error-Code and message that every request gets.
    tokens: set = field(default_factory=set)
    uses_xet: bool = False
    chunk_delay_s: float = 0.0
    num_sent: int = 0  # Bytes, of all answers.


def hash_of(data):
    return hashlib.sha256(data).hexdigest()


def xorb_of(data):
    """Pack a file as Xet stores it: chunks, each after a header with its packed and unpacked size."""
    chunks = [data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES)]
    return [2 * (b"\0" + len(chunk).to_bytes(3, "little")) + chunk for chunk in chunks]


class Handler(BaseHTTPRequestHandler):
    @property
    def hub(self):
        return self.server.hub

    def do_POST(self):
        path = unquote(urlsplit(self.path).path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if self.is_spoiled(path):
            return
        if path == "/api/repos/create":
            request = json.loads(body)
            if request.get("type") == "space":
                self.hub.space = self.hub.space or request
            elif self.hub.private is None:
                self.hub.private = request.get("private") or request.get("visibility") == "private"
            self.answer({"url": f"{self.hub.address}/owner/runs"})
        elif "/preupload/" in path:
            files = json.loads(body)["files"]
            self.answer({"files": [file | {"uploadMode": "regular", "shouldIgnore": False} for file in files]})
        elif "/commit/" in path:
            self.commit(self.files_of(path), list(map(json.loads, body.splitlines())))
            self.answer({"commitUrl": f"{self.hub.address}/owner/runs/commit/{COMMIT}", "commitOid": COMMIT})
        elif path.endswith("/lfs-files/batch"):
            for digest in json.loads(body)["deletions"]["sha"]:
                del self.hub.stored[digest]
                self.hub.files = {name: data for name, data in self.hub.files.items() if hash_of(data) != digest}
            self.answer({})
        elif path == "/api/validate-yaml":
            licences = re.findall("(?m)^license: (.*)$", json.loads(body)["content"])
            errors = [{"message": f'"license" may not be {name}'} for name in licences if name not in LICENCES]
            self.answer({"errors": errors}, 400 if errors else 200)
        else:
            self.answer({})

    def files_of(self, path):
        return self.hub.space_files if path.startswith(("/api/spaces/", "/spaces/")) else self.hub.files

    def commit(self, files, operations):
        added = {x["value"]["path"]: base64.b64decode(x["value"]["content"]) for x in operations if x["key"] == "file"}
        if files is self.hub.files:
            large = {hash_of(data): name for name, data in added.items() if name.endswith(LARGE)}
            self.hub.stored = large | self.hub.stored
        for operation in operations:
            if operation["key"] == "deletedFile":
                del files[operation["value"]["path"]]
        files.update(added)
        self.hub.on_commit()

    def answer_with_tree(self, path):
        folder = path.partition("/tree/main")[2].removeprefix("/")
        entries = []
        for name, data in self.files_of(path).copy().items():
            if not folder or name.startswith(f"{folder}/"):
                entries.append({"type": "file", "path": name, "size": len(data), "oid": hash_of(data)[:40]})
                if name.endswith(LARGE):
                    entries[-1]["lfs"] = {"oid": hash_of(data), "size": len(data), "pointerSize": 130}
        if entries or not folder:
            self.answer(entries)
        else:
            self.answer(b"", 404, {"X-Error-Code": "EntryNotFound"})

    def do_GET(self):
        path = unquote(urlsplit(self.path).path)
        if path.startswith("/xet/"):
            self.answer_for_xet(path)
        elif self.is_spoiled(path):
            return
        elif (self.hub.space if path.startswith("/api/spaces/") else self.hub.private) is None:
            self.answer(b"", 404, {"X-Error-Code": "RepoNotFound"})
        elif path.startswith("/api/") and "/tree/main" in path:
            self.answer_with_tree(path)
        elif path.startswith("/api/spaces/"):
            self.answer({"id": "owner/demo", "sha": COMMIT, "private": self.hub.space.get("visibility") == "private"})
        elif path.endswith("/lfs-files"):
            same = {"oid": COMMIT, "pushedAt": "2027-01-01T00:00:00.000Z", "size": 1}
            self.answer([{"fileOid": digest, "filename": name} | same for digest, name in self.hub.stored.items()])
        elif path.startswith("/api/"):
            files = [{"rfilename": name} for name in self.hub.files]
            self.answer(
                {"id": "owner/runs", "sha": COMMIT, "private": self.hub.private, "siblings": files} | self.hub.about
            )
        else:
            self.answer_with_file(*path.split("/", 5)[4:])

    do_HEAD = do_GET

    def answer_with_file(self, revision, name):
        headers = {"X-Repo-Commit": COMMIT if revision == "main" else revision}
        if name not in self.hub.files:
            self.answer(b"", 404, headers | {"X-Error-Code": "EntryNotFound"})
            return
        if self.hub.uses_xet:
            headers["X-Xet-Hash"] = hash_of(self.hub.files[name])
            headers["X-Xet-Refresh-Route"] = f"{self.hub.address}/xet/token"
        self.answer(self.hub.files[name], 200, headers)

    def answer_for_xet(self, path):
        storage = f"{self.hub.address}/xet"
        if path == "/xet/token":
            expiry = int(time.time()) + 3600
            headers = {"X-Xet-Cas-Url": storage, "X-Xet-Access-Token": "any", "X-Xet-Token-Expiration": str(expiry)}
            self.answer({"casUrl": storage, "accessToken": "any", "exp": expiry}, 200, headers)
            return
        wanted = path.rpartition("/")[2]
        (data,) = (data for data in self.hub.files.values() if hash_of(data) == wanted)
        chunks = xorb_of(data)
        if path.startswith("/xet/xorbs/"):
            self.answer(b"".join(chunks), 206)
        elif not path.startswith("/xet/v1/reconstructions/"):
            self.answer(b"", 404)
        elif not self.headers.get("Range", "bytes=0-").startswith("bytes=0-"):
            self.answer(b"", 416)
        else:
            whole = {"start": 0, "end": len(chunks)}
            bytes_range = {"start": 0, "end": sum(map(len, chunks)) - 1}
            source = {"range": whole, "url": f"{storage}/xorbs/{wanted}", "url_range": bytes_range}
            terms = [{"hash": wanted, "unpacked_length": len(data), "range": whole}]
            self.answer({"offset_into_first_range": 0, "terms": terms, "fetch_info": {wanted: [source]}})

    def is_spoiled(self, path):
        """Refuse or drop the request if the Hub is set to, and return whether it was.

        A refusal quotes the token, so that a test can see whether Swara would pass it on.
        """
        self.hub.tokens.add(self.headers["Authorization"])
        fault = self.next_fault(path)
        refusal = (fault, None, "Refused") if isinstance(fault, int) else self.hub.refusal
        if refusal:
            status, code, message = refusal
            message = f"{message} {self.headers['Authorization']}"
            self.answer({"error": message}, status, {"X-Error-Code": code, "X-Error-Message": message})
        return bool(refusal or fault)

    def next_fault(self, path):
        for kind, faults in self.hub.faults.items():
            if f"/{kind}/" in path and faults:
                return faults.pop(0)
        return None

    def answer(self, value, status=200, headers=None):
        body = value if isinstance(value, bytes) else json.dumps(value).encode()
        self.send_response(status)
        usual = {"X-Repo-Commit": COMMIT, "ETag": f'"{hash_of(body)}"', "Content-Length": str(len(body))}
        for name, text in (usual | (headers or {})).items():
            if text:
                self.send_header(name, text)
        self.end_headers()
        if self.command == "HEAD":
            return
        with suppress(ConnectionError):  # The client has cancelled.
            for start in range(0, len(body), CHUNK_BYTES):
                self.hub.num_sent += self.wfile.write(body[start : start + CHUNK_BYTES])
                time.sleep(self.hub.chunk_delay_s)

    def log_message(self, *_):
        pass
