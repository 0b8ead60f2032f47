"""A day's work on the page."""

import io
import shutil
import zipfile

import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

import cutis
from cutis.web.workspace.slide_folder import SlideFolder


def test_a_lesion_goes_from_photos_to_an_outcome(working, tab, tiny_starter, photos, tmp_path):
    with working([tiny_starter]) as team:
        cases = team.add(photos[:3])
        tab.goto(team.link)
        tab.get_by_label("Select every row").check()
        tab.button("Group").click()
        tab.sign("Ana")
        for label, value in {"Patient id": "P1", "Lesion": "back", "Age": "61"}.items():
            tab.get_by_label(label, exact=True).fill(value)
        tab.button("Save").click()
        tab.shows(f"#case-{cases[0]}", "Patient P1 · lesion back · 61 years")

        tab.click(f"#case-{cases[0]}")
        tab.get_by_label("Date of visit").fill("2025-06-02")
        tab.button("Save details").click()
        expect(tab.locator(".visit h3").first).to_have_text("2 Jun 2025")
        expect(tab.locator(".visit")).to_have_count(2)
        tab.locator(".visit").last.locator("a").first.click()
        tab.shows("#case-title", photos[1].name)
        tab.shows(".differential", "Basal cell carcinoma")
        expect(tab.locator("path.outline")).to_be_attached()
        tab.button("Heat: melanoma").click()
        expect(tab.locator("img.tint")).to_be_visible()
        for start in ("Raises", "Lowers"):
            expect(tab.get_by_role("img", name=f"Colour key, from {start}")).to_be_visible()
        tab.get_by_label("Biopsy or excise").check()
        tab.button("Save decision").click()
        tab.shows(".case-name", "Awaiting histology")

        # A colleague gets there while this one is still choosing.
        tab.get_by_label("Diagnosis").select_option("melanoma")
        team.save(cases[1:], "histology", "Ben", diagnosis="nevus")
        tab.shows(".case-name", "Histology in")
        tab.button("Save histology").click()
        tab.shows(".conflict", "Ben changed the histology")
        tab.shows(".conflict", "nevus")
        assert team.case(cases[1])["histology"]["diagnosis"] == "nevus"
        tab.button("Replace with mine").click()
        tab.shows("[name=histology]", "Saved by Ana")

        tab.get_by_role("link", name="Monitoring").click()
        tab.shows("main", "of 1 melanomas were referred")
        tab.shows("main", "not biopsied are unverified")
        expect(tab.locator(".chart svg")).to_have_count(3)
        tab.button("Download outcomes").click()
        with zipfile.ZipFile(tab.download("Download", tmp_path / "outcomes.zip")) as archive:
            table = pd.read_csv(archive.open("labels.csv"))
    assert table[["diagnosis", "age"]].to_numpy().tolist() == [["melanoma", 61]] * 2


def test_the_keyboard_is_enough_at_phone_width(team, tab, models, photos):
    def tab_to(selector, key="Enter"):
        expect(tab.locator(selector).first).to_be_attached()
        for _ in range(60):
            tab.keyboard.press("Tab")
            if tab.locator(f"{selector}:focus").count():
                return tab.keyboard.press(key)
        pytest.fail(f"Tab never reaches {selector}")

    decisions = list(models[0].screen(photos)["decision"])
    referred, routine = (photos[decisions.index(decision)] for decision in ("refer", "routine"))
    team.add([("long" * 40 + ".jpg", routine.read_bytes())])
    tab.set_viewport_size({"width": 320, "height": 640})
    tab.goto(team.link)
    with tab.expect_file_chooser() as chooser:
        tab_to(".drop .primary")
    chooser.value.set_files(referred)
    tab.shows("#progress", "Finished: 2 files.")
    assert tab.fits()
    tab_to(".row")
    tab.shows(".verdict", "reached its threshold of")
    tab_to("#next")
    tab.shows("#case-title", "longlong")
    tab_to("[name=action]", "Space")
    tab_to("[name=decision] button")
    tab.sign("Ana")
    tab.shows("[name=decision]", "Saved by Ana")
    assert tab.fits()
    tab.go_back()
    expect(tab.locator(".row").last).to_be_focused()
    tab.keyboard.press("Enter")
    expect(tab.locator("#case-title")).to_be_focused()
    tab.keyboard.press("Escape")
    for section, text in (("monitoring", "Referral rate"), ("models", "What to do with a result")):
        tab_to(f"nav [href='#{section}']")
        tab.shows("main", text)
        assert tab.fits()
    tab.shows("main", models[0].card.training()[0])


def test_biopsies_are_viewed_and_corrected(working, tab, models, scaled, sections, tmp_path):
    term, archive = scaled.labels[0], tmp_path / "archive"
    archive.mkdir()
    shutil.copy(sections[0], archive / "field.png")
    Image.new("RGB", (300, 300), "white").save(blank := io.BytesIO(), "PNG")
    with working([models[1], scaled], slides=SlideFolder(archive)) as team:
        tab.goto(team.link)
        tab.get_by_label("Model").select_option(scaled.name)
        tab.reload()
        expect(tab.get_by_label("Model")).to_have_value(scaled.name)
        tab.add([("a.png", sections[1].read_bytes()), ("pale.png", blank.getvalue())])
        tab.shows("#only-failed", "1")
        tab.get_by_label("Microns per pixel").fill("0.4")
        tab.button("Retry all failed").click()
        tab.shows("#progress", "Finished: 2 files.")

        tab.button("Slide folder").click()
        tab.button("field.png").click()
        tab.shows(".facts", "0.4 microns per pixel, read at 0.5")
        tab.shows(".facts", scaled.name)
        tab.locator(".term button").first.click()
        expect(tab.locator("img.tint")).to_be_visible()
        whole = tab.locator("img.tint").bounding_box()["width"]
        tab.locator(".tile").first.click()
        expect(tab.locator("path.mark")).to_be_in_viewport()
        assert tab.locator("img.tint").bounding_box()["width"] > 1.5 * whole
        tab.shows(".scale-bar", "µm")
        box = tab.get_by_label(f"{term} is present", exact=True)
        box.uncheck()
        box.check()
        box.uncheck()
        tab.go_back()
        tab.shows("#message", "not saved yet")
        tab.go_forward()
        expect(box).not_to_be_checked()
        tab.button("Confirm terms").click()
        tab.sign("Ana")
        tab.shows(".case-name", "Reviewed")
        tab.button("Score again").click()
        tab.get_by_label("Model").select_option(models[1].name)
        tab.button("Score again").click()
        tab.shows(".facts", models[1].name)
        expect(box).not_to_be_checked()

        tab.go_back()
        tab.get_by_role("link", name="pale.png").click()
        tab.shows(".verdict", "declined")
        box.check()
        tab.button("Confirm terms").click()
        tab.shows(".case-name", "Reviewed")
        tab.go_back()
        with zipfile.ZipFile(tab.download("With images", tmp_path / "all.zip")) as packed:
            packed.extractall(tmp_path / "set")
    assert list(cutis.load_dataset(tmp_path / "set").truth[term]) == [1, 0]
