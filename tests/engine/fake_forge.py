"""Runs a shell script while standing in for GitHub and Gitea on loopback, then prints the pull requests."""

import json
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PORT = 3000
SITE = f"http://127.0.0.1:{PORT}"
USER = {"id": 1, "login": "o"}
REPO = {"id": 1, "name": "r", "full_name": "o/r", "owner": USER, "default_branch": "main"}
TIMES = {"created_at": "2026-01-01T00:00:00Z", "updated_at": "2026-01-01T00:00:00Z"}
ISSUE = {"number": 7, "title": "Add 乙", "body": "ISSUE-BODY"}
pulls = []


def github(query, variables):
    url = "http://github.localhost/o/r/pull/8"
    if "createPullRequest" in query:
        given = variables["input"]
        pulls.append({**given, "head": given["headRefName"], "base": given["baseRefName"]})
        return {"createPullRequest": {"pullRequest": {"id": "P", "url": url}}}
    if "pullRequests(" in query:
        about = {"url": url, "number": 8, "state": "OPEN", "headRepositoryOwner": {"login": "o"}}
        nodes = [{**about, "headRefName": pull["head"], "baseRefName": pull["base"]} for pull in pulls]
        return {"repository": {"pullRequests": {"nodes": nodes}, "defaultBranchRef": {"name": "main"}}}
    if "issueOrPullRequest" in query:
        issue = {**ISSUE, "__typename": "Issue", "comments": {"nodes": [{"body": "ISSUE-COMMENT"}]}}
        return {"repository": {"hasIssuesEnabled": True, "issue": issue}}
    repository = {"id": "R", "name": "r", "owner": {"login": "o"}, "defaultBranchRef": {"name": "main"}}
    return {"repository": {**repository, "viewerPermission": "WRITE"}}


def gitea_pull(given):
    ends = {
        end: {"ref": given[end], "label": given[end], "repo": REPO, "repo_id": 1} for end in ("head", "base")
    }
    return {
        "title": given["title"],
        "body": given["body"],
        **ends,
        **TIMES,
        "number": 8,
        "user": USER,
        "state": "open",
        "html_url": f"{SITE}/o/r/pulls/8",
    }


def gitea(path, posted):
    if posted and pulls:
        return 409, {"message": "pull request already exists for these targets"}
    if posted:
        pulls.append(posted)
        return 201, gitea_pull(posted)
    answers = {
        "/version": {"version": "1.25.0"},
        "/repos/o/r": REPO,
        "/repos/o/r/issues/7": {**ISSUE, **TIMES, "user": USER, "state": "open", "comments": 1},
        "/repos/o/r/issues/7/comments": [{"id": 1, "body": "ISSUE-COMMENT", "user": USER, **TIMES}],
        "/repos/o/r/issues/7/reactions": [],
        "/repos/o/r/labels": [],
        "/repos/o/r/pulls": [gitea_pull(pull) for pull in pulls],
    }
    return (200, answers[path]) if path in answers else (404, {"message": path})


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        posted = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "null")
        if self.path.endswith("/graphql"):
            status, answer = 200, {"data": github(posted["query"], posted.get("variables"))}
        else:
            status, answer = gitea(self.path.partition("?")[0].removeprefix("/api/v1"), posted)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_GET = do_POST  # noqa: N815


if __name__ == "__main__":
    server = ThreadingHTTPServer(("127.0.0.1", PORT), Handler)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    subprocess.run(["sh", "-ec", sys.argv[1]], check=True)
    print(json.dumps(pulls))
