import pytest

from cutis.data.taxonomy import TAXONOMY, classify

READINGS = {
    "melanoma": (
        "MEL|Malignant Melanoma|melanoma (less than 0.76 mm)|melanoma metastasis|Melanoma, NOS"
        "|lentigo maligna|LMM|nevoid melanoma|Mélanome|melanoma arising in a dysplastic naevus"
        "|Melanoma in situ, associated with a nevus|melanoma, non-ulcerated, margins free"
        "|Malignant melanocytic proliferations (Melanoma)|melanoma_in_situ"
    ),
    "nevus": (
        "melanocytic nevus|Melanocytic Nevi|reed or spitz nevus|Naevus|nævus|recurrent nevus"
        "|compound naevus, no atypia|benign mole|nevus, 4 mm|NEV"
    ),
    "other benign": "melanosis|cafe-au-lait macule|BEN_OTH",
    "non-melanoma": "non-melanoma|Not Melanoma|non_melanoma|negative for melanoma",
    "other malignant": "non-melanoma skin cancer|Merkel cell carcinoma",
    "basal cell carcinoma": "BCC|nodular BCC|Basal-cell carcinoma",
    "squamous cell carcinoma": "SCC in situ|Bowen's disease|Squamous cell carcinoma, Invasive",
    "benign keratosis": "seborrhoeic keratosis|Seb K|solar lentigo|Benign keratosis-like lesions",
    "actinic keratosis or carcinoma in situ": (
        "akiec|Actinic keratoses and intraepithelial carcinoma / Bowen's disease"
    ),
    "benign": "Benign|non-malignant",
    "indeterminate": "AIMP|indeterminate/malignant|Atypical melanocytic neoplasm",
    None: (
        "melanoma?|r/o melanoma|nevus vs melanoma|suspicious for melanoma|melanoma excluded"
        "|history of melanoma|melanoma-like nevus|pre-malignant|malignant blue nevus|melanomma"
        "|melanomma in a nevus|nevus with MIS|lentigo maligno|lentigo malin|BCC + MM|BCC + nevus"
        "|adenocarcinoma in scar|benign juvenile melanoma|non-melanocytic|other|1|0|inf"
    ),
}


@pytest.mark.parametrize("name", READINGS)
def test_diagnoses_as_clinics_write_them(name):
    written = READINGS[name].split("|")
    assert {text: classify(text) for text in written} == dict.fromkeys(written, name)


def test_every_name_phrase_and_code_reads_as_its_own_class():
    for name, diagnosis in TAXONOMY.items():
        for text in filter(None, [name, *f"{diagnosis.phrases}|{diagnosis.codes}".split("|")]):
            assert classify(text) == name, text
