import io
import zipfile

import numpy as np
import pandas as pd

import cutis


def unpacked(response, folder):
    with zipfile.ZipFile(io.BytesIO(response.raise_for_status().content)) as archive:
        archive.extractall(folder)
    return folder


def test_the_list_has_every_file_in_the_columns_of_screen(team, models, photos):
    team.add([*photos[:4], ("=broken.jpg", b"no photo")])
    team.announce([("late.jpg", b"never sent")])
    table = pd.read_csv(io.StringIO(team.http.get("downloads/worklist.csv").text), index_col=0)
    expected = models[0].screen(photos[:4]).set_index("image").rename(lambda p: p.split("/")[-1])
    scored = table.loc[expected.index].fillna({"note": ""})
    pd.testing.assert_frame_equal(scored, expected, check_dtype=False, check_index_type=False)
    assert list(table.loc[["'=broken.jpg", "late.jpg"], "decision"]) == ["error", "error"]
    assert "has not arrived" in table.loc["late.jpg", "note"]


def test_the_list_has_the_diagnoses_of_a_model_that_gives_them(
    working, lesions, photos, tiny_encoder
):
    model = cutis.train(
        lesions, target="diagnosis", encoder=str(tiny_encoder), settings={"side": 32}
    )
    with working([model]) as team:
        team.add(photos[:1])
        table = pd.read_csv(io.StringIO(team.http.get("downloads/worklist.csv").text))
    expected = model.screen(photos[:1])
    assert list(table.columns) == list(expected.columns)
    assert table["diagnoses"][0] == expected["diagnoses"][0]


def test_outcomes_are_what_people_recorded_for_each_visit(team, photos, tmp_path):
    assert "no lesion has a histology" in team.http.get("downloads/outcomes.zip").text
    cases = team.add([("皮 =?.jpg", photo.read_bytes()) for photo in photos[:7]])
    lesion = {"patient": "P1", "lesion": "1", "age": 0, "sex": "female", "site": "palms/soles"}
    team.save(cases[:2], "details", **lesion, date="2026-05-01")
    team.save(cases[2:3], "details", **lesion, date="2024-05-01")
    team.save(cases[3:4], "details", patient="P2", lesion="1")
    team.save(cases[:1], "histology", diagnosis="melanoma")
    team.save(cases[3:5], "histology", diagnosis="nevus")
    team.save(cases[4:6], "decision", action="discharge")
    team.save(cases[2:3], "decision", action="discharge")  # The melanoma, two years before.

    for query, expected in [("", [0, 1, 3, 4]), ("?discharged=true", [0, 1, 3, 4, 5])]:
        folder = unpacked(team.http.get(f"downloads/outcomes.zip{query}"), tmp_path / f"{query}x")
        dataset = cutis.load_dataset(folder)
        contents = [path.read_bytes() for path in dataset.cases["content"]]
        rows = [contents.index(photos[k].read_bytes()) for k in expected]
        assert len(dataset) == len(expected)
        assert list(dataset.y[rows, 0]) == [1, 1] + [0] * (len(expected) - 2)
        assert len(set(dataset.groups)) == len(expected) - 1
        assert dataset.table.iloc[rows[0]][["age", "sex"]].tolist() == ["0", "female"]


def test_train_and_recalibrate_read_the_outcomes(working, tiny_starter, lesions, cli, tmp_path):
    truth = cutis.load_dataset(lesions)
    with working([]) as team:
        files = [(path.name, path.read_bytes()) for path in truth.cases["content"]]
        for k, case in enumerate(team.announce(files)):
            team.send(case, files[k][1])
            team.save([case], "details", patient=f"{truth.groups[k]}", lesion="arm", age=50)
            team.save([case], "histology", diagnosis="melanoma" if truth.y[k, 0] else "nevus")
            if k == 30:
                team.save([case], "details", revision=1, patient=f"{truth.groups[k]}")
        folder = unpacked(team.http.get("downloads/outcomes.zip"), tmp_path / "outcomes")
    trained = cli("train", folder, "--out", tmp_path / "new.cutis")
    assert trained.status == 0, trained.stderr
    assert cutis.load_model(tmp_path / "new.cutis").card.groups == 24
    options = ["--model", "starter", "--sensitivity", 0.7, "--out", tmp_path / "local.cutis"]
    refused = cli("recalibrate", folder, *options)
    assert "melanoma has 8 positive and 16 negative" in " ".join(refused.stderr.split())


def test_corrections_hold_only_confirmed_terms(team, models, sections, tmp_path):
    labels = models[1].labels
    cases = team.add([("a.png", section.read_bytes()) for section in sections[:4]], "annotation")
    for k, case in enumerate(cases[:3]):
        review = {"present": labels[: k + 1], "offered": labels[: k + 1], "patient": f"p{k}"}
        team.save([case], "terms", **review, confirmed=k < 2)
    folder = unpacked(team.http.get("downloads/corrections.zip"), tmp_path / "set")
    dataset = cutis.load_dataset(folder)
    contents = [path.read_bytes() for path in dataset.cases["content"]]
    assert contents == [section.read_bytes() for section in sections[:2]]
    np.testing.assert_array_equal(dataset.truth[labels[:2]], [[1, np.nan], [1, 1]])


def test_a_reviewed_diagnosis_is_exported_as_one_and_not_as_a_term(team):
    cases = team.announce([("a.png", b""), ("b.png", b"")], "annotation")
    review = {"offered": ["eczema", "psoriasis"], "confirmed": True, "is_diagnosis": True}
    assert team.save(cases, "terms", present=review["offered"], **review).status_code == 422
    team.save(cases[:1], "terms", present=["eczema"], **review)
    table = team.http.get("downloads/corrections.csv").text
    assert table == "image,patient_id,diagnosis\na.png,,eczema\n"
    team.save(cases[1:], "terms", present=["x"], offered=["x"], confirmed=True)
    rows = team.http.get("downloads/corrections.csv").text.splitlines()
    assert rows == ["image,patient_id,terms,uncertain,diagnosis", "a.png,,,x,eczema", "b.png,,x,,"]
