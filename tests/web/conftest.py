import threading
from contextlib import contextmanager

import pytest

import cutis
from cutis.web.app import create_app
from cutis.web.server import address_of, listen, server_for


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
