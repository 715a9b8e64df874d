"""Markdown tables, the output format of every benchmark."""


def format_row(*cells: object) -> str:
    texts = (f"{cell:.2f}" if isinstance(cell, float) else str(cell) for cell in cells)
    return f"| {' | '.join(texts)} |"


def format_header(*titles: str) -> str:
    return f"{format_row(*titles)}\n{'|---' * len(titles)}|"


def print_row(*cells: object) -> None:
    print(format_row(*cells), flush=True)


def print_header(*titles: str) -> None:
    print(format_header(*titles))
