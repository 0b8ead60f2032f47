import math

import numpy as np
import pandas as pd
import pytest

import cutis
from cutis.web.workspace import scoring_queue


def test_scores_are_those_of_the_command_line(team, models, photos, sections):
    for model, files in zip(models, (photos[:5], sections[:3]), strict=True):
        expected = getattr(model, model.job.command)(files).to_dict("records")
        for case, row in zip(team.add(files, model.job.name), expected, strict=True):
            result = team.case(case)["result"]
            scores = {name[2:]: p for name, p in row.items() if name[:2] == "p_" and p == p}
            assert (result["probabilities"], result["model"]) == (scores, model.name)
            assert result["decision"] == row.get("decision")
            assert ";".join(result["terms"]) == row.get("terms", "")


def test_the_starter_gives_a_differential_and_an_outline(working, tiny_starter, photos):
    expected = tiny_starter.screen(photos[0], differential=True).filter(regex="^d_").iloc[0]
    with working([tiny_starter]) as team:
        (case,) = team.add(photos[:1])
        differential = team.case(case)["result"]["differential"]
        heat, image = team.get(f"cases/{case}/heat"), team.get(f"cases/{case}/image")
    assert differential == {name[2:]: p for name, p in expected.items()}
    assert list(heat["tints"]) == tiny_starter.labels
    points = np.concatenate(heat["outline"])
    assert ((points >= 0) & (points <= (image["width"], image["height"]))).all()


def test_a_model_of_diagnoses_says_which_sum_decided(working, lesions, photos, tiny_encoder):
    tiny = {"encoder": str(tiny_encoder), "settings": {"side": 32}}
    model = cutis.train(lesions, target="diagnosis", **tiny)
    with working([model]) as team:
        results = [team.case(case)["result"] for case in team.add(photos[:6])]
    for result in filter(lambda result: result["decision"] != "retake", results):
        assert result["differential"] == result["probabilities"]
        assert result["referable"] == pytest.approx(result["probabilities"]["melanoma"])
        assert bool(result["reasons"]) == (result["referable"] >= result["thresholds"]["melanoma"])
    assert any(result["referable"] for result in results)


def test_a_model_of_lesions_follows_the_visit_and_its_details(
    working, lesions, photos, tiny_encoder
):
    kinds = ["dermoscopic", "clinical"]
    table = pd.read_csv(lesions).assign(modality=kinds * 24, age_approx=range(30, 78))
    tiny = {"encoder": str(tiny_encoder), "settings": {"side": 32}}
    model = cutis.train(table, images=lesions.parent, covariate=["age_approx"], **tiny)
    visit = pd.DataFrame({"image": photos[:2], "lesion_id": 1, "modality": kinds, "age_approx": 70})

    def agrees(rows):
        expected = model.screen(rows, per_lesion=True)["p_melanoma"][0]
        found = [case["result"]["probabilities"]["melanoma"] for case in team.wait()["cases"]]
        return found == pytest.approx([expected] * len(rows), abs=1e-5)

    with working([model]) as team:
        cases = team.add(photos[:2])
        assert "without age_approx" in team.case(cases[0])["result"]["note"]
        for case, kind in zip(cases, kinds, strict=True):
            team.save([case], "details", patient="P", lesion="arm", age=70, modality=kind)
        assert agrees(visit)
        team.post("erasures", cases=cases[1:])
        assert agrees(visit[:1])


def test_waiting_cases_are_scored_after_a_restart_with_another_model(working, models, photos):
    with working(models[1:]) as team:
        files = [(photo.name, photo.read_bytes()) for photo in photos[:4]]
        for case, (_, photo) in zip(team.announce(files, model="gone"), files, strict=True):
            team.send(case, photo)
        assert team.get("cases", job="screening")["states"] == {"waiting": 4}
    with working() as team:
        assert [case["result"]["model"] for case in team.wait()["cases"]] == [models[0].name] * 4


def test_failures_are_retried_together(working, scaled, sections):
    with working([scaled]) as team:
        cases = team.add(sections[:3], "annotation")
        assert all("microns per pixel (mpp)" in team.case(case)["problem"] for case in cases)
        team.post("scoring", failed="annotation", mpp=0.4).raise_for_status()
        results = [case["result"] for case in team.wait("annotation")["cases"]]
    assert [(result["mpp"], result["working_mpp"]) for result in results] == [(0.4, 0.5)] * 3


def test_no_scoring_changes_a_review_or_stops_a_download(working, models, scaled, sections):
    labels = models[1].labels
    with working([models[1], scaled]) as team:
        (case,) = team.add(sections[:1], "annotation")
        first = team.case(case)["result"]
        present = [term for term in labels if term not in first["terms"]]
        team.save([case], "terms", present=present, offered=labels, confirmed=True)
        review, table = team.case(case)["history"], team.http.get("downloads/corrections.csv").text

        team.post("scoring", cases=[case], model=scaled.name)  # It fails, for want of a scale.
        (failed,) = team.wait("annotation")["cases"]
        assert (failed["state"], failed["result"]) == ("failed", first)
        assert team.http.get("downloads/corrections.csv").text == table

        team.post("scoring", cases=[case], model=scaled.name, mpp=0.5)
        (scored,) = team.wait("annotation")["cases"]
        assert (scored["result"]["model"], scored["status"]) == (scaled.name, "reviewed")
        assert team.case(case)["history"] == review
        assert ";".join(present) in team.http.get("downloads/corrections.csv").text


def test_a_fault_fails_one_case_and_a_deadly_file_is_given_up(working, photos, monkeypatch, caplog):
    real = scoring_queue.photo_result

    def faulty(model, images, case):
        return 1 / 0 if case == 1 else real(model, images, case)

    monkeypatch.setattr(scoring_queue, "photo_result", faulty)
    with working() as team:
        faulted, sound = team.add(photos[:2])
        assert "a fault in cutis" in team.case(faulted)["problem"]
        assert "ZeroDivisionError" in caplog.text
        assert team.case(sound)["state"] == "scored"
        with team.workspace.changing() as database:
            database.execute("UPDATE cases SET state = 'waiting', attempts = 5")
    with working() as team:
        assert all("stopped 5 times" in case["problem"] for case in team.wait()["cases"])


def test_the_least_sure_come_first(team, models, sections):
    def odds(p):
        return math.log(p / (1 - p))

    def margin(case):
        scores = case["result"]["probabilities"].values()
        pairs = zip(scores, models[1].learner.thresholds, strict=True)
        return min(abs(odds(p) - odds(threshold)) for p, threshold in pairs)

    team.add(sections[:6], "annotation")
    margins = list(map(margin, team.get("cases", job="annotation", order="unsure")["cases"]))
    assert margins == sorted(margins)
    assert margins[0] < margins[-1]
