"""The page, in Chromium."""

import re
import shutil
import zipfile
from urllib.parse import urlsplit

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright

import cutis
from cutis.web.access import Access
from cutis.web.middleware import MEGABYTE, Limits

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-sync"]
MARKUP = "<img src=x onerror=alert(1)>.jpg"

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on the PATH")
expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the CSP, or a request to another host."""
    faults, hosts = [], set()
    with browser.new_context() as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda said: "Failed to load" in said.text or faults.append(said.text))
        page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
        yield page
    assert not faults
    assert hosts <= {"127.0.0.1", None}


def add(page, files, total):
    """`files` is a folder, or a list of (name, bytes)."""
    expect(page.locator("#drop")).to_be_visible()
    if isinstance(files, list):
        files = [{"name": name, "mimeType": "image/jpeg", "buffer": data} for name, data in files]
    page.set_input_files("#files" if isinstance(files, list) else "#folder", files)
    expect(page.locator("#progress")).to_contain_text(f"Finished: {total} file")


def button(page, name):
    return page.get_by_role("button", name=name).filter(visible=True).last


def downloaded(page, name, path):
    with page.expect_download() as download:
        button(page, name).click()
    download.value.save_as(path)
    return path


def stored(page):
    return page.evaluate("""async () => {
        const done = (request) => new Promise((go) => request.onsuccess = () => go(request.result));
        const database = await done(indexedDB.open("cutis"));
        const count = (name) => done(database.transaction(name).objectStore(name).count());
        return Promise.all(["cases", "files"].map(count));
    }""")


def test_a_dropped_folder_becomes_a_worklist(page, address, models, photos, tmp_path):
    clinic = tmp_path / "clinic"
    for k, photo in enumerate(photos[::5][:8]):
        (clinic / f"visit {k}").mkdir(parents=True)
        shutil.copy(photo, clinic / f"visit {k}" / "image.jpg")
    Image.new("RGB", (300, 300), "white").save(clinic / "blank.png")
    (clinic / "broken.jpg").write_bytes(b"not a photo")
    (clinic / "notes.txt").write_text("Tuesday")
    (clinic / ".DS_Store").write_text("")
    page.goto(address)
    expect(page.locator("#drop")).to_be_visible()
    drag = {
        "x": 300,
        "y": 300,
        "data": {"items": [], "files": [str(clinic)], "dragOperationsMask": 1},
    }
    session = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": step, **drag})
    expect(page.locator("#progress")).to_have_text("Finished: 10 files.")
    expect(page.locator("#notice")).to_contain_text("clinic/notes.txt")

    badges = page.locator(".badge").all_inner_texts()
    assert list(dict.fromkeys(badges)) == ["Refer", "Retake", "Failed", "Routine"]
    names = page.locator(".name").all_inner_texts()
    table = pd.read_csv(downloaded(page, "Download the list", tmp_path / "worklist.csv"))
    expected = models[0].screen([tmp_path / name for name in names]).assign(image=names)
    pd.testing.assert_frame_equal(table.fillna({"note": ""}), expected, check_dtype=False)
    urgency = table.filter(like="p_").mean(axis=1)
    assert urgency[table["decision"] == "refer"].is_monotonic_decreasing

    page.reload()
    expect(page.locator(".name")).to_have_text(names)
    page.locator(".row").first.click()
    expect(page.get_by_alt_text("marked for")).to_be_visible()
    expect(page.locator("#case")).to_contain_text("not a diagnosis")
    page.keyboard.press("Escape")
    page.locator("#counts .retake").click()
    expect(page.locator(".name")).to_have_text(["clinic/blank.png"])


def test_a_mirax_slides_preview_is_not_scored(page, address, photos):
    page.goto(address)
    add(page, [("slide.mrxs", photos[0].read_bytes())], 1)
    expect(page.locator(".badge")).to_have_text("Failed")
    expect(page.locator(".row")).to_contain_text("whole slide")


def test_names_stay_distinct_and_stay_text_until_erased(page, address, photos):
    first, second = (photo.read_bytes() for photo in photos[:2])
    page.goto(address)
    add(page, [("image.jpg", first), ("image.jpg", second), (MARKUP, first)], 3)
    add(page, [("image.jpg", second)], 3)
    expect(page.locator("#notice")).to_contain_text("Already in the list")
    assert set(page.locator(".name").all_inner_texts()) == {"image.jpg", "image.jpg [2]", MARKUP}
    button(page, MARKUP).click()
    expect(page.locator("#case-title")).to_have_text(MARKUP)
    button(page, "Remove…").click()
    button(page, "Remove").click()
    expect(page.locator(".row")).to_have_count(2)

    other_tab = page.context.new_page()
    other_tab.goto(address)
    expect(other_tab.locator(".row")).to_have_count(2)
    button(page, "Erase everything").click()
    page.keyboard.press("Escape")
    assert stored(page) == [2, 2]
    button(page, "Erase everything").click()
    page.click("#yes")
    expect(page.locator("#notice")).to_have_text("Erased.")
    assert stored(page) == [0, 0]
    expect(other_tab.locator(".row")).to_have_count(0)


def test_the_keyboard_is_enough_at_phone_width(page, address, models, photos):
    def tab_to(selector):
        for _ in range(20):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return page.keyboard.press("Enter")
        pytest.fail(f"Tab never reaches {selector}")

    def fits(selector):
        return page.locator(selector).evaluate("(box) => box.scrollWidth <= box.clientWidth")

    page.set_viewport_size({"width": 320, "height": 640})
    page.goto(address)
    expect(page.locator("#drop")).to_be_visible()
    tab_to("[data-card]")
    expect(page.locator("#card p")).to_have_text(models[0].card.text())
    page.keyboard.press("Escape")
    with page.expect_file_chooser() as chooser:
        tab_to("#pick-files")
    chooser.value.set_files(photos[0])
    add(page, [("long" * 40 + ".jpg", photos[1].read_bytes())], 2)
    assert fits("html")
    tab_to(".row")
    expect(page.get_by_alt_text("marked for")).to_be_visible()
    assert fits("#case")
    tab_to("#next")
    expect(page.locator("#case-title")).to_have_text(page.locator(".name").last.inner_text())
    assert fits("#case")
    page.keyboard.press("Escape")
    expect(page.locator(".row").last).to_be_focused()


def test_corrections_survive_a_reload_and_train(
    page, address, models, sections, tiny_encoder, cli, tmp_path
):
    term = models[1].labels[0]
    shutil.copytree(sections[0].parent, tmp_path / "lab", ignore=lambda _, names: sorted(names)[9:])
    page.goto(f"{address}#annotation")
    add(page, tmp_path / "lab", 9)
    expect(button(page, "Download corrections")).to_be_disabled()
    page.locator(".row").first.click()
    scores = [float(text.strip("<> ")) for text in page.locator(".term b").all_inner_texts()]
    assert scores == sorted(scores, reverse=True)
    page.locator(".term button").last.click()
    expect(page.get_by_alt_text("marked for")).to_be_visible()
    truth = {}
    for k in range(8):
        truth[page.inner_text("#case-title")] = k % 2
        page.get_by_label(f"{term} is present", exact=True).set_checked(k % 2 == 1)
        page.fill(".review input", f"patient {k}")
        page.click(".review button")
        page.click("#next")
    page.locator(".term input").first.click()  # Edited, but never confirmed.
    assert stored(page) == [9, 9]
    page.reload()
    expect(page.locator(".badge.reviewed")).to_have_count(8)

    table = downloaded(page, "Download corrections", tmp_path / "corrections.csv")
    dataset = cutis.load_dataset(table)
    assert dict(zip(dataset.cases["image"], dataset.truth[term], strict=True)) == truth
    assert set(dataset.table["patient_id"]) == {f"patient {k}" for k in range(8)}
    trained = cli(
        "train",
        table,
        "--encoder",
        tiny_encoder,
        "--set",
        "side=32",
        "--out",
        tmp_path / "new.cutis",
    )
    assert trained.status == 0, trained.stderr
    assert term in cutis.load_model(tmp_path / "new.cutis").labels


def test_the_zip_keeps_namesakes_with_their_own_terms(page, address, models, sections, tmp_path):
    term, images = models[1].labels[0], [section.read_bytes() for section in sections[:2]]
    page.goto(f"{address}#annotation")
    add(page, [("皮 =?.png", image) for image in images], 2)
    for k in range(2):
        page.locator(".row").first.click()
        page.get_by_label(f"{term} is present", exact=True).set_checked(k == 1)
        page.click(".review button")
        page.keyboard.press("Escape")
        expect(page.locator(".badge.reviewed")).to_have_count(k + 1)
    expect(page.locator("#advice")).to_contain_text("share a name")
    with zipfile.ZipFile(downloaded(page, "With images", tmp_path / "all.zip")) as archive:
        archive.extractall(tmp_path / "set")
    dataset = cutis.load_dataset(tmp_path / "set")
    assert [path.read_bytes() for path in dataset.cases["content"]] == images
    assert list(dataset.truth[term]) == [0, 1]


def test_a_missing_scale_is_asked_for_and_exported(page, serving, scaled, sections, tmp_path):
    with serving([scaled]) as address:
        page.goto(address)
        add(page, [("a.png", sections[0].read_bytes())], 1)
        expect(page.locator(".row")).to_contain_text("microns per pixel")
        page.get_by_label("Microns per pixel").fill("0.4")
        page.click(".row")
        button(page, "Score again").click()
        page.locator(".term button").first.click()
        expect(page.get_by_alt_text("marked for")).to_be_visible()
        button(page, "Mark as reviewed").click()
        page.keyboard.press("Escape")
        table = downloaded(page, "Download corrections", tmp_path / "corrections.csv")
    assert list(pd.read_csv(table)["mpp"]) == [0.4]


def test_the_page_copes_with_the_token_the_limits_and_a_restart(page, serving, models, photos):
    access, photo = Access(token="a-token-of-some-length"), photos[0].read_bytes()
    with serving(access=access, limits=Limits(upload_mb=1, queue=1)) as address:
        page.goto(address)
        for token in ("wrong", access.token):
            expect(page.locator("#sign-in")).to_be_visible()
            page.fill("#token", token)
            page.keyboard.press("Enter")
        add(page, [("a.jpg", photo), ("b.jpg", photo), ("large.jpg", bytes(MEGABYTE + 1))], 3)
        expect(page.locator(".row:has(.error)")).to_have_text([re.compile("limit of 1 MB")])
    page.set_input_files("#files", photos[1])
    expect(page.locator("#unreachable")).to_be_visible()
    access = Access(token="another-token-of-some-length")
    page.goto("about:blank")
    with serving(models[:1], port=urlsplit(address).port, access=access):
        page.goto(f"{address}#token={access.token}")
        expect(page.locator("#progress")).to_have_text("Finished: 4 files.")
        assert page.locator(".badge.error").count() == 1
        assert page.url == address
        page.click("#to-annotation")
        expect(page.locator("#unserved")).to_contain_text("cutis train")
