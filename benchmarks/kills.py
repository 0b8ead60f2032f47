"""Kill `cutis serve` at random moments while two people work, then check what it acknowledged.

Usage: python benchmarks/kills.py DATA [--kills 20] [--model FILE]
"""

import argparse
import random
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import closing, suppress
from pathlib import Path

import httpx2
from measuring import CUTIS

ACTIONS = ["biopsy", "refer", "monitor", "discharge"]
LONGEST_LIFE = 4
"""Seconds from a server's printing its link to its death."""


class Ledger:
    """What the server has said that it did."""

    def __init__(self):
        self.cases, self.files, self.records = {}, {}, []
        self.doomed, self.erased = set(), set()
        self.events = Counter()


class Person(threading.Thread):
    """Sends the page's requests. As the page does, it repeats one that got no answer."""

    def __init__(self, name, link, photos, ledger):
        super().__init__(name=name, daemon=True)
        self.link, self.photos, self.ledger = link, photos, ledger
        self.rng, self.is_done, self.fault = random.Random(name), False, None
        self.http = httpx2.Client(trust_env=False, timeout=120)

    def ask(self, method, route, patient=True, **body):
        while True:
            address, _, token = self.link[0].partition("#token=")
            url, headers = f"{address}api/workspace/{route}", {"Authorization": f"Bearer {token}"}
            try:
                answer = self.http.request(method, url, headers=headers, **body)
                return answer if answer.status_code in (404, 409) else answer.raise_for_status()
            except httpx2.ConnectError:
                time.sleep(0.1)
            except httpx2.TransportError:
                self.ledger.events["requests cut off"] += 1
            if not patient:
                return None

    def run(self):
        try:
            while not self.is_done:
                self.rng.choices([self.add, self.decide, self.erase], [2, 20, 1])[0]()
        except Exception as error:
            self.fault = error

    def add(self):
        files = {
            f"{self.rng.randbytes(8).hex()}.jpg": photo.read_bytes() + self.rng.randbytes(16)
            for photo in self.rng.sample(self.photos, 3)
        }
        listed = [{"path": path, "size": len(content)} for path, content in files.items()]
        batch = self.ask("POST", "batches", json={"job": "screening", "files": listed}).json()
        cases = [expected["case"] for expected in batch]
        self.ledger.cases |= dict(zip(cases, files, strict=True))
        for case, content in zip(cases, files.values(), strict=True):
            if self.ask("PUT", f"cases/{case}/file", content=content).is_success:
                self.ledger.files[case] = content

    def decide(self):
        """Among the newest few cases, so that the two often collide."""
        for case in self.rng.sample(recent := list(self.ledger.cases)[-3:], min(len(recent), 1)):
            if not (seen := self.ask("GET", f"cases/{case}")).is_success:
                return
            revision = seen.json()["revisions"].get("decision", 0)
            content = {"action": self.rng.choice(ACTIONS), "note": self.rng.randbytes(8).hex()}
            edit = {"case": case, "revision": revision, "content": {"kind": "decision", **content}}
            answer = self.ask("POST", "records", json={"who": self.name, "edits": [edit]})
            self.ledger.events["conflicts"] += answer.status_code == 409
            if answer.is_success:
                self.ledger.records.append((case, revision + 1, self.name, content))

    def erase(self):
        if self.ledger.cases:
            self.ledger.doomed.add(case := self.rng.choice(list(self.ledger.cases)))
            if self.ask("POST", "erasures", patient=False, json={"cases": [case]}):
                self.ledger.erased.add(case)


def losses(person, ledger, folder):
    while "waiting" in person.ask("GET", "cases?job=screening&limit=1").json()["states"]:
        time.sleep(0.5)
    found = {case: person.ask("GET", f"cases/{case}") for case in ledger.cases}
    kept = {case: answer.json() for case, answer in found.items() if answer.is_success}
    yield from (f"case {case} is gone" for case in set(ledger.cases) - set(kept) - ledger.doomed)
    yield from (f"case {case} is back" for case in ledger.erased & set(kept))
    if set(person.ask("GET", "cases?job=screening&limit=1").json()["order"]) != set(kept):
        yield "some case is listed twice"
    for case in set(ledger.files) & set(kept):
        if (folder / "files" / str(case)).read_bytes() != ledger.files[case]:
            yield f"case {case} has another file"
        if kept[case]["state"] != "scored":
            yield f"case {case} is not scored: {kept[case]['problem']}"
    for case in kept:
        stored = [(case, r["revision"], r["who"], r["content"]) for r in kept[case]["history"]]
        if stored != sorted(record for record in ledger.records if record[0] == case):
            yield f"case {case} has other records than were acknowledged"
    everything = b"".join(path.read_bytes() for path in folder.rglob("*") if path.is_file())
    for case in set(ledger.cases) - set(kept):
        traces = [ledger.cases[case].encode(), ledger.files.get(case, b"not sent" * 2)[-16:]]
        traces += [r[3]["note"].encode() for r in ledger.records if r[0] == case]
        if any(trace in everything for trace in traces):
            yield f"case {case} left a trace"


def main(data, kills, model):
    photos = sorted((data / "isic_uda1" / "images").iterdir())
    rng, ledger, link = random.Random(0), Ledger(), [""]
    people = [Person(name, link, photos, ledger) for name in ("first", "second")]
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        command = [*CUTIS, "serve", "--port", "8799", "--workspace", folder, "--model", model]
        for life in range(kills + 1):
            with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
                try:
                    link[0] = server.stdout.readline().strip() or sys.exit("it did not start")
                    for person in people if not life else ():
                        person.start()
                    if life < kills:
                        time.sleep(rng.uniform(0, LONGEST_LIFE))
                        continue
                    for person in people:
                        person.is_done = True
                        person.join()
                    faults = [repr(person.fault) for person in people if person.fault]
                    faults += losses(people[0], ledger, folder)
                finally:
                    server.kill()
        with closing(sqlite3.connect(folder / "workspace.sqlite")) as database:
            faults += [said for (said,) in database.execute("PRAGMA integrity_check")]
    with suppress(ValueError):
        faults.remove("ok")
    print(
        f"{kills} kills. Acknowledged: {len(ledger.files):,} files, {len(ledger.records):,} "
        f"records, {len(ledger.erased):,} erasures. {dict(ledger.events)}"
    )
    sys.exit("\n".join(faults) or print("Nothing was lost."))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--model", default="starter")
    main(**vars(parser.parse_args()))
