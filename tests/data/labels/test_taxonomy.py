import tomllib
from collections import defaultdict

import pytest

from cutis.data.labels.lexicon import LEXICON, listed, words_of
from cutis.data.labels.taxonomy import TAXONOMY, classify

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
        "|benign juvenile melanoma|non-melanocytic|other|1|0|inf"
    ),
}


@pytest.mark.parametrize("name", READINGS)
def test_diagnoses_as_clinics_write_them(name):
    written = READINGS[name].split("|")
    assert {text: classify(text) for text in written} == dict.fromkeys(written, name)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("DFSP in scar", "other malignant"),
        ("adenocarcinoma in scar", "other malignant"),
        ("Marjolin ulcer in burn scar", "squamous cell carcinoma"),
        ("Basal cell epithelioma in nevus sebaceus", "basal cell carcinoma"),
        ("Hutchinson lentigo", "melanoma"),
        ("nicht Melanom", "non-melanoma"),
        ("inflammatory", "other benign"),
        ("C43.5 Malignant melanoma of trunk", "melanoma"),
        ("SSM, Breslow 0,8 mm, Clark level III, pT1b, left upper back.", "melanoma"),
        ("malignes Melanom", "melanoma"),
        ("Carcinoma basocelular", "basal cell carcinoma"),
        ("NMSC - BCC", "basal cell carcinoma"),
        ("nodular-melanoma-(nm)", "melanoma"),
        ("0_nevus", "nevus"),
        ("BasalCellCarcinoma\u200b", "basal cell carcinoma"),
        ("Actinic keratoses (akiec)", "actinic keratosis or carcinoma in situ"),
        ("Nevus, BAP-1 deficient", "nevus"),
        ("dysplastic nevus with moderate atypia; no evidence of malignancy", "nevus"),
        ("irritated SK, no melanoma", "benign keratosis"),
        ("epidermal nevus", "other benign"),
        ("graft-vs-host-disease", "other benign"),
        ("Primary cutaneous CD30+ lymphoproliferative disease", "other malignant"),
        ("Melanoma Invasive, Blue nevus-like", "melanoma"),
        ("Flat melanotic pigmentations - not melanocytic nevus", "benign"),
    ],
)
def test_known_words_give_the_class(text, name):
    assert classify(text) == name


UNREAD = {
    "history": "h/o melanoma|FHx melanoma|s/p melanoma|ex melanoma|Z.n. Melanom|Z85.820 melanoma"
    "|melanoma 2015|melanoma scar|scar of melanoma|melanoma re-excision|mother with melanoma",
    "doubt": "V.a. Melanom|c/w melanoma|~melanoma|¿melanoma|melanoma*|melanoma +/-|melanoma 50%"
    "|melanoma or other|melanoma/dysplastic|melanoma/Spitz|indeterminate melanoma|нет меланома",
    "denial": "melanoma - nil|melanoma -|melanoma (-)|melanoma: 0|melanoma no|[ ] melanoma"
    "|☐ melanoma|- melanoma|no, melanoma|no atypia/melanoma|negative for melanoma and BCC"
    "|not malignant melanoma|no melanoma in situ|no melanoma skin cancer",
    "something worse": "Paget disease with eczema|Insect bite, tinea, SCC|tumor in scar"
    "|arising in a nevus|invasive nevus|atypical lentigo|atypical vascular lesion|lentigo in situ"
    "|malignant poroma|nevus in melanoma|BCC in melanoma|BCC on back, nevus on arm",
    "no diagnosis": "|left arm|4 mm|4-mm|invasive|D22|,",
}


@pytest.mark.parametrize("kind", UNREAD)
def test_nothing_is_guessed(kind):
    assert {text: name for text in UNREAD[kind].split("|") if (name := classify(text))} == {}


@pytest.fixture(scope="module")
def lexicon():
    return tomllib.loads(LEXICON.read_text(encoding="utf-8"))


def test_every_name_reads_as_its_class_but_not_beside_an_unknown_word(lexicon):
    assert list(lexicon["names"]) == list(TAXONOMY)
    for name, entry in [*lexicon["names"].items(), *lexicon["denied_diagnoses"].items()]:
        for text in [name, *listed(entry)]:
            assert classify(text) == name, text
            assert (classify(f"{text} zzz"), classify(f"zzz {text}")) == (None, None)


def test_every_description_leaves_its_classes_standing(lexicon):
    for group in lexicon["descriptions"]:
        for name in group["of"]:
            for text in listed(group["phrases"]):
                assert classify(f"{name}, {text}") == name, text


def test_no_phrase_is_listed_under_two_classes_or_as_both_neutral_and_telling(lexicon):
    roles = defaultdict(set)
    for role, entry in [*lexicon["names"].items(), ("neutral", lexicon["neutral"])]:
        for text in listed(entry):
            roles[words_of(text)].add(role)
    assert {words: found for words, found in roles.items() if len(found) > 1} == {}
