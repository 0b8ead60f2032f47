import random

import pytest

from cutis.data.reports import read_report
from cutis.data.vocabulary import load_vocabulary
from cutis.errors import CutisError
from tests.data.test_reports import CASES, VOCABULARY, expected, found

FRENCH = """
[terms]
"Parakératose" = ["parakératosique"]
"acanthose" = ["épiderme ~ {épaissi|hyperplasique}"]
[plurals]
s = ""
[negators]
before = ["pas de", "pas d'", "sans", "ni"]
after = ["absente"]
[hedges]
before = ["possible"]
[grammar]
ends = ["mais"]
verbs = ["est"]
[headings]
history = ["renseignements cliniques"]
"""
CHINESE = """
[terms]
"角化不全" = []
"角化过度" = []
"棘层肥厚" = ["棘层 ~ 增厚"]
[negators]
before = ["未见", "无"]
[hedges]
after = ["不能排除"]
[grammar]
ends = ["但"]
and = ["及"]
openers = ["可见"]
modifiers = ["轻度"]
[headings]
history = ["临床病史"]
findings = ["镜下所见"]
"""


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "words.toml").write_text(text, encoding=encoding)
        return load_vocabulary(tmp_path / "words.toml")

    return load


def test_the_default_has_the_papers_terms_in_order():
    terms = load_vocabulary().terms
    assert (len(terms), terms[0], terms[12]) == (
        15,
        "retraction space",
        "absent granular cell layer",
    )


def test_a_file_adds_terms_synonyms_and_list_entries_to_a_shipped_one(load):
    vocabulary = load(
        """extend = "default"
        terms = { Acanthosis = ["fat rete"], "tattoo ink" = [] }
        lists.epidermis = ["top layer"]
        negators.before = ["zilch"]"""
    )
    assert vocabulary.terms == (*load_vocabulary().terms, "tattoo ink")
    read = read_report("Fat rete, thin top layer. Zilch tattoo ink. No horn cysts.", vocabulary)
    assert read.present == ("thin prickle cell layer", "acanthosis")
    assert read_report("Fat rete.", load_vocabulary()).present == ()


@pytest.mark.parametrize("name", ["dermpath", "zh"])
def test_the_other_shipped_vocabularies_read_the_15_terms_as_the_default_does(name):
    vocabulary = load_vocabulary(name)
    assert vocabulary.terms[:15] == VOCABULARY.terms
    for text, _ in CASES:
        findings = read_report(text, vocabulary)
        read = (
            set(VOCABULARY.terms) & set(terms) for terms in (findings.present, findings.uncertain)
        )
        assert tuple(read) == found(text), text


def test_each_dermpath_term_is_affirmed_and_denied():
    vocabulary = load_vocabulary("dermpath")
    for term in vocabulary.terms:
        assert term in read_report(f"There is {term}.", vocabulary).present
        assert read_report(f"No evidence of {term}.", vocabulary).present == ()


@pytest.mark.parametrize(
    ("text", "present"),
    [
        (
            "Atypical melanocytes in nests, with upward scatter.",
            "nevocytic nests;pagetoid spread;atypia",
        ),
        ("No lymphovascular or perineural invasion. Mitotic rate: 3/mm2", "mitoses"),
        ("Ulceration: not identified\nMitotic rate: 0/mm2", ""),
        ("A band-like lymphocytic infiltrate.", "infiltration of lymphocytes;lichenoid infiltrate"),
        ("Pyogenic granuloma. Eosinophilic cytoplasm.", ""),
        ("Necrotic keratinocytes.", "dyskeratosis"),
        ("Clinical photograph of an ulcerated nodule.", ""),
    ],
)
def test_dermpath(text, present):
    assert ";".join(read_report(text, load_vocabulary("dermpath")).present) == present


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("颗粒层减少或消失，棘层不规则增厚，可见Munro微脓肿。", "AGRAN AC MUN"),
        ("未见角化不全、角化过度及棘层肥厚，血管周围少量淋巴细胞浸润。", "LYM"),
        ("棘层未见明显增厚,基底层色素增加。", "PIG"),
        ("角化不全不明显，棘层稍增厚。", "?PK AC"),
        ("临床诊断：角化过度性湿疹\n镜下所见：表皮萎缩。", "THIN"),
        ("角化过度：有；角化不全：无；棘层肥厚：轻度", "HK AC"),
        ("表皮角化過度，未見角化不全。", "HK"),
        ("皮肤镜下见毛囊角栓。", ""),
    ],
)
def test_zh(text, codes):
    findings = read_report(text, load_vocabulary("zh"))
    assert (set(findings.present), set(findings.uncertain)) == expected(codes)


def test_terms_alone_are_enough_and_the_longest_wins(load):
    vocabulary = load('terms = ["Carcinoma", "basal cell carcinoma"]')
    assert read_report("Basal-cell carcinoma", vocabulary).present == ("basal cell carcinoma",)


def test_terms_may_mix_scripts(load):
    vocabulary = load('terms = ["carcinoma", "मस्सा"]\n[negators]\nafter = ["नहीं"]')
    assert read_report("मस्सा है। carcinoma", vocabulary).present == ("carcinoma", "मस्सा")


@pytest.mark.parametrize("more", ["", "[negators]\nbefore = []", '[lists]\nseen = ["atypia"]'])
@pytest.mark.parametrize(
    ("text", "present", "uncertain"),
    [
        ("No atypia. Dermal atrophy.", ("atrophy",), ()),
        ("Atypia is not seen, but there is atrophy.", ("atrophy",), ()),
        ("Atypia: N\nAtrophy: n/a", (), ("atrophy",)),
        ("History: atypia\nMicroscopy: possible atrophies", (), ("atrophy",)),
    ],
)
def test_a_file_without_negators_gets_the_english_grammar(load, more, text, present, uncertain):
    findings = read_report(text, load(f'terms = ["atypia", "atrophy"]\n{more}'))
    assert (findings.present, findings.uncertain) == (present, uncertain)


def test_signs_and_boxes_need_no_words_of_the_vocabulary(load):
    text = "☐ acanthose\nParakératose : -\nAcanthose : non évaluée"
    findings = read_report(text, load(FRENCH))
    assert (findings.present, findings.uncertain) == ((), ("acanthose",))


def test_english_is_another_script_to_a_chinese_vocabulary(load):
    vocabulary = load(CHINESE)
    assert read_report("Mild acanthosis.", vocabulary).uncertain == vocabulary.terms
    assert read_report("HE染色示表皮角化过度，CD3阳性", vocabulary).uncertain == ()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    ("text", "present"),
    [
        ("PARAKERATOSES", ("parakératose",)),
        ("Parake\u0301ratose", ("parakératose",)),
        ("Pas d’acanthose mais parakératose", ("parakératose",)),
        ("L'épiderme est épaissi, parakératose absente.", ("acanthose",)),
        ("Renseignements cliniques : acanthose\nExamen : parakératose", ("parakératose",)),
        ("No acanthose", ("acanthose",)),
    ],
)
def test_french(load, encoding, text, present):
    assert read_report(text, load(FRENCH, encoding)).present == present


@pytest.mark.parametrize(
    ("text", "present", "uncertain"),
    [
        ("表皮角化过度，未见角化不全及棘层增厚。", ("角化过度",), ()),
        ("未见角化不全，棘层轻度增厚。", ("棘层肥厚",), ()),
        ("无角化过度但棘层肥厚；角化不全不能排除", ("棘层肥厚",), ("角化不全",)),
        ("临床病史：角化过度。镜下所见：无异型，可见角化不全", ("角化不全",), ()),
    ],
)
def test_chinese(load, text, present, uncertain):
    findings = read_report(text, load(CHINESE))
    assert (findings.present, findings.uncertain) == (present, uncertain)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no terms"),
        ('extend = "dermpth"', "Choose from: default, dermpath, zh"),
        ("extend = [1]", "to extend"),
        ('extend = "zh"\nlists = 3', "lists"),
        ('terms.a = ["<b>"]\nlists.b = ["<b>"]', "nested"),
        ("terms = [", "not valid TOML"),
        ('terms = ["a", "A"]', "listed twice"),
        ('terms = ["a;b"]', "cannot name a term"),
        ('terms = ["атипия"]', "no negators"),
        ("terms = 3", "list of quoted phrases"),
        ('[terms]\na = "b"', 'synonyms of "a" must be a list'),
        ('[terms]\na = ["<b>"]', "not under"),
        ('[terms]\na = ["{b|c"]', "unclosed"),
        ('[terms]\na = ["~ b"]', "begin and end with a word"),
        ('[terms]\na = ["' + "{b|c} " * 20 + '"]', "wordings"),
        ("[terms.a]\nsynonym = []", "Choose from: synonyms, opposites"),
        ('terms = ["a"]\n[negation]', 'unknown section "negation"'),
        ('terms = ["a"]\nnegators = ["no"]', "negators"),
        ('terms = ["a"]\n[plurals]\ns = 1', "replacement"),
    ],
)
def test_a_bad_file_is_explained(load, text, message):
    with pytest.raises(CutisError, match=f"words.toml.*{message}"):
        load(text)


def test_a_damaged_file_works_or_is_refused(load):
    rng, loaded = random.Random(0), 0
    for _ in range(200):
        at = rng.randrange(len(FRENCH))
        text = FRENCH[:at] + rng.choice('"[]{}<>|~.-=\n ') + FRENCH[at + rng.randrange(4) :]
        try:
            vocabulary = load(text)
        except CutisError:
            continue
        loaded += 1
        assert set(read_report(FRENCH, vocabulary).present) <= set(vocabulary.terms)
    assert loaded
