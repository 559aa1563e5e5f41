from sqlglot.tokens import Token


def check_depth(tokens: list[Token]) -> None:
    pass
