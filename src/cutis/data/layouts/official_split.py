"""A dataset's published split, where files beside its table list the rows of each part."""

from dataclasses import replace

from cutis.data.layouts.known import Layout
from cutis.data.tables.table import Table, read_table
from cutis.progress import log

SPLIT, POSITIONS = "split", "indexes"


def with_official_split(table: Table, layout: Layout) -> Table:
    """Add the column `split`, if the layout's lists are there and give each row one part."""
    files = {part: table.path.with_name(name) for part, name in layout.split_lists.items()}
    if not files or table.find([SPLIT]) or not all(path.is_file() for path in files.values()):
        return table
    lists = {part: read_table(path, [POSITIONS]) for part, path in files.items()}
    listed = [
        (row, part) for part, own in lists.items() for row in own.cells[own.require(POSITIONS)]
    ]
    parts, rows = dict(listed), list(map(str, range(len(table.cells))))
    if len(listed) != len(rows) or parts.keys() != set(rows):
        log.warning(
            '%s gets no column "%s": %s do not list each of its %d rows once. The official split '
            "needs the table as it was released.",
            table.name, SPLIT, ", ".join(layout.split_lists.values()), len(rows),
        )  # fmt: skip
        return table
    return replace(table, cells=table.cells.assign(**{SPLIT: [parts[row] for row in rows]}))
