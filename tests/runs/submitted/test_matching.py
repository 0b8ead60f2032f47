import pandas as pd
import pytest

from cutis.errors import CutisError
from cutis.runs.submitted import matching
from cutis.runs.submitted.matching import matching_lines


@pytest.mark.parametrize(
    ("images", "names", "lines"),
    [
        (["a/1.jpg", "b/1.jpg"], ["C:\\all\\B\\1.JPG", "a/1.jpg"], [1, 0]),
        (["all/a/x.jpg", "all/b/x.jpg", "all/c/x.jpg"], ["b/x", "a/x.png"], [1, 0, None]),
        (["here/007.jpg", "here/8.jpg"], ["there/7.jpg"], [0, None]),
        (["a.jpg", "b.jpg"], ["b.jpg;a.jpg"], [None, 0]),
        (["Zo\u00eb.jpg"], ["Zoe\u0308.jpg"], [0]),
    ],
)
def test_names_match_by_the_end_of_their_path(images, names, lines):
    assert matching_lines(images, pd.Series(names), "scores.csv") == lines


@pytest.mark.parametrize(
    ("images", "names", "message"),
    [
        (["a/x.jpg"], ["all/a/x.jpg", "x"], "rows 0 and 1 both score"),
        (["a/x.jpg", "b/x.jpg"], ["x.jpg"], 'could be "a/x.jpg" or "b/x.jpg"'),
    ],
)
def test_a_doubtful_match_is_refused(images, names, message):
    with pytest.raises(CutisError, match=message):
        matching_lines(images, pd.Series(names), "scores.csv")


def test_images_that_share_a_file_name_are_not_compared_in_pairs(monkeypatch):
    parsed, parts = [], matching._parts
    monkeypatch.setattr(matching, "_parts", lambda name: parsed.append(name) or parts(name))
    images = [f"P{k}/photo.jpg" for k in range(300)]
    names = pd.Series([f"/archive/{image}" for image in images])
    assert matching_lines(images, names, "scores.csv") == list(range(300))
    assert len(parsed) <= 3 * 300
