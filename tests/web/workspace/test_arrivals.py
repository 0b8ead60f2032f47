from cutis.web.middleware import MEGABYTE, Limits


def statuses(team):
    return {case["name"]: case["status"] for case in team.wait()["cases"]}


def test_what_did_not_arrive_or_was_no_image_stays_in_view(working, photos):
    photo = photos[0].read_bytes()
    files = [
        {"path": "day/a.jpg", "size": len(photo), "type": "image/jpeg"},
        {"path": "day/b.jpg", "size": len(photo)},
        {"path": "day/notes.txt", "size": 7, "type": "text/plain"},
        {"path": "day/locked.jpg", "size": None},
        {"path": "day/large.jpg", "size": MEGABYTE + 1},
        {"path": "day/scan.mrxs", "size": 7},
    ]
    with working(limits=Limits(upload_mb=1)) as team:
        batch = team.post("batches", job="screening", files=files).json()
        assert [file["send"] for file in batch] == [True, True, False, False, False, False]
        team.send(batch[0]["case"], photo)
        second = f"cases/{batch[1]['case']}/file"
        assert team.http.put(second, content=photo[:-1]).status_code == 422
        assert team.http.put(second, content=bytes(MEGABYTE + 1)).status_code == 413
    with working(limits=Limits(upload_mb=1)) as team:
        assert team.wait()["states"] == {"scored": 1, "missing": 1, "left_out": 4}
        causes = ["not an image", "cannot be opened", "limit of 1 MB", "--slides"]
        for file, cause in zip(batch[2:], causes, strict=True):
            assert cause in team.case(file["case"])["problem"]

        again = team.post("batches", job="screening", files=files).json()
        assert again[1:] == batch[1:]
        holders = [team.send(file["case"], photo) for file in again[:2]]
        assert holders == [file["case"] for file in batch[:2]]
        assert team.wait()["states"] == {"scored": 2, "left_out": 4}


def test_namesakes_keep_their_own_files(team, photos):
    first, second, third = (photo.read_bytes().ljust(200_000, b"\0") for photo in photos[:3])
    team.add([("image.jpg", first), ("image.jpg", second), ("image.jpg", first)])
    assert set(statuses(team)) == {"image.jpg", "image.jpg [2]"}

    # Two people announce a file of one name and size at the same time.
    (hers,), (his,) = (team.announce([("new.jpg", content)]) for content in (first, third))
    cases = [team.send(hers, first), team.send(his, third), team.send(his, third)]
    assert cases[0] != cases[1] == cases[2]
    assert [team.workspace.file(case).read_bytes() for case in cases[:2]] == [first, third]
    assert len(statuses(team)) == 4


def test_the_list_is_searched_filtered_and_paged(team, photos):
    cases = team.add(photos[:9])
    team.save(cases[:2], "details", patient="Ægir 7", lesion="Back")
    team.save(cases[2:3], "details", patient="Ægir 70")
    found = team.get("cases", job="screening", search="æGIR 7")
    assert set(found["order"]) == set(cases[:3])
    assert set(team.get("cases", job="screening", patient="Ægir 7")["order"]) == set(cases[:2])
    assert not team.get("cases", job="screening", search="%")["order"]

    whole = team.wait()
    referred = team.get("cases", job="screening", status="refer")
    assert 1 < len(referred["order"]) == whole["counts"]["refer"] < 9
    assert referred["order"] == whole["order"][: len(referred["order"])]
    urgencies = [case["result"]["urgency"] for case in referred["cases"]]
    assert urgencies == sorted(urgencies, reverse=True)
    assert team.get("cases", job="screening", offset=4, limit=3)["cases"] == whole["cases"][4:7]


def test_files_sent_end_to_end_are_parted_by_their_sizes(working):
    files = [("a.jpg", b"first"), ("empty.jpg", b""), ("b.jpg", b"and second")]
    with working([]) as team:
        cases = team.announce(files)
        for body, status in ((b"firstand", 422), (b"firstand second", 200)):
            answer = team.http.put("files", params={"case": cases}, content=body)
            assert answer.status_code == status
        assert answer.json() == cases
        assert [team.workspace.file(case).read_bytes() for case in cases] == [b for _, b in files]
