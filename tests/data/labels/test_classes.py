import numpy as np
import pytest

from cutis.data.labels.classes import POOLED, class_truth, classes_for, classes_in_common, merging

AK, SCC, BCC = "actinic keratosis", "squamous cell carcinoma", "basal cell carcinoma"


@pytest.mark.parametrize(
    ("diagnoses", "classes"),
    [
        (["melanoma", "nevus", "benign", "malignant", "indeterminate"], ["melanoma", "nevus"]),
        (["melanoma", BCC, "benign"], ["melanoma", BCC, "benign"]),
        (["melanoma", "dermatofibroma", "benign"], ["melanoma", "dermatofibroma", "benign"]),
        (["melanoma", "benign", "non-melanoma"], ["melanoma", "benign"]),
        (["nevus", POOLED, SCC], [SCC, "nevus", POOLED]),
        (["nevus", POOLED, AK, SCC], [SCC, AK, "nevus"]),
    ],
)
def test_a_wide_diagnosis_is_a_class_only_without_its_commonest_member(diagnoses, classes):
    assert classes_for(diagnoses) == classes


@pytest.mark.parametrize(
    ("diagnosis", "truth"),
    [
        ("nevus", [0, 1, 0, 0]),
        ("benign", [0, np.nan, np.nan, 0]),
        ("malignant", [np.nan, 0, 0, np.nan]),
        (AK, [0, 0, 0, 1]),
        (BCC, [0, 0, 0, 0]),
    ],
)
def test_truth_marks_the_classes_that_a_diagnosis_may_be(diagnosis, truth):
    classes = ["melanoma", "nevus", "dermatofibroma", POOLED]
    np.testing.assert_array_equal(class_truth(diagnosis, classes), truth)


def test_a_models_classes_are_summed_where_the_data_pools_them():
    given = ["melanoma", SCC, AK, "other benign"]
    merged = classes_in_common(given, ["melanoma", POOLED])
    assert merged == ["melanoma", "other benign", POOLED]
    assert [0.1, 0.2, 0.3, 0.4] @ merging(given, merged) == pytest.approx([0.1, 0.4, 0.5])
