import base64

import pandas as pd
import pytest
from fastapi.testclient import TestClient

import cutis
from cutis.web.app import create_app

MODALITIES = ["dermoscopic", "clinical"]


@pytest.fixture(scope="module")
def model(lesions, tiny_encoder):
    table = pd.read_csv(lesions).assign(modality=MODALITIES * 24, age=range(30, 78))
    tiny = {"encoder": str(tiny_encoder), "settings": {"side": 32}}
    return cutis.train(table, images=lesions.parent, covariate=["age", "sex"], **tiny)


@pytest.fixture
def client(model):
    with TestClient(create_app([model]), base_url="http://localhost") as client:
        yield client


def sent(photos):
    pairs = zip(photos, MODALITIES, strict=False)
    return [{"data": base64.b64encode(p.read_bytes()).decode(), "modality": m} for p, m in pairs]


def test_the_server_answers_as_screen_does(client, model, photos):
    table = pd.DataFrame({"image": photos[:2], "lesion_id": "A", "modality": MODALITIES, "age": 70})
    query = {"modality": "dermoscopic", "covariate": "age=70"}
    one = client.post("/api/screen", params=query, content=photos[0].read_bytes())
    both = client.post("/api/lesion", json={"photos": sent(photos), "covariates": {"age": 70}})
    for answer, per_lesion in ((one.json(), False), (both.json(), True)):
        row = model.screen(table, per_lesion=per_lesion).iloc[0]
        assert answer["probabilities"]["melanoma"] == pytest.approx(row["p_melanoma"], abs=1e-5)
        assert (answer["decision"], answer["note"]) == (row["decision"], row["note"])


def test_a_model_lists_its_covariates_and_the_thresholds_of_a_bare_photo(client, photos):
    (served,) = client.get("/api/models").json()["models"]
    bare = client.post("/api/screen", content=photos[0].read_bytes()).json()
    assert (served["covariates"], served["thresholds"]) == (["age", "sex"], bare["thresholds"])


def test_a_misspelt_covariate_or_a_broken_photo_is_refused(client, photos):
    for case, detail in (
        ({"photos": sent(photos), "covariates": {"aeg": 70}}, "It takes: age, sex"),
        ({"photos": [*sent(photos), {"data": "AAAA"}]}, "photo 3"),
        ({"photos": []}, "photos"),
    ):
        refused = client.post("/api/lesion", json=case)
        assert refused.status_code == 422
        assert detail in refused.json()["detail"]
