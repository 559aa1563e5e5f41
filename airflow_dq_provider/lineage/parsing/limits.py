"""The limits on SQL, and the way that a statement is given up."""

from airflow_dq_provider.lineage.result import ProblemKind

MAX_SCRIPT_CHARACTERS = 5_000_000
MAX_STATEMENTS = 20_000
MAX_STATEMENT_CHARACTERS = 1_000_000
MAX_DEPTH = 100
MAX_CHAIN = 1_000
MAX_COLUMNS = 20_000
MAX_WORK = 2_000_000


class Refusal(Exception):
    """The statement gives no lineage. ``line`` is counted from the statement's first, which is 0."""

    def __init__(self, kind: ProblemKind, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.kind: ProblemKind = kind
        self.message = message
        self.line = line


def too_deep() -> Refusal:
    return Refusal("limit", f"the statement nests more than {MAX_DEPTH} levels deep")


class Budget:
    """Bounds the columns and edges of a script, which stars and scripts can multiply far beyond its length."""

    def __init__(self) -> None:
        self._left = MAX_WORK

    @property
    def is_spent(self) -> bool:
        return self._left < 0

    def spend(self, amount: int) -> None:
        self._left -= amount
        if self._left < 0:
            raise Refusal(
                "limit", f"the script expands to more than {MAX_WORK:,} columns and edges; the rest is skipped"
            )
