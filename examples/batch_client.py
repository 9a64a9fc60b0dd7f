"""Transcribe files on an earmark server, and print one JSON line for each.

pip install httpx2
EARMARK_SERVER=http://127.0.0.1:8000 EARMARK_API_KEY=... python batch_client.py calls/*.wav
"""

import json
import os
import sys
import time
import uuid
from pathlib import Path

import httpx2

http = httpx2.Client(
    base_url=os.environ["EARMARK_SERVER"],
    headers={"Authorization": f"Bearer {os.environ['EARMARK_API_KEY']}"},
    timeout=120,
)


class Refused(Exception):
    pass


def call(method, path, **request):
    """The answer, after any short wait that the server asks for."""
    while True:
        response = http.request(method, path, **request)
        if response.is_success:
            return response.json()
        wait = int(response.headers.get("Retry-After", 0))
        if not 0 < wait <= 60:
            raise Refused(f"{response.status_code} {response.text}")
        time.sleep(wait)


def report(name, text=None, error=None):
    print(json.dumps({"file": name, "text": text, "error": error}), flush=True)
    return error is None


def main(paths):
    items, outcomes = [], []
    for path in paths:
        try:
            with Path(path).open("rb") as file:
                recording = call("POST", "/v1/recordings", files={"file": file})
            items.append({"recording": recording["id"], "name": path})
        except (Refused, OSError) as refusal:
            outcomes.append(report(path, error=str(refusal)))

    once = {"Idempotency-Key": str(uuid.uuid4())}
    batch = call("POST", "/v1/batches", json={"items": items}, headers=once)

    for item in batch["items"]:
        job = item["job"] and call("GET", f"/v1/jobs/{item['job']}")
        while job and job["status"] in ("queued", "running"):
            job = call("GET", f"/v1/jobs/{job['id']}", params={"wait": 30})
        if job and job["status"] == "succeeded":
            outcomes.append(report(item["name"], text=job["transcript"]["text"]))
        else:
            error = (job or item)["error"]
            outcomes.append(report(item["name"], error=error["message"] if error else "cancelled"))
    return 0 if all(outcomes) else 1


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except Refused as refusal:
        sys.exit(str(refusal))
