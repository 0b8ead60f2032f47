"""Synoptic and oddly formatted reports. The reports are model-written and model-labelled."""
# ruff: noqa: E501

import random

import pytest

from cutis.data.reports import read_report
from tests.data.test_reports import VOCABULARY, expected, found

# As in test_reports.py, "?" marks an uncertain term and "¶" a line break. "⇥" is a tab.
ANSWERS = """
Acanthosis: +¶Parakeratosis: - => AC
Acanthosis: ++¶Parakeratosis: –¶Hyperkeratosis: +++ => AC HK
Parakeratosis: --¶Acanthosis: 2+ => AC
Parakeratosis: −¶Acanthosis: ＋ => AC
Acanthosis: + Parakeratosis: - Hyperkeratosis: + => AC HK
Acanthosis +¶Parakeratosis -¶Hyperkeratosis + => AC HK
Acanthosis + Parakeratosis - Hyperkeratosis + => AC HK
acanthosis+, parakeratosis-, hyperkeratosis+ => AC HK
Parakeratosis-¶Acanthosis+ => AC
Acanthosis + parakeratosis => AC PK
Acanthosis (+) parakeratosis (-) hyperkeratosis (++) => AC HK
(+) acanthosis (-) parakeratosis => AC
(-) parakeratosis, (+) acanthosis => AC
+ acanthosis¶- parakeratosis => AC
✓ Acanthosis¶✗ Parakeratosis => AC
Acanthosis ✓ Parakeratosis ✗ => AC
Acanthosis: ✔¶Parakeratosis: ❌ => AC
Acanthosis [+]¶Parakeratosis [-] => AC
Acanthosis, Ø parakeratosis => AC
Parakeratosis: +/- => ?PK
Parakeratosis: (-) =>
Parakeratosis: -ve¶Acanthosis: +ve => AC
-ve parakeratosis, +ve acanthosis => AC
Parakeratosis -ve acanthosis +ve => AC
Parakeratosis >> no¶Acanthosis >> yes => AC
Parakeratosis: ○ yes ● no¶Acanthosis: ● yes ○ no => AC
Parakeratosis: ○ Present ◉ Absent¶Acanthosis: ◉ Present ○ Absent => AC
● No parakeratosis¶● Epidermis¶  ○ Acanthosis => AC
Acanthosis.¶Features looked for and not found:¶Parakeratosis => AC
Parakeratosis: x => ?PK
Parakeratosis: ? => ?PK
Parakeratosis: N/A => ?PK
Parakeratosis: n/a¶acanthosis: yes => AC ?PK
Parakeratosis: not applicable => ?PK
Parakeratosis: not assessed => ?PK
Parakeratosis: cannot be determined => ?PK
Parakeratosis: see comment => ?PK
Parakeratosis: fehlt => ?PK
Parakeratosis: absnet => ?PK
Parakeratosis: => ?PK
Parakeratosis: ______¶Acanthosis: yes => AC ?PK
Parakeratosis:¶Acanthosis: yes => AC ?PK
Parakeratosis:¶Mild acanthosis => AC ?PK
Parakeratosis: yes / no => ?PK
Parakeratosis: Present/Absent => ?PK
Parakeratosis: Y/N => ?PK
Parakeratosis (Y/N): N¶Acanthosis (Y/N): Y => AC
Parakeratosis (present/absent): present => PK
Parakeratosis present/absent: absent =>
Parakeratosis: N¶Acanthosis: Y => AC
Parakeratosis N¶Acanthosis Y => AC
Acanthosis Y Parakeratosis N Hyperkeratosis Y => AC HK
Acanthosis yes Parakeratosis no Hyperkeratosis yes => AC HK
Acanthosis absent Parakeratosis present => PK
Acanthosis no parakeratosis seen => AC
parakeratosis=false; acanthosis=true => AC
parakeratosis=0, acanthosis=1 => AC
Parakeratosis: 0/3¶Acanthosis: 2/3 => AC
Parakeratosis (0-3): 0¶Acanthosis (0-3): 3 => AC
Parakeratosis: grade 0¶Acanthosis: grade 2 => AC
Parakeratosis score: 0¶Acanthosis score: 1 => AC
Parakeratosis: 0%¶Hyperkeratosis: 30% => HK
Parakeratosis: 9 => ?PK
Key: 1 = yes, 2 = no¶Acanthosis: 1¶Parakeratosis: 2 => AC
Parakeratosis: neg.¶Acanthosis: pos. => AC
Parakeratosis:- absent¶Acanthosis:- present => AC
Parakeratosis: none seen =>
Parakeratosis: no evidence =>
Parakeratosis: there is none =>
Parakeratosis: essentially absent =>
Parakeratosis: absent throughout =>
Parakeratosis: no parakeratosis is seen =>
Parakeratosis: not identified in the sections examined =>
Parakeratosis: minimal to absent => ?PK
Parakeratosis: probably present => ?PK
Parakeratosis: focal, equivocal => ?PK
Parakeratosis: present, focal => PK
Parakeratosis: present (focal) => PK
Parakeratosis: focally present over the ulcer => PK
Acanthosis: mild to moderate => AC
Acanthosis: present, no atypia => AC
Acanthosis: no atypia => ?AC
Acanthosis: normal =>
Granular layer: normal =>
Granular layer: hypergranulosis => GRAN
Granular layer: N/A => ?AGRAN
Hyperkeratosis: compact orthokeratotic => HK
Lymphocytic infiltrate: superficial perivascular => LYM
Lymphocytic infiltrate in the dermis: - =>
Horn cyst formation: N =>
Parakeratosis present: no =>
Parakeratosis present? No =>
Is parakeratosis present? No. Is acanthosis present? Yes. => AC
Parakeratosis? No¶Acanthosis? Yes => AC
Presence of parakeratosis: no =>
Evidence of parakeratosis: none =>
Parakeratosis, focal: absent =>
Parakeratosis, if any: none =>
Acanthosis, parakeratosis: absent =>
Acanthosis and parakeratosis: - =>
Acanthosis/parakeratosis: no =>
Mild acanthosis, parakeratosis: absent => AC
Epidermal changes (acanthosis, parakeratosis): absent =>
Parakeratosis with neutrophils: absent =>
Epidermis thickened: no =>
Granular layer absent: no =>
No parakeratosis: confirmed =>
Parakeratosis not seen: acanthosis only => AC
Tumour infiltrating lymphocytes (TILs): Absent =>
Tumor-infiltrating lymphocytes (TILs): Present, non-brisk => LYM
Tumor-Infiltrating Lymphocytes (Note G): Not identified =>
TILs: brisk => LYM
Seborrheic keratosis with horn cysts: completely excised => CYST
Acanthosis, margins: negative => AC
Acanthosis (see comment) => AC
Parakeratosis - pending => ?PK
Parakeratosis - fehlt => ?PK
Parakeratosis -- absent =>
Parakeratosis—absent =>
Parakeratosis (absent), acanthosis (present) => AC
Parakeratosis-free epidermis. =>
Finding: parakeratosis¶Status: absent =>
{"acanthosis": true, "parakeratosis": false, "horn_cysts": null} => AC ?CYST
{'acanthosis': 'yes', 'parakeratosis': 'no'} => AC
[{"finding": "parakeratosis", "present": false}] =>
"""
LAYOUTS = """
Tumor-Infiltrating Lymphocytes¶Not identified¶Ulceration¶Present =>
Ulceration¶Not identified¶Tumor-Infiltrating Lymphocytes¶Present, brisk => LYM
Ulceration¶¶Not identified¶¶Acanthosis¶¶Present¶¶Parakeratosis¶¶Absent => AC
parakeratosis¶no¶acanthosis¶yes => AC
Parakeratosis:¶  No¶Acanthosis:¶  Yes => AC
Parakeratosis:¶¶Absent =>
Parakeratosis¶  - Not identified¶Acanthosis¶  - Present => AC
1. Parakeratosis¶No¶2. Acanthosis¶Yes => AC
Parakeratosis?¶No =>
Parakeratosis¶N/A¶Acanthosis¶Mild => AC ?PK
Parakeratosis¶-¶Acanthosis¶+ => AC
Parakeratosis¶Not identified in these sections =>
Parakeratosis¶Cannot be determined (explain): tangential => ?PK
Acanthosis¶Present¶Parakeratosis¶Illegible => AC ?PK
Granular layer¶Absent¶Parakeratosis¶Present => AGRAN PK
Granular layer¶Thickened => GRAN
Acanthosis¶Negative for malignancy => AC
Acanthosis¶No parakeratosis => AC
Acanthosis¶Parakeratosis¶Horn cysts => AC PK CYST
Parakeratosis. Not identified. =>
Tumor-infiltrating lymphocytes ........ Absent =>
Parakeratosis.......No¶Acanthosis.......Yes => AC
Parakeratosis . . . . . absent =>
Parakeratosis... absent =>
Parakeratosis … absent =>
Parakeratosis: ....... absent =>
Parakeratosis ________ absent =>
Parakeratosis ------- absent¶Acanthosis ------- present => AC
Parakeratosis ........ -¶Acanthosis ........ + => AC
Parakeratosis ........ see below => ?PK
Parakeratosis ........¶Acanthosis ........ yes => AC ?PK
Granular layer ........ thickened => GRAN
Parakeratosis -> no¶Acanthosis → yes => AC
No atypia... Acanthosis... => AC
Parakeratosis⇥No¶Acanthosis⇥Yes => AC
Parakeratosis⇥fehlt => ?PK
Parakeratosis      Absent      Acanthosis      Present => AC
Ulceration      Absent      Acanthosis      Mild => AC
Parakeratosis;no¶Acanthosis;yes => AC
Parakeratosis,N¶Acanthosis,Y => AC
Acanthosis | no atypia | horn cysts => AC CYST
| Feature | Result |¶|---|---|¶| Parakeratosis | Absent |¶| Acanthosis | Present | => AC
Absent | Parakeratosis¶Present | Acanthosis => AC
| Feature | Present | Absent |¶| Acanthosis | X | |¶| Parakeratosis | | X | => AC
Feature⇥Yes⇥No¶Acanthosis⇥x⇥¶Parakeratosis⇥⇥x¶Horn cysts⇥⇥ => AC ?CYST
Feature         Absent   Present¶Acanthosis                 X¶Parakeratosis     X => AC
Feature         Yes  No¶Acanthosis      [x]  [ ]¶Parakeratosis   [ ]  [x] => AC
Present⇥Absent¶Acanthosis⇥Parakeratosis¶Horn cysts⇥Hyperkeratosis => AC CYST
Acanthosis⇥Parakeratosis⇥Hyperkeratosis¶Yes⇥No⇥Yes => AC HK
Part | Acanthosis | Parakeratosis¶A | + | -¶B | - | - => AC
acanthosis,parakeratosis¶no,yes => PK
Acanthosis | yes | no¶Parakeratosis | no | no => ?AC
ACANTHOSIS¶----------¶Parakeratosis: no => AC
"""
BOXES = """
☒ Acanthosis ☐ Parakeratosis => AC
☐ Parakeratosis ☑ Acanthosis => AC
Acanthosis ☒ Parakeratosis ☐ => AC
Acanthosis: ☒¶Parakeratosis: ☐ => AC
Acanthosis [x]¶Parakeratosis [ ]¶Horn cysts [X] => AC CYST
Findings: [x] acanthosis, [ ] parakeratosis, [] horn cysts => AC
- [x] Acanthosis¶- [ ] Parakeratosis => AC
(x) Acanthosis ( ) Parakeratosis => AC
■ Acanthosis □ Parakeratosis => AC
✓ Acanthosis¶☐ Parakeratosis => AC
☑ Acanthosis ☒ Parakeratosis => AC
✅ Acanthosis¶❌ Parakeratosis => AC
☐ Acanthosis ☐ Parakeratosis =>
☐ No granular layer ☒ Acanthosis => AC
☒ No parakeratosis ☐ Parakeratosis ☒ Acanthosis => AC
☐ Mild acanthosis ☐ Marked acanthosis =>
Tumor-infiltrating lymphocytes: [x] Not identified [ ] Brisk [ ] Nonbrisk =>
Tumor-infiltrating lymphocytes: [ ] Not identified [x] Brisk [ ] Nonbrisk => LYM
Tumor-infiltrating lymphocytes: [ ] Not identified [ ] Brisk [ ] Nonbrisk => ?LYM
Tumor-Infiltrating Lymphocytes¶_X_ Not identified¶___ Present, nonbrisk¶___ Present, brisk =>
Tumor-Infiltrating Lymphocytes¶___ Not identified¶_X_ Present, brisk¶Parakeratosis¶___ Present¶_X_ Absent => LYM
Parakeratosis¶___ Present¶X Absent =>
Parakeratosis ☐ Yes ☒ No =>
Parakeratosis ☒ Yes ☒ No => ?PK
Parakeratosis: Yes ☐ No ☒¶Acanthosis: Yes ☒ No ☐ => AC
Parakeratosis Yes [ ] No [x]¶Acanthosis Yes [x] No [ ] => AC
Acanthosis: ☒ Yes ☐ No Parakeratosis: ☐ Yes ☒ No => AC
Acanthosis ☒ Yes ☐ No Parakeratosis ☐ Yes ☒ No => AC
Acanthosis: ☐ Yes ☒ No, Parakeratosis: ☒ Yes ☐ No => PK
Parakeratosis: ○ Present ● Absent =>
Parakeratosis¶○ Present¶● Absent =>
● Epidermis¶  ○ Acanthosis¶  ○ Parakeratosis => AC PK
Parakeratosis ☐ ☒ => ?PK
Epidermis: ☐ normal ☒ atrophic ☐ acanthotic => THIN
Granular layer: ☐ absent ☒ present ☐ thickened =>
Granular layer: ☒ absent ☐ present => AGRAN
Infiltrate: ☐ lymphocytic ☒ neutrophilic =>
Not seen: ☒ parakeratosis ☒ horn cysts =>
Mild acanthosis.¶☐ Parakeratosis¶Horn cysts are present. => AC CYST
"""
LISTS = """
Acanthosis.¶Not seen:¶- parakeratosis¶- hyperkeratosis => AC
Not identified:¶¶• Parakeratosis¶¶• Horn cysts¶¶Acanthosis is present. => AC
Absent:¶1. Parakeratosis.¶2. Horn cysts.¶Present:¶1. Acanthosis. => AC
Absent features:¶a) parakeratosis¶b) horn cysts =>
Pertinent negatives: parakeratosis, horn cysts. Acanthosis. => AC
Negative findings:¶Parakeratosis¶Horn cysts¶Positive findings:¶Acanthosis => AC
The following are not identified:¶* parakeratosis¶* a lymphocytic infiltrate =>
The following features were not seen¶- parakeratosis =>
There is no evidence of the following:¶- parakeratosis¶- marked hyperkeratosis =>
There is no evidence of¶- parakeratosis¶- horn cysts =>
Sections show none of the following: parakeratosis, horn cysts. =>
Features not present in this biopsy:¶- parakeratosis =>
Not seen: parakeratosis; hyperkeratosis; horn cysts. =>
Not seen: marked parakeratosis, a lymphocytic infiltrate =>
Not seen - parakeratosis, horn cysts =>
Not seen: parakeratosis¶Acanthosis => AC
Not seen:¶- parakeratosis¶Acanthosis => AC
Not seen:¶- parakeratosis¶Seen:¶- acanthosis => AC
Not seen:¶  parakeratosis¶  horn cysts¶Acanthosis => AC
Not seen:¶Parakeratosis¶There is acanthosis. => AC
Not seen:¶- parakeratosis with neutrophils¶- atypia with horn cysts =>
- Not seen:¶  - parakeratosis¶- Acanthosis => AC
Acanthosis¶NOT SEEN¶- parakeratosis => AC
Present¶Acanthosis¶Absent¶Parakeratosis¶Horn cysts => AC
PRESENT¶- acanthosis¶¶ABSENT¶- parakeratosis => AC
Present: acanthosis. Absent: parakeratosis. => AC
Absent: parakeratosis, Present: acanthosis => AC
Yes: acanthosis¶No: parakeratosis, horn cysts => AC
Not assessed:¶- parakeratosis => ?PK
Equivocal:¶- parakeratosis¶- horn cysts => ?PK ?CYST
N/A: parakeratosis => ?PK
Not seen:¶- granular layer => AGRAN
Case no: 1234¶Acanthosis => AC
Negative margins:¶- acanthosis => AC
Ulceration: absent¶- acanthosis => AC
"""
SECTIONS = """
GROSS DESCRIPTION:¶A. A tan shave.¶¶B. A hyperkeratotic papule.¶MICROSCOPIC DESCRIPTION:¶A. Scar.¶B. Scar. =>
Gross description: A skin ellipse. The epidermis bears a papillomatous nodule.¶Microscopic: Dermal scar. =>
Gross: a shave.¶¶It is papillomatous.¶¶Microscopic: acanthosis. => AC
Gross:¶Part A: a shave.¶Part B: hyperkeratotic.¶Diagnosis: acanthosis. => AC
Diagnosis: acanthosis.¶¶Gross description:¶A: a shave.¶¶B: hyperkeratotic skin. => AC
Diagnosis: scar.¶Gross: an ellipse.¶¶The surface is papillomatous. =>
Diagnosis: scar.¶Gross: an ellipse.¶Sections reveal a tan, papillomatous cut surface. =>
Diagnosis: scar.¶Gross: an ellipse.¶Oddity: papillomatous. =>
Gross: a shave.¶¶Acanthosis and parakeratosis. => AC PK
Gross: a tan shave. Sections show acanthosis. => AC
Gross: a shave. It bears a hyperkeratotic papule. =>
Gross: a shave.¶Parakeratosis: present¶Diagnosis: wart => PK
Gross description (part B): hyperkeratotic.¶Microscopy: scar. =>
## Gross¶Hyperkeratotic.¶## Microscopy¶Acanthosis. => AC
**Gross:** hyperkeratotic.¶**Microscopy:** acanthosis. => AC
[GROSS]¶Hyperkeratotic.¶[MICRO]¶Acanthosis. => AC
CLINICAL HISTORY:¶A. Itch.¶¶B. Hyperkeratotic.¶DIAGNOSIS:¶Acanthosis. => AC
Clinical history: itch.¶¶Hyperkeratotic for years.¶¶Microscopy: acanthosis. => AC
Clinical history: itch.¶¶A. Skin, arm: acanthosis.¶B. Skin, leg: horn cysts. => AC CYST
Specimen: hyperkeratotic lesion, left arm¶Diagnosis: acanthosis => AC
Received in formalin is a hyperkeratotic shave. Sections show acanthosis. => AC
Grossly papillomatous, but histologically only acanthosis. => AC
Dermoscopy: keratotic plugs and a hyperkeratotic rim. Histology: solar elastosis only. =>
The patient has a hyperkeratotic nodule on the ear; the biopsy is a scar. =>
The patient has a rash, and the biopsy shows acanthosis. => AC
Parakeratosis was seen in the previous biopsy. Acanthosis. => AC
"""
COMMENTS = """
Diagnosis: actinic keratosis.¶Comment: Psoriasis would typically show hypogranulosis and Munro microabscesses, which are absent here. =>
Acanthosis. Lichen planus typically shows hypergranulosis with a lymphocytic infiltrate. => AC
One would expect parakeratosis in psoriasis, but this biopsy shows only acanthosis. => AC
Psoriasis would lack a granular layer. =>
Munro microabscesses are usually seen in psoriasis. =>
Horn cysts would favor a seborrheic keratosis. =>
Parakeratosis, if present, suggests psoriasis. =>
Horn cysts are a feature of seborrheic keratosis. =>
Psoriasis typically shows:¶- parakeratosis¶- acanthosis =>
Psoriasis typically shows parakeratosis, as seen here. => PK
There is parakeratosis, which is usually seen in psoriasis. => PK
The lesion is characterized by acanthosis. => AC
Parakeratosis and horn cysts, which are absent here, are not needed. =>
Comment: Psoriasis is characterized by parakeratosis and acanthosis. =>
Comment: Lichen planus shows hypergranulosis. This biopsy shows acanthosis. => AC
Note: In psoriasis, there is parakeratosis. =>
Note: The differential includes psoriasis, which shows parakeratosis. =>
Comment: Grover's shows parakeratosis. => ?PK
Comment: There is focal parakeratosis. => PK
Comment: Deeper levels show parakeratosis. => PK
Comment: This keratosis shows horn cysts. => CYST
Comment: The presence of parakeratosis favors psoriasis. => PK
Comment: The parakeratosis is often confluent. => PK
Comment: Mild acanthosis is noted. => AC
Comment: see above.¶Microscopy: Seborrheic keratosis shows horn cysts. => CYST
Probable lichen planus given the hypergranulosis. => GRAN
Cells of the schwannoma undergo vacuolar degeneration. =>
Vacuolar degeneration of the muscle fibers. =>
Cells of the basal layer undergo vacuolar degeneration. => LIQ
We see hyperplasia and parakeratosis of the epidermis. => AC PK
The nodule lies under a thinned-out epidermis. => THIN
The follicles are dilated, with plugging. => PLUG
"""
MIXED = """
SYNOPTIC REPORT¶Procedure: Excision¶Tumor Site: Back¶Ulceration: Not identified¶Mitotic Rate: 2 per mm2¶Tumor-Infiltrating Lymphocytes: Present, nonbrisk¶Regression: Not identified => LYM
Ulceration: no Acanthosis: yes Parakeratosis: no Regression: no => AC
Hyperkeratosis [Y] Parakeratosis [N] => HK
Hyperkeratosis / yes¶Parakeratosis / no => HK
Parakeratosis > absent =>
Parakeratosis >> no =>
Parakeratosis ~ no =>
Parakeratosis :: no =>
Parakeratosis: [absent] =>
Parakeratosis: <not identified> =>
Parakeratosis: o => ?PK
Parakeratosis: nil¶Hyperkeratosis: slight => HK
Parakeratosis: Not Present¶Acanthosis: Marked, regular => AC
Parakeratosis: no.¶Acanthosis: yes. => AC
Parakeratosis: 0 (absent)¶Acanthosis: 2 (moderate) => AC
Parakeratosis: 1 (absent) => ?PK
Parakeratosis: 0 = absent =>
Parakeratosis 0¶Acanthosis 2+¶Hyperkeratosis 1 => AC HK
Parakeratosis 0/3, acanthosis 2/3 => AC
Parakeratosis: grade 0 of 3 =>
Parakeratosis:¶¶¶Acanthosis:¶Present => AC ?PK
Parakeratosis (absent = 0, present = 1): 0 =>
Q: Parakeratosis?¶A: No =>
Q1. Is there parakeratosis? No¶Q2. Is there acanthosis? Yes => AC
Any parakeratosis? None. =>
Parakeratosis seen? N =>
Parakeratosis identified: No¶Acanthosis identified: Yes => AC
Parakeratosis identified¶No =>
Parakeratosis (focal or diffuse)¶Absent =>
Tumor-Infiltrating Lymphocytes (select all that apply)¶☐ Not identified¶☒ Present, brisk => LYM
+Tumor-Infiltrating Lymphocytes (Note G)¶___ Not identified¶___ Present, nonbrisk¶___ Present, brisk¶___ Cannot be determined => ?LYM
[X] Hyperkeratosis   [ ] Parakeratosis   [X] Acanthosis¶[ ] Papillomatosis   [X] Horn cysts => HK AC CYST
[-] Parakeratosis¶[+] Acanthosis => AC
[N] Parakeratosis¶[Y] Acanthosis => AC
[0] Parakeratosis¶[1] Acanthosis => AC
N  Parakeratosis¶Y  Acanthosis => AC
No - parakeratosis¶Yes - acanthosis => AC
0 Parakeratosis¶1 Acanthosis => AC
Acanthosis ☑  Parakeratosis ☐  Hyperkeratosis ☑. => AC HK
Acanthosis ........ ☒¶Parakeratosis ........ ☐ => AC
Parakeratosis ........ ☐ present ☒ absent =>
Parakeratosis   present ( )   absent (x) =>
Parakeratosis¶☐ Yes¶☒ No¶Acanthosis¶☒ Yes¶☐ No => AC
Parakeratosis¶Yes ☐¶No ☒¶Acanthosis¶Yes ☒¶No ☐ => AC
Findings present:¶- acanthosis¶Findings absent:¶- parakeratosis => AC
Not seen (on multiple levels):¶- parakeratosis =>
Looked for but not found:¶- parakeratosis¶- horn cysts =>
Features looked for and not found: parakeratosis, horn cysts =>
Ruled out:¶- parakeratosis =>
Excluded: parakeratosis =>
NEGATIVE FOR¶Parakeratosis¶Horn cysts =>
No evidence of:¶¶Parakeratosis¶Horn cysts =>
Without:¶ 1) parakeratosis¶ 2) horn cysts =>
Negatives - parakeratosis; horn cysts =>
Not seen:¶– parakeratosis¶– hyperkeratosis =>
Not seen:¶parakeratosis,¶hyperkeratosis,¶horn cysts. =>
Not seen: parakeratosis,¶hyperkeratosis and horn cysts. =>
Not seen: parakeratosis | horn cysts =>
Not seen: 1. parakeratosis 2. horn cysts =>
Not seen: - parakeratosis - horn cysts =>
Not seen:¶- Epidermis: parakeratosis¶- Dermis: lymphocytic infiltrate =>
Parakeratosis, horn cysts, papillomatosis - none seen. =>
Parakeratosis, horn cysts: all absent. =>
MACROSCOPIC¶Skin ellipse 12 x 5 mm with a papillomatous lesion.¶¶A second piece, hyperkeratotic.¶¶MICROSCOPIC¶Sections show acanthosis. => AC
FINAL DIAGNOSIS:¶Skin, arm: seborrheic keratosis with horn cysts.¶¶GROSS DESCRIPTION:¶Received is a shave.¶¶There is a raised hyperkeratotic area, 3 mm across. => CYST
GROSS: shave of skin.¶¶It has a hyperkeratotic crust.¶¶DIAGNOSIS: scar. =>
Macro - papillomatous lesion.¶Micro - scar. =>
Macroscopically there is a papillomatous nodule. Microscopically there is acanthosis. => AC
Gross Description¶Specimen 1: shave.¶Specimen 2: hyperkeratotic shave.¶Microscopic Description¶Scar =>
Gross description: ellipse. Sections through it show a papillomatous lesion.¶Diagnosis: scar. =>
A. Gross: hyperkeratotic. Micro: acanthosis.¶B. Gross: papillomatous. Micro: scar. => AC
Clinical diagnosis: hyperkeratotic AK¶Pathologic diagnosis: acanthosis => AC
Comment: Features of psoriasis include parakeratosis and Munro microabscesses. These are not seen. =>
Comment: Classic lichen planus has wedge-shaped hypergranulosis; this is absent. =>
Comment: Hypergranulosis is typical of lichen planus but is not seen here. =>
Comment: Hypergranulosis is characteristic of lichen planus. =>
Comment: Unlike psoriasis, which has parakeratosis, this lesion shows acanthosis. => AC
Note: Seborrheic keratoses may show horn cysts. =>
Note: Warts can have papillomatosis and hypergranulosis. =>
Comment: If parakeratosis were present, psoriasis would be favored. =>
Comment: Had there been Munro microabscesses, psoriasis would be likely. =>
Comment: The diagnosis of psoriasis requires parakeratosis. =>
Comment: Parakeratosis has been described in this entity. =>
Comment: Parakeratosis can be seen in many conditions. =>
Comment: Look for parakeratosis in any repeat biopsy. =>
Comment: Features such as parakeratosis and hypogranulosis, expected in psoriasis, are lacking. =>
Comment: The expected parakeratosis is not seen. =>
Comment: The acanthosis and hypergranulosis suggest rubbing. => AC GRAN
Comment: Acanthosis with parakeratosis is present, typical of psoriasis. => AC PK
Comment: The findings are typical of lichen planus, with hypergranulosis and a lymphocytic infiltrate. => GRAN LYM
Comment: Sections show acanthosis, as is often seen with rubbing. => AC
Typically, psoriasis shows parakeratosis. Here there is acanthosis. => AC
In psoriasis one sees parakeratosis. =>
Sections show nests of melanocytes, which often contain pigment, and acanthosis. => NEST AC
The keratinocytes often show atypia, with overlying parakeratosis. => PK
Sections show acanthosis and parakeratosis that would be consistent with psoriasis. => AC PK
The acanthosis would be consistent with rubbing. => AC
Acanthosis and hypergranulosis would support lichen simplex. =>
Fig. 2: Hyperkeratosis (arrow), acanthosis (*) and horn cysts (H&E, x40). => HK AC CYST
(A) Hyperkeratosis; (B) acanthosis - H&E, x100 => HK AC
Hyperkeratosis, acanthosis (H&E: x100) => HK AC
Marked acanthosis and papillomatosis (hematoxylin-eosin; original magnification: x40) => AC PAP
Hyperkeratosis, parakeratosis, x 40 => HK PK
Horn cysts (1), acanthosis (2), parakeratosis (5) => CYST AC PK
Acanthosis, 0.5 mm thick. => AC
Acanthosis [12] and parakeratosis [7]. => AC PK
SKIN, LEFT ARM:¶- HYPERKERATOSIS AND ACANTHOSIS¶- NEGATIVE FOR MALIGNANCY => HK AC
Diagnosis: acanthosis¶Margins¶Negative => AC
Hyperkeratosis and acanthosis¶Dysplasia: no => HK AC
Acanthosis¶¶Not seen¶Parakeratosis¶Horn cysts => AC
There is marked acanthosis. No¶parakeratosis is seen. => AC
w/o parakeratosis, w/ acanthosis => AC
Ulceration: absent¶- acanthosis¶- horn cysts => AC CYST
Margins negative¶- acanthosis => AC
DIAGNOSIS¶Seborrheic keratosis.¶¶Negative¶¶Parakeratosis¶Absent¶Acanthosis¶Present => AC
Margins free.¶Present¶Acanthosis¶¶Tumor-infiltrating lymphocytes¶Not identified => AC
Melanoma in situ.¶Parakeratosis¶Absent¶Acanthosis¶Present¶Hyperkeratosis¶Absent => AC
Ulceration¶Absent¶Parakeratosis¶Absent¶Acanthosis¶Present => AC
Breslow thickness¶1.2 mm.¶Ulceration¶Absent¶TILs¶Brisk => LYM
Lymphocytic infiltrate¶Absent¶¶Comment¶None =>
Acanthosis is present.¶Comment¶None => AC
Acanthosis¶¶Comment: none => AC
Clinical history: not provided.¶Diagnosis: acanthosis => AC
Parakeratosis    No¶Hyperkeratosis   Yes¶Acanthosis       No¶Horn cysts       Yes => HK CYST
Parakeratosis  No   Hyperkeratosis  Yes¶Acanthosis  No   Horn cysts  Yes => HK CYST
Parakeratosis | No | Hyperkeratosis | Yes¶Acanthosis | Yes | Horn cysts | No => HK AC
Feature | Finding | Comment¶Parakeratosis | No | none seen on levels¶Acanthosis | Yes | regular => AC
Feature | Absent | Mild | Moderate | Severe¶Acanthosis | | X | |¶Parakeratosis | X | | | => AC
Feature   0   1   2   3¶Acanthosis        X¶Parakeratosis X => AC
Feature | Y | N¶Acanthosis | ✓ | ¶Parakeratosis | | ✓ => AC
Feature | Present?¶Acanthosis | ✓¶Parakeratosis | ✗¶Horn cysts | => AC ?CYST
Parakeratosis: No (see comment) =>
Parakeratosis: No; acanthosis: Yes => AC
Parakeratosis: no / acanthosis: yes => AC
Acanthosis: yes / Parakeratosis: no / Hyperkeratosis: yes => AC HK
Parakeratosis: absent - Acanthosis: present => AC
Parakeratosis: not a feature =>
Parakeratosis: negative for =>
Parakeratosis: without =>
Parakeratosis: none apparent =>
Parakeratosis: No significant parakeratosis =>
Parakeratosis: present in prior biopsy, absent now => ?PK
Parakeratosis: focal areas cannot be excluded => ?PK
Parakeratosis: mild? => ?PK
Parakeratosis: present? => ?PK
Acanthosis: Present¶Type: psoriasiform => AC
Acanthosis: the rete ridges are elongated => ?AC
Parakeratosis: 0 foci =>
Horn cysts: 2 per section => CYST
Parakeratosis: nein¶Acanthosis: ja => ?PK ?AC
Parakeratosis: Ø =>
Parakeratosis: ∅¶Acanthosis: ⊕ => AC
Parakeratosis: —¶Acanthosis: + => AC
Parakeratosis (–); acanthosis (+) => AC
Parakeratosis (neg), acanthosis (pos) => AC
Parakeratosis (none) =>
Parakeratosis (0) =>
Parakeratosis (N/A) => ?PK
Parakeratosis -/+ => ?PK
Parakeratosis –ve =>
Parakeratosis: - (absent) =>
Parakeratosis: -, acanthosis: + => AC
Parakeratosis: -. Acanthosis: +. => AC
Parakeratosis:-¶Acanthosis:+ => AC
Parakeratosis = - =>
Munro microabscesses: -¶Horn cysts: + => CYST
Basal layer vacuolar change: -¶Follicular plugging: + => PLUG
Basal hyperpigmentation: no¶Nests of melanocytes: yes => NEST
Retraction artifact ... not seen =>
Parakeratosis..absent =>
Parakeratosis _ absent =>
Parakeratosis ···· absent =>
Parakeratosis - - - - - absent =>
Parakeratosis ***** absent =>
Parakeratosis......................0 =>
1.2 Parakeratosis ..... No¶1.3 Acanthosis ..... Yes => AC
Tumour infiltrating lymphocytes¶(TILs)¶Absent =>
Tumour infiltrating¶lymphocytes: absent =>
Lymphocytic infiltrate (host response) : Absent =>
Tumor infiltrating lymphocytes, brisk or non-brisk: absent =>
TUMOR-INFILTRATING LYMPHOCYTES   NOT IDENTIFIED¶REGRESSION   PRESENT =>
Tumor infiltrating lymphocytes: Absent / Non-brisk / Brisk => ?LYM
Tumor infiltrating lymphocytes: *** => ?LYM
Tumor infiltrating lymphocytes: {Select one} => ?LYM
☒Acanthosis☐Parakeratosis => AC
[x]Acanthosis [ ]Parakeratosis => AC
[✓] Acanthosis [  ] Parakeratosis => AC
[*] Acanthosis [_] Parakeratosis => AC
(•) Acanthosis ( ) Parakeratosis => AC
[v] Acanthosis [ ] Parakeratosis => AC
[Y] Acanthosis [ ] Parakeratosis => AC
[+] Acanthosis [ ] Parakeratosis => AC
Acanthosis [+] Parakeratosis [ ] => AC
Acanthosis (x) Parakeratosis () => AC
☐ Parakeratosis, focal; confluent horn cysts¶☒ Acanthosis => AC
☐ Parakeratosis (e.g. mounds)¶☒ Acanthosis => AC
☐ 1. Parakeratosis¶☒ 2. Acanthosis => AC
1. ☐ Parakeratosis¶2. ☒ Acanthosis => AC
| ☐ | Parakeratosis |¶| ☒ | Acanthosis | => AC
| Parakeratosis | ☐ |¶| Acanthosis | ☒ | => AC
☐⇥Parakeratosis¶☒⇥Acanthosis => AC
Epidermis¶☒ Acanthosis¶☐ Parakeratosis¶Dermis¶☐ Lymphocytic infiltrate => AC
☐ Dense band-like infiltrate of¶   lymphocytes¶☒ Acanthosis => AC
☐ Acanthosis with¶   parakeratosis =>
Microscopic: Sections show hyperkeratosis... acanthosis... and papillomatosis. => HK AC PAP
Sections show "horn cysts" and acanthosis -- no parakeratosis. => CYST AC
Hyperkeratosis --- acanthosis --- papillomatosis => HK AC PAP
Hyperkeratosis | Acanthosis | Papillomatosis => HK AC PAP
Hyperkeratosis - acanthosis - papillomatosis => HK AC PAP
Hyperkeratosis⇥Acanthosis => HK AC
Hyperkeratosis (yellow arrow), parakeratosis (white arrow), acanthosis (a) => HK PK AC
Histopathology showing acanthosis and hyperkeratosis (a), with lymphocytic infiltrate (b) (H and E, ×100) => AC HK LYM
Histology of the hyperkeratotic plaque: acanthosis and papillomatosis. => AC PAP
Note the acanthosis and horn cysts. => AC CYST
Note: acanthosis and horn cysts. => AC CYST
Skin biopsy of the patient shows acanthosis. => AC
The patient had a biopsy showing acanthosis and parakeratosis. => AC PK
The patient had a biopsy that revealed acanthosis. => AC
On examination of the sections there is acanthosis. => AC
On examination, the epidermis shows acanthosis. => AC
Dermoscopy shows white scale, corresponding to hyperkeratosis on histology. => HK
Diagnosis: lichen planus (see note). There is hypergranulosis. => GRAN
Comment: Given the hypergranulosis and lymphocytic infiltrate, lichen planus is favored. => GRAN LYM
Comment: The biopsy shows a keratosis that has horn cysts. => CYST
Comment: Histologically there is acanthosis. => AC
Comment: Overall, there is acanthosis. => AC
Comment: Part B shows acanthosis. => AC
Comment: Both biopsies show acanthosis. => AC
Comment: Within the epidermis there is acanthosis. => AC
Comment: The findings include acanthosis and parakeratosis. => AC PK
Comment: Parakeratosis is a nonspecific finding. => PK
Comment: Psoriasis is a disease with parakeratosis and Munro microabscesses. =>
Comment: Lichen planus (hypergranulosis, band-like lymphocytic infiltrate) was considered but is excluded. =>
Comment: In psoriasis the granular layer is absent. =>
Comment: In lichen planus, hypergranulosis is seen. =>
Comment: Seborrheic keratoses are benign lesions composed of basaloid cells with horn cysts. =>
Comment: The absence of parakeratosis argues against psoriasis. =>
Comment: For a diagnosis of psoriasis, parakeratosis should be present. =>
Comment: Parakeratosis is to be expected in psoriasis. =>
"""
EXPORTS = r"""
Acanthosis. No evid. of parakeratosis. => AC
No sig. parakeratosis. Acanthosis. => AC
Neg. for parakeratosis. =>
NEG. FOR PARAKERATOSIS. NO&NBSP;HORN CYSTS. =>
Poss. parakeratosis. => ?PK
Parakeratosis neg. Acanthosis pos. => AC
Acanthosis. No&nbsp;parakeratosis. => AC
Acanthosis. No&amp;nbsp;parakeratosis or&#160;horn cysts. => AC
No acanthosis &amp; parakeratosis. =>
<p>No atypia</p><p>Acanthosis</p> => AC
<b>Parakeratosis:</b> <i>absent</i><br/><b>Acanthosis:</b> present => AC
<p>Not seen:</p><ul><li>parakeratosis</li><li>horn cysts</li></ul><p>Acanthosis</p> => AC
<table><tr><td>Parakeratosis</td><td>No</td></tr><tr><td>Acanthosis</td><td>Yes</td></tr></table> => AC
<input type="checkbox" checked> Acanthosis <input type="checkbox"> Parakeratosis => AC
&#9746; Acanthosis &#9744; Parakeratosis => AC
Acanthosis <s>and parakeratosis</s> => AC
<parakeratosis>no</parakeratosis><acanthosis>yes</acanthosis> => AC
Acanthosis < 1 mm, horn cysts > 2 => AC CYST
Parakeratosis: no\.br\Acanthosis: yes => AC
No atypia\par Acanthosis\par No \b parakeratosis\b0 => AC
Acanthosis\nNo parakeratosis => AC
Parakeratosis: -_x000D_¶Acanthosis: + => AC
**Parakeratosis**: *absent* =>
"""


def cases(table):
    lines = table.strip("\n").replace("⇥", "\t").split("\n")
    return [tuple(line.replace("¶", "\n").rsplit(" =>", 1)) for line in lines]


CASES = [
    case
    for table in (ANSWERS, LAYOUTS, BOXES, LISTS, SECTIONS, COMMENTS, MIXED, EXPORTS)
    for case in cases(table)
]


@pytest.mark.parametrize(("text", "codes"), CASES)
def test_report(text, codes):
    assert found(text) == expected(codes)
    assert found(text.replace(" ", "\xa0")) == expected(codes)
    assert found(text.replace("\n", "\r\n") + "\r\n") == expected(codes)
    assert found(f"Skin of the left arm, punch.\n\n{text}") == expected(codes)


MEANINGS = {
    "present": ("Present", "yes", "Y", "+", "++", "1", "Mild", "TRUE", "identified"),
    "absent": ("Absent", "no", "N", "-", "0", "Not identified", "none", "negative", "FALSE"),
    "uncertain": ("N/A", "Cannot be determined", "pending", "equivocal", "not assessed"),
}
PARTINGS = (": ", ":", " = ", " - ", "\t", " | ", " ....... ", "      ", "\n", ":\n", ":\n  ", "? ")


@pytest.mark.parametrize("parting", PARTINGS)
@pytest.mark.parametrize("between", ["\n", "\n\n", "; "])
def test_any_form_gives_each_term_its_own_answer(parting, between):
    rng = random.Random(0)
    for _ in range(60):
        labels = rng.sample([*VOCABULARY.terms, "ulceration", "regression", "margins"], 5)
        form = {label: rng.choice(list(MEANINGS)) for label in labels}
        case = rng.choice([str.capitalize, str.upper, str.lower])
        text = between.join(
            case(label) + parting + rng.choice(MEANINGS[meaning]) for label, meaning in form.items()
        )
        assert found(text) == tuple(
            {term for term in VOCABULARY.terms if form.get(term) == meaning}
            for meaning in ("present", "uncertain")
        ), text


def test_mentions_point_through_markup():
    text = "<p>[x] Horn&nbsp;cysts [ ] <b>Acanthosis</b></p>Parakeratosis ...... N/A"
    mentions = read_report(text, VOCABULARY).mentions
    assert [(text[m.start : m.end], m.status) for m in mentions] == [
        ("Horn&nbsp;cysts", "present"),
        ("Acanthosis", "absent"),
        ("Parakeratosis", "uncertain"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "表皮角化过度，未见角化不全。",
        "Паракератоз не обнаружен. CD3, PAS.",
        "Diagnosis: Υπερκεράτωση και ακάνθωση",
        "각화과다증 없음",
        "لا يوجد فرط تقرن",
        "????? ??? 12",
        "Die Epidermis zeigt eine Akanthose. Keine Parakeratose.",
        "Sin acantosis.",
        "Infiltrat lymphocytaire périvasculaire superficiel.",
        "Naskórek z cechami akantozy i hiperkeratozy.",
    ],
)
def test_a_report_in_another_language_is_unlabelled(text):
    findings = read_report(text, VOCABULARY)
    assert (findings.present, findings.uncertain) == ((), VOCABULARY.terms)


@pytest.mark.parametrize(
    ("text", "codes"),
    [
        ("Patient: Иванов. Mild acanthosis and no parakeratosis.", "AC"),
        ("Acanthosis of 200 μm, with α-SMA and γδ cells, as in Sjögren's.", "AC"),
        ("Mild acanthosis, and the dermis is normal. Keine parakeratosis.", "AC ?PK"),
        ("Mild acanthosis. 未见 parakeratosis.", "AC ?PK"),
    ],
)
def test_a_few_foreign_words_cast_doubt_only_on_their_sentence(text, codes):
    assert found(text) == expected(codes)


def test_any_mix_of_forms_gives_mentions_inside_the_text():
    rng = random.Random(0)
    pieces = [piece for text, _ in CASES for piece in text.split(" ")] + [*"\n\t|:☐☒-"] * 60
    for _ in range(3000):
        text = rng.choice([" ", "", "  "]).join(rng.choices(pieces, k=rng.randrange(20)))
        mentions = read_report(text, VOCABULARY).mentions
        assert all(0 <= m.start < m.end <= len(text) for m in mentions), text
