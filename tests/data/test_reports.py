import random
import textwrap

import pytest

from cutis.data.reports import read_report
from cutis.data.vocabulary import load_vocabulary

VOCABULARY = load_vocabulary()
CODES = "RET PAP PLUG GRAN CYST LIQ THIN LYM PIG NEST MUN AC AGRAN PK HK"
NAMES = dict(zip(CODES.split(), VOCABULARY.terms, strict=True))

# The expected terms are model-labelled. "?" marks an uncertain one, and "¶" a line break.
SENTENCES = """
Retraction artefact around basaloid islands. => RET
Peritumoural clefting is conspicuous. => RET
Clefts between the tumour islands and the stroma. => RET
Basaloid nests with peripheral palisading and stromal retraction. => RET
Verrucous hyperplasia. => PAP
Verrucous epidermal hyperplasia. => PAP AC
The epidermis is papillomatous and acanthotic. => PAP AC
Follicular plugging and keratotic plugs. => PLUG
The hair follicles are plugged. => PLUG
Wedge-shaped hypergranulosis. => GRAN
The granular layer is markedly thickened. => GRAN
Thickening of the stratum granulosum. => GRAN
Prominent granular cell layer. => GRAN
The granular layer is not thickened. =>
No thickening of the granular layer. =>
No granular layer thickening. =>
The granular layer may be thickened. => ?GRAN
Thickened granular and cornified layers. => GRAN HK
Pseudo-horn cysts and keratin pseudocysts. => CYST
Multiple HORN CYSTS. => CYST
Hydropic degeneration of the basal layer. => LIQ
Basal vacuolisation. => LIQ
Vacuolar interface changes. => LIQ
Liquefaction degeneration of basal cells. => LIQ
The basal layer shows vacuolar change. => LIQ
The epidermis is thinned. => THIN
Atrophy of the overlying epidermis. => THIN
The epidermis is flattened and atrophic. => THIN
The epidermis shows hyperkeratosis, follicular plugging and atrophy. => PLUG THIN HK
The epidermis shows no parakeratosis or atrophy. =>
Acanthotic epidermis with thinned suprapapillary plates. => AC
Thinning of the suprapapillary epidermis. =>
Epidermis: thin granular layer => AGRAN
The epidermis shows a thick stratum corneum. => HK
A dense infiltrate of lymphocytes. => LYM
A band-like infiltrate composed predominantly of lymphocytes and histiocytes. => LYM
A mixed infiltrate of neutrophils, eosinophils and lymphocytes. => LYM
Lympho-histiocytic perivascular infiltrates. => LYM
Lymphocytic and eosinophilic infiltrate. => LYM
The infiltrate is predominantly lymphocytic. => LYM
An infiltrate of neutrophils without lymphocytes. =>
Neutrophilic infiltrate. Lymphocytes are rare. =>
No significant lymphocytic infiltrate. =>
Hyperpigmentation of the basal layer. => PIG
The basal keratinocytes are hyperpigmented. => PIG
Increased melanin pigment in the basal layer. => PIG
No increase in basal pigmentation. =>
Nests of naevus cells. => NEST
Nests and cords of bland melanocytes. => NEST
Naevus cells are arranged in nests. => NEST
Junctional theques. => NEST
Nests of basaloid cells. =>
Munro's microabscesses. => MUN
Munro’s abscess. => MUN
Munro micro-abscesses. => MUN
Neutrophils are present in the stratum corneum. => MUN
Neutrophils within the parakeratotic stratum corneum. => MUN PK
Parakeratosis containing neutrophils. => MUN PK
Parakeratosis without neutrophils. => PK
No neutrophils in the stratum corneum. =>
Neutrophils in the dermis and a compact stratum corneum. =>
Psoriasiform hyperplasia. => AC
Hyperparakeratosis. => PK HK
Hyper- and parakeratosis. => PK HK
No hyper- or parakeratosis. =>
Ortho- and parakeratosis. => PK
Hyper-keratosis and para-keratosis. => PK HK
Acantholysis, Pautrier microabscesses, pigment incontinence and orthokeratosis. =>
No granular layer. => AGRAN
The granular layer is absent. => AGRAN
The granular cell layer is not identified. => AGRAN
Absence of the granular layer and parakeratosis. => AGRAN PK
No granular layer, parakeratosis and acanthosis. => AC AGRAN PK
No granular layer or parakeratosis. => AGRAN
Parakeratosis without a granular layer. => AGRAN PK
Parakeratosis and absent granular layer. => AGRAN PK
Parakeratosis and granular layer absent. => AGRAN PK
Granular layer preserved. =>
The granular layer is present. =>
The granular layer is not preserved. => AGRAN
The granular layer is not absent. =>
No loss of the granular layer. =>
Loss of the granular layer is not seen. =>
No hypogranulosis. =>
Possible loss of the granular layer. => ?AGRAN
No atypia in the granular layer. =>
No granular layer abnormality. =>
No parakeratosis, granular layer intact. =>
No parakeratosis and a normal granular layer. =>
No parakeratosis, normal granular layer. =>
The granular layer is normal and parakeratosis is absent. =>
No acanthosis or parakeratosis. =>
No acanthosis, hyperkeratosis, or parakeratosis is seen. =>
No acanthosis, hyperkeratosis, and parakeratosis. =>
No acanthosis, marked spongiosis or parakeratosis. =>
No hyperkeratosis and parakeratosis seen. =>
Neither acanthosis nor parakeratosis. =>
Negative for acanthosis; hyperkeratosis. => HK
The lesion lacks horn cysts. =>
Free of parakeratosis. =>
The sections do not show acanthosis. =>
It doesn't show acanthosis. =>
Acanthosis without parakeratosis. => AC
Acanthosis, not parakeratosis. => AC
No acanthosis but parakeratosis. => PK
No acanthosis, however, parakeratosis. => PK
No abnormality except acanthosis. => AC
No atypia and there is acanthosis. => AC
No atypia, with mild acanthosis. => AC
No atypia, mild acanthosis. => AC
No atypia, and acanthosis. => AC
No atypia, acanthosis is present. => AC
No atypia is seen, acanthosis and parakeratosis. => AC PK
No parakeratosis, granular layer thickened. => GRAN
No atypia in the acanthotic epidermis. => AC
Atypia in the acanthotic epidermis is not seen. => AC
No epidermal change (e.g. acanthosis or parakeratosis). =>
Acanthosis (no atypia) and parakeratosis. => AC PK
No acanthosis over 0.5 mm or parakeratosis. =>
No features suggestive of parakeratosis. =>
Non-specific acanthosis. => AC
Non-parakeratotic hyperkeratosis. => HK
Not only acanthosis but also parakeratosis. => AC PK
Acanthosis is present and parakeratosis is absent. => AC
Acanthosis and parakeratosis are absent. =>
Acanthosis, papillomatosis and horn cysts are not identified. =>
Acanthosis, parakeratosis absent. => AC
Parakeratosis absent, acanthosis present. => AC
There is acanthosis and parakeratosis is not seen. => AC
Mild acanthosis and parakeratosis is absent. => AC
Parakeratosis is absent in these sections. =>
Parakeratosis is absent and acanthosis is marked. => AC
Acanthosis with absent parakeratosis. => AC
Acanthosis is present, parakeratosis is not. => AC
The acanthosis is not psoriasiform. => AC
Parakeratosis (focal) is absent. =>
Parakeratosis was ruled out. =>
Parakeratosis has been excluded. =>
Parakeratosis was looked for but not found. =>
Acanthosis, negative for malignancy. => AC
Acanthosis and PAS stain is negative. => AC
Focal parakeratosis; no parakeratosis elsewhere. => PK
Possible parakeratosis. Deeper levels show parakeratosis. => PK
No acanthosis. Acanthosis cannot be excluded at the edge. => ?AC
Possible parakeratosis. => ?PK
Equivocal acanthosis and papillomatosis. => ?PAP ?AC
Acanthosis is equivocal. => ?AC
Acanthosis; Munro microabscess cannot be entirely excluded. => AC ?MUN
Acanthosis, parakeratosis cannot be ruled out. => AC ?PK
Parakeratosis is not excluded. => ?PK
Cannot rule out parakeratosis. => ?PK
Rule out horn cyst. => ?CYST
R/O parakeratosis => ?PK
?parakeratosis => ?PK
Acanthosis, ? parakeratosis => AC ?PK
Acanthosis ?psoriasis => AC
Parakeratosis? Acanthosis. => AC ?PK
Parakeratosis (?) => ?PK
Parakeratosis may be present. => ?PK
There may be parakeratosis. => ?PK
Parakeratosis is probably absent. => ?PK
Acanthosis, possibly reactive. => AC
Acanthosis suspicious for psoriasis. => AC
Probable psoriasis with acanthosis. => AC
Acanthosis - psoriasis cannot be excluded. => AC
Possible acanthosis, no parakeratosis. => ?AC
No acanthosis, possible parakeratosis. => ?PK
Parakeratosis: absent¶Acanthosis: present => AC
Acanthosis: no¶Parakeratosis: yes¶Hyperkeratosis: none => PK
Acanthosis: no Parakeratosis: yes => PK
Acanthosis: no, parakeratosis: mild => PK
acanthosis no¶parakeratosis no¶hyperkeratosis yes => HK
Parakeratosis - not seen¶Acanthosis - marked => AC
Parakeratosis (-), acanthosis (+) => AC
Parakeratosis: equivocal => ?PK
Granular layer: absent¶Parakeratosis: present => AGRAN PK
Granular layer: present =>
Granular layer: thickened => GRAN
Parakeratosis:¶absent =>
Epidermis: no acanthosis¶Dermis: lymphocytic infiltrate => LYM
No parakeratosis¶Acanthosis => AC
no parakeratosis¶acanthosis => AC
PARAKERATOSIS ABSENT¶GRANULAR LAYER THICKENED => GRAN
- no parakeratosis¶- acanthosis¶- horn cysts => CYST AC
1. No parakeratosis¶2. Acanthosis => AC
Negative for:¶- parakeratosis¶- acanthosis¶¶Hyperkeratosis => HK
Absent: parakeratosis, acanthosis. Present: hyperkeratosis. => HK
There is no evidence of¶parakeratosis. =>
There is no¶Munro microabscess. =>
No acanthosis,¶parakeratosis¶or hyperkeratosis. =>
Parakeratosis is¶not seen. =>
A thickened granular¶layer. => GRAN
Marked para-¶keratosis. => PK
Clinical history: hyperkeratotic plaque.¶Microscopy: acanthosis. => AC
Clinical history: r/o parakeratosis. Itchy. Hyperkeratotic. Diagnosis: acanthosis. => AC
CLINICAL HISTORY¶Hyperkeratotic plaque.¶Papillomatous.¶MICROSCOPIC DESCRIPTION¶Acanthosis. => AC
CLINICAL HISTORY Hyperkeratotic plaque MICROSCOPY Acanthosis => AC
Clinical history: hyperkeratotic plaque. Sections show acanthosis. => AC
Clinical history: hyperkeratotic plaque. Acanthosis is present. => AC
History: 60 y.o. with hyperkeratosis¶Acanthosis => AC
Clinical details:¶Site: arm¶Hyperkeratotic.¶Slide 1: acanthosis => AC
Clinical diagnosis: hyperkeratosis¶¶Acanthosis.¶¶Diagnosis: wart => AC
Acanthosis. Clinical history: warty. Hyperkeratotic. => AC
Acanthosis (history: hyperkeratosis) and parakeratosis. => AC PK
History of hyperkeratosis, now shows acanthosis. => AC
Gross description: a hyperkeratotic papule.¶Histology: horn cysts. => CYST
Parakeratosis is absent¶Granular layer thickened => GRAN
Parakeratosis is absent focally. =>
Not identified: parakeratosis, acanthosis. =>
Compact hyperkeratosis overlies an acanthotic epidermis with no parakeratosis. => AC HK
The stratum corneum is thickened with focal parakeratosis. => PK HK
The stratum corneum shows neutrophils. => MUN
Confluent parakeratosis, a diminished granular layer and regular acanthosis. => AC AGRAN PK
The granular layer is thin to absent. => AGRAN
There is no granular cell layer beneath the parakeratosis. => AGRAN PK
There is no evidence of a granular layer. => AGRAN
The granular layer is prominent and there is no parakeratosis. => GRAN
Hypergranulosis is not a feature. =>
Margins are not involved and acanthosis is seen. => AC
No atypia or mitoses are seen in this hyperkeratotic lesion. => HK
Without atypia, the epidermis is acanthotic. => AC
Epidermis without atypia showing acanthosis. => AC
No dysplasia. Hyperkeratosis/parakeratosis. => PK HK
No hyperkeratosis/parakeratosis. =>
Acanthosis with neither parakeratosis nor hyperkeratosis. => AC
Acanthosis is seen without any associated parakeratosis. => AC
We do not see parakeratosis. =>
No convincing Munro microabscesses or horn cysts are identified; mild acanthosis. => AC
Horn cysts, papillomatosis or acanthosis are not present. =>
Both acanthosis and parakeratosis are absent. =>
Hyperkeratosis is present, while parakeratosis and acanthosis are absent. => HK
Hyperkeratosis is present, parakeratosis and acanthosis are absent. => HK
Parakeratosis and acanthosis cannot be excluded. => ?AC ?PK
Parakeratosis is seen but acanthosis is not. => PK
Parakeratosis is neither seen nor suspected. =>
Acanthosis is present with possible early horn cysts. => AC ?CYST
Features suspicious for basal vacuolar degeneration. => ?LIQ
Lymphocytic infiltrate is absent. =>
An infiltrate of lymphocytes is not seen. =>
Infiltration of the dermis by lymphocytes is not seen. =>
No infiltrate of lymphocytes or plasma cells. =>
Inflammation is absent, with only rare lymphocytes. =>
Hyperpigmentation of the basal layer is not seen. =>
Neutrophils in the stratum corneum are absent. =>
Neutrophils are not seen in the stratum corneum. =>
Neutrophils are absent in the stratum corneum. =>
Basal layer hyperpigmentation without melanocytic nests. => PIG
No acanthosis.Parakeratosis. => PK
No acanthosis of the epidermis or parakeratosis. =>
No parakeratosis, but the granular layer is absent. => AGRAN
No Munro microabscesses and no granular layer. => AGRAN
Acanthosis and no granular layer. => AC AGRAN
Hyperkeratosis, no parakeratosis, acanthosis and a lymphocytic infiltrate. => LYM HK
The granular layer is absent and parakeratosis is present. => AGRAN PK
The granular layer is absent or thin. => AGRAN
The epidermis is not atrophic. =>
The epidermis is neither thinned nor acanthotic. =>
Acanthosis vs. papillomatosis cannot be determined. => ?PAP ?AC
No lesion, incl. acanthosis. =>
Clinical impression: rule out horn cyst¶Microscopic: no horn cysts. Acanthosis. => AC
Hx: parakeratosis. Dx: acanthosis. => AC
Clinical history: none. Acanthosis and parakeratosis. => AC PK
Clinical history:¶Microscopy: acanthosis => AC
The findings fit the clinical history. Acanthosis. => AC
Seborrheic keratosis, acanthotic type, not involving the margins. => AC
Melanocytic nests, not present at the inked margins. => NEST
There isn't any parakeratosis. =>
Nevocytic nests in the dermis, not at the junction. => NEST
No atypia, pronounced acanthosis. => AC
Possible parakeratosis and definite hyperkeratosis. => ?PK HK
History of present illness: hyperkeratotic plaque.¶Microscopic: acanthosis. => AC
I don't see horn cysts and cannot find acanthosis. =>
Hypergranulosis, however, was not observed. =>
Horn cysts, typical of seborrheic keratosis, are not present. =>
Parakeratosis and hypogranulosis, as expected in psoriasis, are absent. =>
Acanthosis is seen, and fungi, sought on PAS, are absent. => AC
Parakeratosis is not a prominent feature. => ?PK
Retraction artefact is not conspicuous. => ?RET
The granular layer is not prominent. =>
Minimal, if any, acanthosis. => ?AC
No parakeratosis was seen overlying the acanthosis. => AC
No overlying parakeratosis. =>
The previous biopsy (S21-1234) showed parakeratosis; this one shows acanthosis. => AC
Follicles are dilated and plugged with keratin. => PLUG
The epidermis shows parakeratosis and irregular hyperplasia. => AC PK
An acanthotic and hyperpigmented epidermis. => AC PIG
Thickening and spongiosis of the surface epithelium. => AC
Epidermis and thin papillary dermis overlie the cyst. =>
The collagen is thickened and the epidermis is normal. =>
A cyst lined by thin squamous epithelium. =>
Sebaceous hyperplasia beneath the epidermis. =>
Mild lympho-plasmacytic inflammatory cell infiltrates. => LYM
Infiltrate of histiocytes, large giant cells, neutrophils, plasma cells and lymphocytes. => LYM
Small round cells resembling lymphocytes infiltrate the dermis. =>
Pigmented basal cell carcinoma. =>
Decreased basal pigmentation. =>
Dilated infundibula filled with keratin. => PLUG
Melanocytes lie both singly and in nests. => NEST
Vacuolar degeneration of the granular and spinous layers. =>
Mild HK, no PK. Signed by PK. => HK
A tumor not attached to the acanthotic epidermis. => AC
Clinical photograph showing verrucous plaques with hyperkeratosis. =>
Trichoscopy of the vertex. Follicular plugs are seen. =>
Clinical image and histology, with hyperkeratosis. => HK
Keratin plugs on dermoscopy. The dermis has a lymphocytic infiltrate. => LYM
Reflectance confocal microscopy shows parakeratosis. =>
Psoriasis shows parakeratosis. This biopsy shows acanthosis. => AC
Hypergranulosis is a common finding in lichen planus. =>
Seborrheic keratosis shows horn cysts (arrows). => CYST
The carcinoma shows retraction artifact. => RET
The following are absent. Parakeratosis, hyperkeratosis. Acanthosis is present. => AC
The following are absent.¶Parakeratosis, horn cysts.¶The following are present.¶Acanthosis. => AC
These sections are cut at three levels. Parakeratosis. => PK
Fungi were sought. These are not seen. Parakeratosis. => PK
Microscopy: These are not seen. Parakeratosis, hyperkeratosis. Acanthosis is present. => AC
Microscopy:¶These are not seen.¶Parakeratosis¶Hyperkeratosis =>
Skin, left arm.¶¶These are not seen. Parakeratosis and hyperkeratosis. => ?PK ?HK
PAS and GMS: These are negative. There is acanthosis, and parakeratosis. => AC PK
Levels were cut. These are seen. Acanthosis, parakeratosis. => AC PK
Acanthosis is present. These features are absent: parakeratosis, hyperkeratosis. => AC
Acanthosis is present. None of these is seen: parakeratosis, hyperkeratosis. => AC
Parakeratosis has not been demonstrated. =>
Parakeratosis has not been excluded. => ?PK
None of the sections show parakeratosis. =>
No level shows parakeratosis or acanthosis. =>
Nowhere is there parakeratosis. =>
Zero horn cysts. =>
The previous report stated parakeratosis. Acanthosis only. => AC
The number of horn cysts is zero. =>
The epidermis does not have horn cysts. =>
It doesn't appear to show parakeratosis. =>
We have not seen any parakeratosis or acanthosis. =>
Not seen are parakeratosis and acanthosis. =>
Parakeratosis is not encountered. =>
Parakeratosis is conspicuous by its absence. =>
Levels fail to highlight horn cysts. =>
Horn cysts are not increased. => ?CYST
There is insufficient evidence of acanthosis. => ?AC
Crush artifact precludes assessment of acanthosis. => ?AC
Tangential cutting simulates acanthosis. => ?AC
No increase in basal melanin. =>
Parakeratosis is absent, as are acanthosis and horn cysts. =>
Parakeratosis is equivocal, as is acanthosis. => ?PK ?AC
Parakeratosis is present, as is acanthosis. => PK AC
Parakeratosis is absent, as is often true of such acanthosis. => AC
The usual features (acanthosis, parakeratosis, horn cysts) are absent. =>
If parakeratosis develops, take another biopsy. => ?PK
It is unlikely that these are horn cysts. => ?CYST
Acanthosis, neg parakeratosis => AC
Acanthosis. Dr van der Berg => AC
Parakeratosis. Reported by Dr de la Cruz. => PK
The following day more levels were cut. Parakeratosis. => PK
● Acanthosis¶○ Parakeratosis¶● Hyperkeratosis => AC HK
● Epidermis¶○ Acanthosis¶○ Parakeratosis => AC PK
● Present¶   ○ Acanthosis¶● Absent¶   ○ Parakeratosis => AC
Pityriasis lichenoides et varioliformis acuta. =>
Melanoma arising de novo, excised en bloc. =>
"""
CASES = [line.replace("¶", "\n").split("=>") for line in SENTENCES.strip().splitlines()]


def found(text):
    findings = read_report(text, VOCABULARY)
    return set(findings.present), set(findings.uncertain)


def expected(codes):
    present = {NAMES[code] for code in codes.split() if code[0] != "?"}
    return present, {NAMES[code[1:]] for code in codes.split() if code[0] == "?"}


@pytest.mark.parametrize(("text", "codes"), CASES)
def test_sentence(text, codes):
    for variant in (text.strip(), text.upper(), text.replace("\n", "\r\n").replace(" ", "\u00a0 ")):
        if variant != text.upper() or not text.startswith("CLINICAL HISTORY H"):
            assert found(variant) == expected(codes), variant


@pytest.mark.parametrize("width", [50, 64, 80])
def test_wrapping_changes_nothing(width):
    for text, codes in CASES:
        if "\n" not in text and ":" not in text and not text.startswith("CLINICAL"):
            for padding in range(0, width - 8, 7):
                wrapped = textwrap.fill(f"Skin {'x' * padding} one. {text}", width)
                assert found(wrapped) == expected(codes), wrapped


@pytest.mark.parametrize("term", VOCABULARY.terms)
def test_each_name_is_affirmed_denied_and_doubted(term):
    assert found(term.title()) == ({term}, set())
    assert found(f"No evidence of {term}.") == (set(), set())
    assert found(f"{term} cannot be excluded") == (set(), {term})


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\v", "\u2028"])
def test_any_line_ending_ends_a_finding(end):
    lines = ["the specimen is a punch of skin down to the fat", "no atypia", "parakeratosis"]
    assert read_report(end.join(lines), VOCABULARY).present == ("parakeratosis",)


def test_one_unknown_word_may_stand_inside_a_phrase():
    assert found("The granular layer underwent thinning.") == expected("AGRAN")
    assert found("Thin septations divide epidermis and fat.") == expected("")


def test_mentions_point_into_the_original_text():
    text = "History: İß hyperkeratotic\nMicro: no granular layer; Naevocytic  nests. ?Acanthosis"
    mentions = read_report(text, VOCABULARY).mentions
    assert [(text[m.start : m.end], m.status) for m in mentions] == [
        ("hyperkeratotic", "history"),
        ("no granular layer", "present"),
        ("Naevocytic  nests", "present"),
        ("Acanthosis", "uncertain"),
    ]


def test_any_text_gives_consistent_findings():
    rng = random.Random(0)
    pieces = [*SENTENCES.split(), *"\n\n\r\t()-?:,.\0\u0301\u00ad角…", "History:", "\n\n"]
    for _ in range(2000):
        text = rng.choice([" ", "", "-"]).join(rng.choices(pieces, k=rng.randrange(25)))
        findings = read_report(text.replace("¶", "\n"), VOCABULARY)
        assert all(0 <= m.start < m.end <= len(text) for m in findings.mentions)
        assert not set(findings.present) & set(findings.uncertain)
        assert list(findings.present) == [t for t in VOCABULARY.terms if t in findings.present]


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Acanthosis, neg. parakeratosis", "AC"),
        ("Acanthosis. Neg. parakeratosis.", "AC"),
        ("Acanthosis. Neg. Parakeratosis. Pos.", "PK"),
        ("Acanthosis, neg. Parakeratosis, pos.", "PK"),
        ("acanthosis neg. parakeratosis pos.", "PK"),
        ("Acanthosis neg Parakeratosis pos", "PK"),
    ],
)
def test_neg_denies_what_follows_only_where_it_answers_nothing(text, codes):
    assert found(text) == expected(codes)


def test_these_points_ahead_as_the_first_word():
    text = "These are not seen. Parakeratosis, hyperkeratosis. Acanthosis is present."
    assert found(text) == expected("AC")
