import threading
import time
from contextlib import closing, contextmanager

import httpx2
import pytest

import cutis
from cutis.web.app import create_app
from cutis.web.server import address_of, listen, server_for
from cutis.web.workspace.store import Workspace


@pytest.fixture(scope="session")
def model_files(lesions, biopsies, tiny_encoder, tmp_path_factory):
    """A screening model and an annotation model."""
    folder = tmp_path_factory.mktemp("served")
    tiny = {"encoder": str(tiny_encoder), "settings": {"side": 32}}
    screener = cutis.train(lesions, **tiny)
    # A random encoder learns little, and would refer every photo.
    screener.learner.thresholds[:] = screener.screen(lesions).filter(like="p_").median()
    screener.save(folder / "l.cutis")
    cutis.train(biopsies, **tiny).save(folder / "b.cutis")
    return folder / "l.cutis", folder / "b.cutis"


@pytest.fixture(scope="session")
def models(model_files):
    return [cutis.load_model(path) for path in model_files]


@pytest.fixture(scope="session")
def scaled(biopsies, tiny_encoder):
    """An annotation model that needs each image's microns per pixel."""
    return cutis.train(biopsies, encoder=str(tiny_encoder), settings={"side": 32}, mpp=0.5)


@pytest.fixture(scope="session")
def photos(lesions):
    return sorted((lesions.parent / "images").iterdir())


@pytest.fixture(scope="session")
def sections(biopsies):
    return list(cutis.load_dataset(biopsies).cases["content"])


@pytest.fixture(scope="session")
def serving(models):
    """`with serving() as address` runs a real server on loopback."""

    @contextmanager
    def serve(served=models, port=0, **options):
        server = server_for(create_app(served, **options))
        with listen("127.0.0.1", port) as listener:
            address = address_of(listener)
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield address
            finally:
                server.should_exit = True
                thread.join()

    return serve


@pytest.fixture(scope="session")
def address(serving):
    with serving() as address:
        yield address


class Team:
    """A client of a server's workspace."""

    def __init__(self, address, workspace):
        self.address, self.workspace = address, workspace
        self.link = f"{address}#token={workspace.token}"
        self.http = httpx2.Client(
            base_url=f"{address}api/workspace/",
            headers={"Authorization": f"Bearer {workspace.token}"},
            trust_env=False,
            timeout=120,
        )

    def get(self, route, **query):
        return self.http.get(route, params=query).raise_for_status().json()

    def post(self, route, **body):
        return self.http.post(route, json=body)

    def announce(self, files, job="screening", **settings):
        """`files` is a list of (path, bytes)."""
        listed = [{"path": path, "size": len(content)} for path, content in files]
        answer = self.post("batches", job=job, files=listed, **settings).raise_for_status()
        return [expected["case"] for expected in answer.json()]

    def send(self, case, content):
        return self.http.put(f"cases/{case}/file", content=content).raise_for_status().json()

    def add(self, files, job="screening", **settings):
        """Sends paths or (path, bytes), and gives their cases once they are scored."""
        files = [f if isinstance(f, tuple) else (f.name, f.read_bytes()) for f in files]
        cases = self.announce(files, job, **settings)
        cases = [self.send(case, file[1]) for case, file in zip(cases, files, strict=True)]
        self.wait(job)
        return cases

    def wait(self, job="screening"):
        deadline = time.monotonic() + 120
        while "waiting" in (listing := self.get("cases", job=job, limit=500))["states"]:
            assert time.monotonic() < deadline, "scoring does not finish"
            time.sleep(0.05)
        return listing

    def case(self, case):
        return self.get(f"cases/{case}")

    def save(self, cases, kind, who="Ana", revision=0, **content):
        content = {"kind": kind, **content}
        edits = [{"case": case, "revision": revision, "content": content} for case in cases]
        return self.post("records", who=who, edits=edits)


@pytest.fixture
def working(serving, models, tmp_path):
    """`with working() as team` serves this test's workspace, which outlasts the server."""

    @contextmanager
    def work(served=models, **options):
        with (
            closing(Workspace(tmp_path / "workspace")) as workspace,
            serving(served, workspace=workspace, **options) as address,
            closing((team := Team(address, workspace)).http),
        ):
            yield team

    return work


@pytest.fixture
def team(working):
    with working() as team:
        yield team


@pytest.fixture(scope="session")
def traces():
    """`traces(folder, secrets)` gives those of the texts or bytes that some file there holds."""

    def find(folder, secrets):
        contents = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]

        def spellings(secret):
            is_text = isinstance(secret, str)
            return [secret.encode(), secret.encode("utf-16-le")] if is_text else [secret]

        return [s for s in secrets if any(b in c for b in spellings(s) for c in contents)]

    return find
