"""A benchmark's table as the docs carry it."""


def print_table(frame, decimals=3):
    def cell(value):
        if value is None:
            return "–"
        return f"{value:.{decimals}f}" if isinstance(value, float) else str(value)

    print(f"| {' | '.join(frame.columns)} |\n{'|---' * frame.width}|")
    for row in frame.iter_rows():
        print(f"| {' | '.join(map(cell, row))} |")
    print()
