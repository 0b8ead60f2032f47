"""Scoring the waiting cases in the background. The queue is the database, so it outlasts a kill."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress

from cutis.data.images.reading import SLIDE_NEEDS_PATH
from cutis.errors import CutisError
from cutis.model.trained import Model
from cutis.parallel.threads import become_worker, core_count
from cutis.progress import log
from cutis.web.answers import is_named
from cutis.web.viewer.evidence_files import packed
from cutis.web.workspace.arrivals import WHOLE_SLIDE, Settings
from cutis.web.workspace.basis import outdated, with_their_patients_photos
from cutis.web.workspace.case_scoring import photo_result, tissue_result
from cutis.web.workspace.images import CaseImages
from cutis.web.workspace.scores import Result, add_score
from cutis.web.workspace.store import EVIDENCE, NoSuchCase, timestamp

MOST_ATTEMPTS = 5
"""A file that brings the server down must not do so at every start."""
INTERRUPTED = f"the server stopped {MOST_ATTEMPTS} times while scoring it. It may need more memory"
PAUSE_SECONDS = 5
FIRST_VIEW_SECONDS = 2
"""Whoever opens a slide gets to see it before its scoring takes every core."""


class ScoringQueue:
    """Scores the waiting cases. Slides have their own thread, so that no photo waits for one."""

    def __init__(self, images: CaseImages, models: Sequence[Model]) -> None:
        self.workspace, self.images, self.models = images.workspace, images, models
        self._news, self._stopping = threading.Condition(), threading.Event()
        self._busy: set[int] = set()
        # One more than the cores, as each thread also waits for the disk.
        self._for_uploads = [self._thread(in_place=False) for _ in range(core_count() + 1)]
        self._for_slides = self._thread(in_place=True)

    def start(self) -> None:
        for thread in (*self._for_uploads, self._for_slides):
            thread.start()

    def stop(self) -> None:
        """Stop scoring. A slide can take minutes, so it is left for the next start."""
        self._stopping.set()
        self.wake()
        for thread in self._for_uploads:
            thread.join()
        self._for_slides.join(timeout=1)

    def wake(self) -> None:
        with self._news:
            self._news.notify_all()

    def queue_again(self, cases: Sequence[int], settings: Settings) -> None:
        """Queue the cases that have a file. Their present scores stand until there are new ones."""
        with self.workspace.changing() as database:
            database.executemany(
                "UPDATE cases SET state = 'waiting', attempts = 0, problem = '', wanted_model = ?, "
                "mpp = coalesce(?, mpp) WHERE id = ? AND digest IS NOT NULL",
                [(settings.model, settings.mpp, case) for case in cases],
            )
        self.wake()

    @contextmanager
    def following(self, cases: Sequence[int]) -> Iterator[None]:
        """Queue the scores that the block's change to these cases puts out of date."""
        heeds_others = any(model.stage for model in self.models)

        def reached() -> set[int]:
            return with_their_patients_photos(self.workspace, cases) if heeds_others else {*cases}

        with self.workspace.unchanging():
            before = reached()
            yield
            if photos := outdated(self.workspace, self.models, before | reached()):
                with self.workspace.changing() as database:
                    database.executemany(
                        "UPDATE cases SET state = 'waiting', attempts = 0, wanted_model = "
                        "iif(state = 'scored', ?, wanted_model) WHERE id = ?",
                        [((photo["result"] or {}).get("model"), photo["id"]) for photo in photos],
                    )
        self.wake()

    def _thread(self, in_place: bool) -> threading.Thread:
        return threading.Thread(target=self._work, args=[in_place], daemon=True)

    def _work(self, in_place: bool) -> None:
        if not in_place:  # A slide shares its tiles out among all the cores.
            become_worker()
        while not self._stopping.is_set():
            try:
                if not self._score_next(in_place) and in_place:
                    self._stopping.wait(FIRST_VIEW_SECONDS)
            except (OSError, sqlite3.Error) as error:
                if not self._stopping.is_set():
                    log.warning("Scoring is paused, as the workspace cannot be written: %s", error)
                self._stopping.wait(PAUSE_SECONDS)

    def _score_next(self, in_place: bool) -> bool:
        """Score a case, or else wait for news and give False."""
        with self._news:
            case = self._next_waiting(in_place)
            if not case:
                if not self._stopping.is_set():
                    self._news.wait()
                return False
            self._busy.add(case["id"])
        try:
            with suppress(NoSuchCase):
                self._score(case["id"])
        finally:
            with self._news:
                self._busy.remove(case["id"])
        return True

    def _next_waiting(self, in_place: bool) -> sqlite3.Row | None:
        """Choose the next case to score, among those whose job has a model."""
        query = (
            "SELECT id, attempts FROM cases WHERE state = 'waiting' AND job = ? AND in_place = ? "
            "ORDER BY attempts, id LIMIT ?"
        )
        jobs = {model.job.name for model in self.models}
        found = [self.workspace.rows(query, [job, in_place, len(self._busy) + 1]) for job in jobs]
        free = [case for cases in found for case in cases if case["id"] not in self._busy]
        return min(free, key=lambda case: (case["attempts"], case["id"]), default=None)

    def _score(self, number: int) -> None:
        with self.workspace.changing() as database:
            database.execute("UPDATE cases SET attempts = attempts + 1 WHERE id = ?", [number])
            case = self.workspace.case(number)
        if case["attempts"] > MOST_ATTEMPTS:
            return self._finish(case, None, INTERRUPTED)
        try:
            result, evidence = self._result(case)
        except CutisError as error:
            return self._finish(case, None, str(error).replace(SLIDE_NEEDS_PATH, WHOLE_SLIDE))
        except Exception as error:
            if self._stopping.is_set():
                return None
            log.exception("Case %d could not be scored", case["id"])
            return self._finish(case, None, f"a fault in cutis ({type(error).__name__})")
        if evidence:
            self.workspace.keep_file(case["id"], EVIDENCE, evidence)
        return self._finish(case, result, "")

    def _result(self, case: sqlite3.Row) -> tuple[Result, bytes]:
        suited = [model for model in self.models if model.job.name == case["job"]]
        model = next((m for m in suited if is_named(m, case["wanted_model"])), suited[0])
        if model.job.decides:
            return photo_result(model, self.images, case["id"]), b""
        result, evidence = tissue_result(model, self.images.source(case), case["mpp"])
        return result, packed(evidence, model.name) if evidence else b""

    def _finish(self, case: sqlite3.Row, result: Result | None, problem: str) -> None:
        """Store the outcome, unless the case was queued again meanwhile and so has no attempts."""
        with self.workspace.changing() as database:
            finished = database.execute(
                "UPDATE cases SET state = ?, problem = ? WHERE id = ? AND attempts > 0",
                ["scored" if result else "failed", problem, case["id"]],
            )
            if result and finished.rowcount:
                add_score(database, case["id"], result, timestamp())
