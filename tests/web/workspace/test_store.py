import json
import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import httpx2
import numpy as np
import pytest

from cutis.errors import CutisError
from cutis.web.workspace import store
from cutis.web.workspace.store import Workspace

STORED = Path(__file__).parents[2] / "stored" / "workspace-1"


def test_every_workspace_route_needs_the_token_and_scoring_routes_do_not(team, photos):
    with httpx2.Client(base_url=team.address, trust_env=False) as stranger:
        paths = stranger.get("openapi.json").json()["paths"]
        stored = [(m, p) for p in paths if p.startswith("/api/workspace") for m in paths[p]]
        assert len(stored) > 15
        for method, path in stored:
            for given in ({}, {"Authorization": "Bearer wrong"}):
                assert stranger.request(method, path, headers=given).status_code == 401
        assert stranger.get("health").json() == {"status": "ok"}
        assert stranger.post("api/screen", content=photos[0].read_bytes()).is_success
    assert not team.wait()["order"]
    assert not list((team.workspace.folder / "files").iterdir())
    manual = (Path(__file__).parents[3] / "docs" / "http-api.md").read_text("utf-8")
    for method, path in stored:
        assert f"`{method.upper()} {path.removeprefix('/api/workspace') or path}`" in manual


@pytest.mark.skipif(os.name == "nt", reason="reads POSIX modes")
def test_only_the_owner_can_read_it(team, sections):
    (case,) = team.add(sections[:1], "annotation")
    team.http.get(f"cases/{case}/thumbnail").raise_for_status()
    paths = [team.workspace.folder, *team.workspace.folder.rglob("*")]
    assert len(paths) >= 9
    assert not [path for path in paths if path.stat().st_mode & 0o077]


def test_erasing_leaves_nothing_in_the_files(team, photos, sections, traces):
    """Enough long rows, in a random order, for the database to move them between its pages."""
    rng, folder = np.random.default_rng(0), team.workspace.folder
    names = [f"{rng.bytes(6).hex()}-{'x' * rng.integers(200)}.jpg" for _ in range(300)]
    cases = team.announce([(name, b"never sent") for name in names])
    secrets = {case: [name[:12]] for case, name in zip(cases, names, strict=True)}
    for job, image in (("screening", photos[0]), ("annotation", sections[0])):
        (case,) = team.add([image], job)
        thumbnail = team.http.get(f"cases/{case}/thumbnail").content
        score = next(iter(team.case(case)["result"]["probabilities"].values()), "")
        secrets[case] = [image.name, image.read_bytes()[-99:], thumbnail[-99:], str(score)[:14]]
    for case in rng.permutation(cases[:40]).tolist():
        secrets[case].append(f"patient-{case}-of-ours")
        team.save([case], "details", patient=secrets[case][-1]).raise_for_status()

    def held(some):
        return traces(folder, [secret for case in some for secret in secrets[case] if secret])

    erased, kept = list(secrets)[::2], list(secrets)[1::2]
    before = held(kept)
    assert len(held(erased)) > 150
    team.post("erasures", cases=erased).raise_for_status()
    assert not held(erased)
    assert held(kept) == before
    assert team.http.get(f"cases/{erased[0]}").status_code == 404
    team.post("erasures", everything=True).raise_for_status()
    assert not held(kept)
    assert not list((folder / "files").iterdir())
    assert team.add(photos[:1])[0] > max(secrets), "a stale page could edit the wrong case"


def test_an_erasure_that_was_killed_is_finished_at_the_next_start(working, photos, traces):
    with working() as team:
        team.add([("Zebulon.jpg", photos[0].read_bytes())])
    folder = team.workspace.folder
    with closing(sqlite3.connect(folder / "workspace.sqlite")) as database:
        database.executescript("PRAGMA secure_delete = OFF; DELETE FROM scores; DELETE FROM cases;")
    secrets = ["Zebulon", photos[0].read_bytes()]
    assert traces(folder, secrets) == secrets
    Workspace(folder).close()
    assert not traces(folder, secrets)


def test_a_full_disk_is_refused_and_loses_nothing(team, photos, monkeypatch):
    def full(path, content):
        raise OSError(28, "No space left on device")

    photo = photos[0].read_bytes()
    (case,) = team.announce([("a.jpg", photo)])
    with monkeypatch.context() as patch:
        patch.setattr(store, "_write_privately", full)
        refused = team.http.put(f"cases/{case}/file", content=photo)
    assert (refused.status_code, team.case(case)["status"]) == (507, "missing")
    assert "No space" in refused.json()["detail"]
    assert team.send(case, photo) == case


def test_folders_that_are_not_ours_to_use_are_refused(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(CutisError, match="holds other files"):
        Workspace(tmp_path)
    with pytest.raises(CutisError, match="cannot open"):
        Workspace(tmp_path / "thesis.txt")
    folder = tmp_path / "ours"
    with closing(Workspace(folder)) as first, pytest.raises(CutisError, match="another cutis"):
        Workspace(folder)
    with closing(Workspace(folder)) as second:
        assert second.token == first.token
        second.rows("PRAGMA user_version = 2")
    with pytest.raises(CutisError, match="newer release"):
        Workspace(folder)
    (folder / "files" / "1").write_bytes(b"a photo")
    for damage, cause in ((b"", "has lost its"), (b"garbage" * 999, "not a database")):
        (folder / "workspace.sqlite").write_bytes(damage)
        with pytest.raises(CutisError, match=cause):
            Workspace(folder)
    assert (folder / "files" / "1").exists()


def test_a_format_1_workspace_opens_whole(working, tmp_path):
    def holds(found, expected):
        """Later releases may add fields."""
        if isinstance(expected, dict):
            return all(holds(found[name], value) for name, value in expected.items())
        if isinstance(expected, list):
            return len(found) == len(expected) and all(map(holds, found, expected))
        return found == expected

    shutil.copytree(STORED / "workspace", tmp_path / "workspace")
    expected = json.loads((STORED / "expected.json").read_text("utf-8"))
    with working([]) as team:
        for case in expected:
            assert holds(team.case(case["id"]), case), case["name"]
        (field,) = (case for case in expected if case["status"] == "reviewed")
        term = field["result"]["terms"][0]
        assert team.get(f"cases/{field['id']}/evidence", term=term)["top_tiles"]
        assert team.http.get("downloads/outcomes.zip").is_success
