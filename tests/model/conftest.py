import pytest

import cutis


@pytest.fixture(scope="session")
def screener(lesions, tiny_encoder, tmp_path_factory):
    """The file of a small screening model."""
    path = tmp_path_factory.mktemp("models") / "lesions.cutis"
    cutis.train(lesions, encoder=str(tiny_encoder), settings={"side": 32}).save(path)
    return path


@pytest.fixture(scope="session")
def photos(lesions):
    return sorted((lesions.parent / "images").iterdir())
