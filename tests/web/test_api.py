import base64
import io
import os
import struct
import sys
import tempfile
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import numpy as np
import pandas as pd
import pytest
import tifffile
from fastapi.testclient import TestClient
from PIL import Image

import cutis
from cutis.web.app import create_app


@pytest.fixture
def client(address):
    with httpx2.Client(base_url=address, trust_env=False, timeout=120) as client:
        yield client


def in_process(model):
    return TestClient(create_app([model]), base_url="http://localhost")


def encoded(picture, kind="PNG", **options):
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return buffer.getvalue()


def pixels(uri):
    return np.asarray(Image.open(io.BytesIO(base64.b64decode(uri.partition(",")[2]))), dtype=int)


def frame(response):
    return pd.read_csv(io.StringIO(response.raise_for_status().text), keep_default_na=False)


def test_http_python_and_the_command_line_agree(client, models, model_files, photos, cli, tmp_path):
    # Large enough to be decoded at a reduced scale, and lying on its side.
    tags = Image.Exif()
    tags[0x0112] = 6
    large = Image.open(photos[0]).resize((2000, 1500))
    large.save(tmp_path / "large.jpg", exif=tags)
    Image.open(photos[1]).save(tmp_path / "phone.heic")
    Image.open(photos[2]).save(tmp_path / "scan.tif", compression="tiff_lzw")
    files = [*photos[:6], *tmp_path.iterdir()]

    def post(file):
        return client.post("/api/screen", content=file.read_bytes()).json()

    with ThreadPoolExecutor(8) as clients:
        answers = list(clients.map(post, files))
    expected = models[0].screen(files)
    assert expected["p_melanoma"].nunique() >= 6
    for answer, row in zip(answers, expected.to_dict("records"), strict=True):
        assert all(answer[name] == row[name] for name in ("decision", "note", "model"))
        scores = {name[2:]: p for name, p in row.items() if name.startswith("p_") and p == p}
        assert answer["probabilities"] == scores
    cases = [{"image": str(file), **answer} for file, answer in zip(files, answers, strict=True)]
    printed = cli("screen", *files, "--model", model_files[0]).stdout
    assert client.post("/api/tables/worklist", json=cases).text == printed


@pytest.mark.parametrize("method", ["deep-miml", "sparse-miml"])
def test_annotation_agrees_with_python_and_lights_up_regions(models, biopsies, sections, method):
    model = models[1] if method == models[1].method else cutis.train(biopsies, method)
    with in_process(model) as client:
        upload = sections[0].read_bytes()
        answer = client.post("/api/annotate", content=upload).json()
        terms = answer["terms"][::-1]
        drawn = client.post("/api/explain", params={"label": terms}, content=upload).json()
    row = model.annotate(sections[0]).iloc[0]
    assert answer["probabilities"] == {term: row[f"p_{term}"] for term in model.labels}
    assert ";".join(answer["terms"]) == row["terms"]
    assert list(drawn["overlays"]) == terms
    red, green, blue = pixels(drawn["overlays"][terms[0]]).T
    assert ((red > 200) & (green > 180) & (blue < 110)).any(), "no yellow outline"


def test_an_upload_has_the_scale_of_its_file_and_a_slide_is_refused(scaled, sections, tmp_path):
    section, stated = np.asarray(Image.open(sections[0])), tmp_path / "stated.tif"
    tifffile.imwrite(stated, section, resolution=(40_000, 40_000), resolutionunit="CENTIMETER")
    with tifffile.TiffWriter(slide := io.BytesIO()) as pyramid:
        pyramid.write(section, tile=(64, 64), subifds=1)
        pyramid.write(section[::2, ::2], tile=(64, 64), subfiletype=1)
    with in_process(scaled) as client:
        for file, mpp in [(sections[0], 1.0), (stated, 0.25)]:
            answer = client.post("/api/annotate?mpp=1", content=file.read_bytes()).json()
            expected = scaled.annotate(file, mpp=1).filter(regex="^p_").iloc[0]
            assert (answer["mpp"], list(answer["probabilities"].values())) == (mpp, list(expected))
            assert client.post("/api/explain?mpp=1", content=file.read_bytes()).json()["overlays"]
        assert "(mpp)" in client.post("/api/annotate", content=sections[0].read_bytes()).text
        assert "whole slide" in client.post("/api/annotate?mpp=1", content=slide.getvalue()).text


def test_a_heat_map_is_drawn_on_the_photo(client, models, photos):
    drawn = client.post("/api/explain", content=photos[0].read_bytes()).json()
    assert list(drawn["overlays"]) == models[0].labels
    change = np.abs(pixels(drawn["overlays"]["melanoma"]) - pixels(drawn["picture"])).max(axis=2)
    assert 0 < (change > 40).mean() < 0.9


def test_a_blank_picture_is_a_retake_with_no_score_and_no_map(client):
    blank = encoded(Image.new("RGB", (300, 300), "white"))
    answer = client.post("/api/screen?thumbnail=true", content=blank).json()
    assert (answer["decision"], answer["probabilities"], answer["urgency"]) == ("retake", {}, None)
    assert pixels(answer["thumbnail"]).shape == (160, 160, 3)
    for model in ("l.cutis", "b.cutis"):
        drawn = client.post("/api/explain", params={"model": model}, content=blank).json()
        assert drawn["note"]
        assert not drawn["overlays"]
    assert client.post("/api/annotate", content=blank).json()["probabilities"] == {}


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("route", ["screen", "annotate", "explain"])
def test_unreadable_uploads_are_refused_with_the_cause(client, photos, route):
    png = encoded(Image.new("RGB", (8, 8)))
    header = b"IHDR" + struct.pack(">II", 12_000, 12_000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    uploads = {
        b"": "not an image",
        b"image,terms\n": "not an image",
        photos[0].read_bytes()[:1500]: "truncated",
        bytes(128) + b"DICM" + bytes(40): "truncated",
        huge: "limit of 120 megapixels",
    }
    for upload, cause in uploads.items():
        response = client.post(f"/api/{route}", content=upload)
        assert response.status_code == 422
        assert cause in response.json()["detail"]


@pytest.mark.parametrize("size", [(1, 1), (4000, 33), (33, 4000), (5000, 1)])
def test_odd_shapes_are_answered(client, size):
    noise = np.random.default_rng(0).integers(256, size=(*size, 3), dtype=np.uint8)
    for route in ("screen?thumbnail=1", "annotate", "explain", "explain?model=b.cutis"):
        response = client.post(f"/api/{route}", content=encoded(Image.fromarray(noise)))
        assert response.status_code == 200, route


def test_mistaken_requests_say_what_to_do(client, photos):
    photo = photos[0].read_bytes()
    json = {"Content-Type": "application/json"}
    mistakes = [
        (client.post("/api/screen", files={"file": photo}), 415, "--data-binary"),
        (client.post("/api/screen?model=b.cutis", content=photo), 404, "Choose from: l.cutis@"),
        (client.post("/api/explain?label=wart", content=photo), 422, "Choose from: melanoma"),
        (client.post("/api/tables/worklist", json=[{"image": "a"}]), 422, "decision"),
        (client.post("/api/tables/worklist", content="[{", headers=json), 422, "JSON"),
        (client.post("/api/tables/worklist", content='["\\ud800", NaN]', headers=json), 422, "0"),
    ]
    for response, status, advice in mistakes:
        assert response.status_code == status
        assert advice in response.json()["detail"]


def test_nothing_of_an_upload_reaches_the_disk(client, photos, sections, tmp_path, monkeypatch):
    def files():
        return sorted(Path(os.environ["CUTIS_CACHE"]).rglob("*"))

    before = files()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))  # Spooling would fail.
    for route, file in [
        ("screen", photos[0]),
        ("explain", photos[0]),
        ("annotate", sections[0]),
        ("explain?model=b.cutis", sections[0]),
    ]:
        unseen = encoded(Image.open(file).rotate(180)) + bytes(2 << 20)
        answer = client.post(f"/api/{route}", content=unseen).json()
        assert answer.get("probabilities") or answer["overlays"]
    assert files() == before


def test_names_stay_text_in_the_worklist(client):
    names = ["=1+1.jpg", "@SUM(A1)", '<b>a,"b"\nc.jpg', "ü 皮.png"]
    cases = [{"image": name, "decision": "error"} for name in names]
    response = client.post("/api/tables/worklist", json=cases)
    assert list(frame(response)["image"]) == ["'=1+1.jpg", "'@SUM(A1)", *names[2:]]
    assert response.headers["content-type"] == "text/csv; charset=utf-8"


def test_corrections_hold_only_what_was_reviewed(client, sections, tmp_path):
    reviews = [
        {"image": "=a.png", "reviewed": True, "terms": ["x"], "offered": ["x"]},
        {"image": "b.png", "reviewed": True, "terms": ["y"], "offered": ["x", "y"]},
        {"image": "c.png", "reviewed": True, "terms": [], "offered": ["x", "y"]},
        {"image": "d.png", "reviewed": False, "terms": ["x"], "offered": ["x", "y"]},
    ]
    for review, section in zip(reviews, sections, strict=False):
        (tmp_path / review["image"]).write_bytes(section.read_bytes())
    response = client.post("/api/tables/corrections", json=reviews)
    assert list(frame(response)["image"]) == ["./=a.png", "b.png", "c.png"]
    (tmp_path / "corrections.csv").write_bytes(response.content)
    dataset = cutis.load_dataset(tmp_path / "corrections.csv")
    np.testing.assert_array_equal(dataset.y, [[1, np.nan], [0, 1], [0, 0]])
    assert all(path.is_file() for path in dataset.cases["content"])
    assert client.post("/api/tables/corrections", json=reviews[3:]).status_code == 422


def test_the_schema_and_the_docs_name_every_route(client, models):
    schema = client.get("/openapi.json").json()
    page = (Path(__file__).parents[2] / "docs" / "http-api.md").read_text(encoding="utf-8")
    assert len(schema["paths"]) == 8
    assert all(f" {path}`" in page for path in schema["paths"])
    assert schema["paths"]["/api/screen"]["post"]["requestBody"]["required"]
    served = client.get("/api/models").json()["models"]
    assert [model["card"] for model in served] == [model.card.text() for model in models]


def test_a_model_of_bags_is_not_served(models):
    bags = cutis.Model("sparse-miml", None, models[1].learner, models[1].card)
    with pytest.raises(cutis.CutisError, match="cannot be served"):
        create_app([bags])


def test_a_taken_port_is_refused(cli, address):
    finished = cli("serve", "--port", httpx2.URL(address).port)
    assert finished.status == 2
    assert "another --port" in finished.stderr


def test_a_missing_extra_names_its_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    monkeypatch.delitem(sys.modules, "cutis.web.server")
    monkeypatch.delattr("cutis.web.server")
    finished = cli("serve")
    assert finished.status == 2
    assert 'pip install "cutis[web]"' in finished.stderr
