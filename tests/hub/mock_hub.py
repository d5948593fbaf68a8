"""As much of the Hub as a push and a download need, in memory, on loopback."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit


class MockHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}
        self.private = set()
        self.pull_requests = []
        # Every (name, content) that was ever sent, whether or not a later commit replaced it.
        self.uploads = []


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body, hub = self.rfile.read(int(self.headers.get("Content-Length", 0))), self.server
        match urlsplit(self.path).path.split("/")[2:]:
            case ["repos", "create"]:
                asked = json.loads(body)
                repo = f"{asked.get('organization') or 'me'}/{asked['name']}"
                hub.repos.setdefault(repo, {})
                if asked.get("private") or asked.get("visibility") == "private":
                    hub.private.add(repo)
                self.reply({"url": f"{hub.url}/{repo}"})
            case ["models", _, _, "preupload", _]:
                files = json.loads(body)["files"]
                self.reply({"files": [each | {"uploadMode": "regular", "shouldIgnore": False} for each in files]})
            case ["models", "them", _, "branch", _]:
                self.reply({"error": "not yours"}, 403)
            case ["datasets", owner, name, "paths-info", _]:
                wanted = parse_qs(body.decode()).get("paths", [])
                self.reply([each for each in self.tree(f"datasets/{owner}/{name}") if each["path"] in wanted])
            case ["models", owner, name, "commit", revision]:
                if "create_pr=1" in self.path:
                    hub.pull_requests.append((f"{owner}/{name}", revision))
                sent = [line["value"] for line in map(json.loads, body.splitlines()) if line["key"] == "file"]
                files = {each["path"]: base64.b64decode(each["content"]) for each in sent}
                hub.repos[f"{owner}/{name}"] |= files
                hub.uploads += files.items()
                commit = self.commit(f"{owner}/{name}")
                url = f"{hub.url}/{owner}/{name}"
                self.reply(
                    {
                        "commitUrl": f"{url}/commit/{commit}",
                        "commitOid": commit,
                        "pullRequestUrl": f"{url}/discussions/1",
                    }
                )
            case _:
                self.reply({})

    def do_GET(self):
        path, repos = unquote(urlsplit(self.path).path), self.server.repos
        if (file := re.fullmatch(r"/((?:datasets/)?[^/]+/[^/]+)/resolve/[^/]+/(.+)", path)) and file[1] in repos:
            content = repos[file[1]].get(file[2])
            headers = {"X-Repo-Commit": self.commit(file[1])}
            if content is None:
                return self.reply({}, 404, headers | {"X-Error-Code": "EntryNotFound"})
            return self.reply(content, 200, headers | {"ETag": f'"{hashlib.sha1(content).hexdigest()}"'})
        info = re.fullmatch(r"/api/(?:models/)?((?:datasets/)?[^/]+/[^/]+)(?:/revision/.*|/(tree)/[^/]+/?(.*))?", path)
        if info and info[1] in repos:
            if info[2]:
                listed = [each for each in self.tree(info[1]) if each["path"].startswith(f"{info[3]}/".lstrip("/"))]
                return self.reply(listed)
            siblings = [{"rfilename": name} for name in repos[info[1]]]
            return self.reply({"id": info[1], "sha": self.commit(info[1]), "siblings": siblings})
        return self.reply({}, 404, {"X-Error-Code": "EntryNotFound"})

    do_HEAD = do_GET

    def tree(self, repo):
        files = self.server.repos[repo]
        folders = {name.rpartition("/")[0] for name in files} - {""}
        listed = [{"type": "file", "path": name, "size": len(content), "oid": "0"} for name, content in files.items()]
        return listed + [{"type": "directory", "path": name, "oid": "0"} for name in folders]

    def commit(self, repo):
        return hashlib.sha1(b"".join([repo.encode(), *self.server.repos[repo].values()])).hexdigest()

    def reply(self, content, status=200, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
