"""Scores kept on disk between runs."""

import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path

_LOCK_WAIT_SECONDS = 60


class ScoreCache:
    """A SQLite table from digest to score. Each write is committed at once, and processes can share the file."""

    def __init__(self, path: Path) -> None:
        self.path = path
        path.parent.mkdir(parents=True, exist_ok=True)
        with self._transaction() as database:
            database.execute("CREATE TABLE IF NOT EXISTS scores (key BLOB PRIMARY KEY, score REAL) WITHOUT ROWID")

    def read(self, keys: Iterable[bytes]) -> dict[bytes, float]:
        """The scores of those keys that have one."""
        query = "SELECT key, score FROM scores WHERE key = ?"
        with self._transaction() as database:
            return dict(row for key in keys for row in database.execute(query, (key,)))

    def write(self, scores: Mapping[bytes, float]) -> None:
        with self._transaction() as database:
            database.executemany("INSERT OR IGNORE INTO scores VALUES (?, ?)", scores.items())

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=_LOCK_WAIT_SECONDS)) as database, database:
                yield database
        except sqlite3.DatabaseError as error:
            raise OSError(f"{self.path}: cannot use this cache ({error}); deleting it is safe") from None
