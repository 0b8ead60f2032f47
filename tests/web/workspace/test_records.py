from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import pytest


@pytest.fixture
def cases(team):
    return team.announce([(f"{k}.jpg", b"") for k in range(3)])


def test_a_record_has_who_and_when_and_keeps_its_history(team, cases):
    team.save(cases[:1], "decision", action="monitor")
    team.save(cases[:1], "decision", "Ben", revision=1, action="biopsy", note="grown")
    case = team.case(cases[0])
    assert (case["decision"], case["status"]) == ({"action": "biopsy", "note": "grown"}, "biopsy")
    told = [(record["who"], record["content"]["action"]) for record in case["history"]]
    assert told == [("Ana", "monitor"), ("Ben", "biopsy")]
    when = datetime.fromisoformat(case["history"][0]["at"])
    assert abs(datetime.now(UTC) - when) < timedelta(minutes=5)


def test_of_edits_made_at_once_one_is_saved_and_the_rest_are_told(team, cases):
    def edit(who):
        return team.save(cases[:1], "decision", who, action="refer", note=who)

    with ThreadPoolExecutor(8) as people:
        answers = dict(zip("ABCDEFGH", people.map(edit, "ABCDEFGH"), strict=True))
    (record,) = team.case(cases[0])["history"]
    assert answers.pop(record["who"]).status_code == 204
    assert {answer.status_code for answer in answers.values()} == {409}
    assert all(f"{record['who']} changed" in answer.text for answer in answers.values())


def test_edits_are_saved_together_or_not_at_all_and_once(team, cases):
    for _ in range(2):
        assert team.save(cases[2:], "histology", diagnosis="nevus").status_code == 204
    assert team.save(cases, "histology", "Ben", diagnosis="melanoma").status_code == 409
    assert [len(team.case(case)["history"]) for case in cases] == [0, 0, 1]
    assert team.save(cases, "decision", "Ben", action="biopsy").status_code == 204


def test_mistaken_records_are_refused(team, cases):
    mistakes = [
        ("histology", {"diagnosis": "mole"}, "Choose from: melanoma"),
        ("details", {"lesion": "back"}, "needs its patient"),
        ("details", {"age": 200}, "120"),
        ("details", {"date": "0001-01-01"}, "1900"),
        ("decision", {"action": "biopsy", "who": " "}, "who"),
        ("decision", {"actoin": "biopsy"}, "actoin"),
        ("terms", {"present": [], "offered": [], "confirmed": True}, "Choose from: details"),
    ]
    for kind, content, cause in mistakes:
        answer = team.save(cases[:1], kind, **content)
        assert (answer.status_code, cause in answer.text) == (422, True), answer.text
    assert team.save([999], "decision", action="refer").status_code == 404
    assert not team.case(cases[0])["history"]
