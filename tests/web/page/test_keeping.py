"""Nothing is lost on the way to the workspace, and nothing stays behind in the browser."""

import io
import json
import re
import shutil
from pathlib import Path
from urllib.parse import urlsplit

import pandas as pd
from PIL import Image
from playwright.sync_api import expect

from cutis.web.access import Access
from cutis.web.middleware import Limits

STORED = Path(__file__).parents[2] / "stored"
MARKUP = "<img src=x onerror=alert(1)>.jpg"
STORE_AS_0_2_0 = """async (cases) => {
    const done = (asked) => new Promise((go) => asked.onsuccess = () => go(asked.result));
    const opening = indexedDB.open("cutis", 1);
    const make = (name) => opening.result.createObjectStore(name);
    opening.onupgradeneeded = () => ["cases", "files"].map(make);
    const database = await done(opening);
    const store = (name) => database.transaction(name, "readwrite").objectStore(name);
    for (const [item, bytes] of cases) {
        await done(store("cases").put(item, item.id));
        if (bytes) await done(store("files").put(new Blob([Uint8Array.fromHex(bytes)]), item.id));
    }
    await done(store("files").count());
}"""


def drop(tab, folder):
    expect(tab.locator(".drop")).to_be_visible()
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    session = tab.context.new_cdp_session(tab.page)

    def send(step):
        session.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 300, "data": data})

    # As a hand does, hover until the page has answered. The browser ignores an earlier drop.
    for _ in range(50):
        send("dragEnter")
        send("dragOver")
        tab.wait_for_timeout(100)
        if tab.locator(".drop.dragging").count():
            break
    expect(tab.locator(".drop.dragging")).to_be_visible()
    send("drop")


def test_a_reload_in_mid_drop_hides_nothing_and_erasing_leaves_nothing(
    team, browsing, photos, traces, tmp_path
):
    clinic = tmp_path / "clinic"
    clinic.mkdir()
    for k, photo in enumerate(photos[::5][:8]):
        shutil.copy(photo, clinic / f"Zebulon {k}.jpg")
    Image.new("RGB", (300, 300), "white").save(clinic / "blank.png")
    (clinic / "broken.jpg").write_bytes(b"not a photo")
    (clinic / "notes.txt").write_text("Tuesday")
    (clinic / ".DS_Store").write_text("")
    with browsing() as tab:
        tab.on("dialog", lambda dialog: dialog.accept())
        tab.route(re.compile(r"/files\?"), lambda route: route.abort())
        tab.route(re.compile("cases/[5-9]/file"), lambda route: None)  # These never get through.
        tab.goto(team.link)
        drop(tab, clinic)
        tab.shows("#progress", "Keep this page open")
        tab.shows("#only-failed", "1")
        tab.reload()
        tab.unroute_all(behavior="ignoreErrors")
        tab.shows(".troubles", "have not arrived")
        expect(tab.locator("#progress")).not_to_contain_text("Finished")
        tab.shows("#only-all", "11")

        drop(tab, clinic)
        tab.shows("#message", "Already in the list")
        tab.shows("#progress", "Scored 9 of 11 files.")
        badges = tab.locator(".badge").all_inner_texts()
        assert list(dict.fromkeys(badges)) == ["Refer", "Retake", "Failed", "Left out", "Routine"]
        table = pd.read_csv(tab.download("Download the list", tmp_path / "worklist.csv"))
        assert list(table["image"]) == tab.locator(".name").all_inner_texts()
        tab.click("#only-retake")
        expect(tab.locator(".name")).to_have_text(["clinic/blank.png"])
        tab.get_by_label("Search").fill("Zebulon 3")
        expect(tab.locator(".name")).to_have_text(["clinic/Zebulon 3.jpg"])
        tab.click(".row")
        expect(tab.locator(".leaflet-tile-loaded").first).to_be_visible()
        tab.shows("#about", str(team.workspace.folder))
        tab.button("Erase everything").click()
        tab.keyboard.press("Escape")
        assert len(team.wait()["order"]) == 11
        tab.button("Erase everything").click()
        tab.locator("dialog[open] button.danger").click()
        expect(tab.locator(".drop.alone")).to_be_visible()
    secrets = ["Zebulon", (clinic / "Zebulon 3.jpg").read_bytes()[-200:]]
    assert not traces(tmp_path / "profile", secrets)
    assert not traces(team.workspace.folder, secrets)


def test_what_0_2_0_stored_moves_in_and_is_cleared(working, browsing, traces, tmp_path):
    """The records are those that 0.2.0 wrote, and one whose second scoring had failed."""
    old = json.loads((STORED / "browser-0.2.0" / "cases.json").read_text("utf-8"))
    pictures = ["lesion", "lesion-a", None, *["section"] * 4]
    files = [n and (STORED / "format-1" / f"synthetic-{n}.png").read_bytes() for n in pictures]
    corrected = next(item for item in old if item["name"] == "corrected.png")
    old.append(corrected | {"id": "x", "path": "failed.png", "answer": None, "failure": "gone"})
    files.append(files[-1])
    secrets = ["patient-corrected", "arm.png", files[0][2000:2100]]
    with working(limits=Limits(upload_mb=1)) as team:
        with browsing() as tab:
            tab.goto(f"{team.address}health")
            tab.evaluate(
                STORE_AS_0_2_0, [[i, f and f.hex()] for i, f in zip(old, files, strict=True)]
            )
        assert traces(tmp_path / "profile", secrets) == secrets
        with browsing() as tab:
            refusal = {"status": 507, "json": {"detail": "the disk is full"}}
            tab.route("**/cases/2/file", lambda route: route.fulfill(**refusal), times=1)
            tab.goto(team.link)
            tab.shows("#message", "its copy is kept")
            tab.reload()
            tab.shows("#message", "Moved 8 cases")
            tab.reload()
            expect(tab.locator(".row")).to_have_count(3)
        assert not traces(tmp_path / "profile", secrets)

        team.wait("annotation")
        moved = [team.case(case) for case in range(1, 9)]
        assert [case["name"] for case in moved[:2]] == ["arm.png", "arm.png [2]"]
        by_path = {case["path"]: case for case in moved}
        assert moved[1]["result"]["probabilities"] == old[1]["answer"]["probabilities"]
        assert team.workspace.file(2).read_bytes() == files[1]
        assert by_path["broken.png"]["problem"] == old[2]["failure"]
        assert by_path["edited.png"]["terms"]["present"] == corrected["terms"]
        table = pd.read_csv(io.BytesIO(team.http.get("downloads/corrections.csv").content))
    assert dict(zip(table["image"], table["terms"], strict=True)) == {
        "accepted.png": ";".join(corrected["answer"]["terms"]),
        "corrected.png": ";".join(corrected["terms"]),
        "failed.png": ";".join(corrected["terms"]),
    }


def test_the_link_always_works_and_a_restart_loses_nothing(working, tab, models, photos):
    with working(limits=Limits(queue=1)) as team:
        tab.goto(team.address)
        tab.fill("#token", "wrong")
        tab.keyboard.press("Enter")
        tab.shows("#sign-in-text", "not accepted")
        tab.goto(team.link)
        tab.add([(MARKUP, photos[0].read_bytes()), ("b.jpg", photos[1].read_bytes())])
        tab.shows("#progress", "Finished: 2 files.")
        assert tab.url == team.address
        tab.get_by_role("link", name=MARKUP).click()
        expect(tab.locator("#case-title")).to_have_text(MARKUP)

        bad_gateway = lambda route: route.fulfill(status=502, body="Bad Gateway")  # noqa: E731
        tab.route("**/api/**", bad_gateway)
        expect(tab.locator("#unreachable")).to_be_in_viewport()
        tab.get_by_label("Monitor", exact=True).check()
        tab.button("Save decision").click()
        tab.sign("Ana")
        tab.shows("[name=decision]", "Saving…")
    tab.unroute("**/api/**", bad_gateway)
    with working(models[:1], port=urlsplit(team.address).port) as team:
        tab.shows("[name=decision]", "Saved by Ana")
        expect(tab.locator("#unreachable")).to_be_hidden()
        assert team.case(1)["decision"]["action"] == "monitor"
        tab.get_by_role("link", name="Biopsies").click()
        tab.shows("#unserved", "cutis train")


def test_a_server_that_stores_nothing_still_scores(serving, tab, models, photos):
    access = Access(token="a-token-of-some-length")
    with serving(access=access) as address:
        tab.goto(f"{address}#token={access.token}")
        tab.shows("#unstored", "--workspace")
        tab.add([("a.jpg", photos[0].read_bytes()), ("b.jpg", b"no photo")])
        decision = models[0].screen(photos[0])["decision"][0]
        expect(tab.locator(".badge")).to_have_text([decision.capitalize(), "Failed"])
