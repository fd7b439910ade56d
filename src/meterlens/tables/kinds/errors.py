"""Verification errors, long or with a column for each load point."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from meterlens.core.data import Data, Errors
from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.metrology.load_points import BASES, parse_load_point
from meterlens.tables.cells.text import as_text, distinct_rows
from meterlens.tables.kinds import attempts, error_values, stages, visits
from meterlens.tables.kinds.assets import accuracy_classes, fill_from_assets
from meterlens.tables.kinds.reader import Reader
from meterlens.tables.rows import Rows
from meterlens.tables.vocabulary import WORDS, fold
from meterlens.tables.wide_headers import Point, read_point

PLACE = ("line", "unit", "bench", "position")
SHARED = (
    "meter_id",
    "manufacturer",
    "batch",
    "accuracy_class",
    "stage",
    "tested_at",
    "time",
    *PLACE,
)
POINT = ("load_point", "current", "power_factor")
QUANTITY_SIGNS = {
    "forward_active": "",
    "forward_reactive": "Q+",
    "reverse_active": "P-",
    "reverse_reactive": "Q-",
}

Cells = Mapping[str, str | None]


class ErrorsReader(Reader):
    """Gathers visits, the runs of rows that share a meter, place and time, and their readings."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._points: dict[Point, int] = {}
        self._readings: list[pl.DataFrame] = []

    def read(self, rows: Rows) -> pl.DataFrame:
        if rows.has("stage") and rows.runs(["stage"])[0].code("stage", if_unknown=None).has_nulls():
            rows.code("stage")  # lists the rows of an unknown stage, and leaves them out
        if rows.has("item"):
            rows.leave_out(rows.code("item") == "other", "other_item", "item")
        if rows.part.layout.wide:
            return self._read_wide(rows)
        readings = rows.table(
            point=self._read_points(rows), error=error_values.long_errors(rows), **_marks(rows)
        )
        heads, lengths = rows.remaining().runs(SHARED)
        self._readings.append(readings)
        return _visits(heads).with_columns(size=lengths)

    def _read_wide(self, rows: Rows) -> pl.DataFrame:
        wide = rows.part.layout.wide
        errors = dict(zip(wide, error_values.wide_errors(rows), strict=True))
        tested = {column: rows.text(column).is_not_null() for column in wide}
        rows.leave_out(
            ~pl.select(pl.any_horizontal(tested.values())).to_series(), "empty", next(iter(wide))
        )
        kinds, places = _kinds_of_reading(rows)
        points = {c: self._codes(rows, "power_factor", kinds, places, wide[c]) for c in wide}
        marks = _marks(rows)
        index = pl.int_range(len(rows), dtype=pl.UInt32, eager=True)
        heads = _visits(rows.remaining()).with_columns(rows.table(index=index))
        frames = []
        for stage in dict.fromkeys(point.stage for point in wide.values()):
            readings = (
                pl.concat(
                    rows.table(
                        index=index,
                        point=points[column],
                        error=errors[column],
                        tested=tested[column],
                        **marks,
                    )
                    for column, point in wide.items()
                    if point.stage == stage
                )
                .filter("tested")
                .sort("index", maintain_order=True)
            )
            self._readings.append(readings.drop("index", "tested"))
            sizes = readings.group_by("index").agg(size=pl.len().cast(pl.Int32))
            frame = heads.join(sizes, "index", maintain_order="left").drop("index")
            frames.append(
                frame.with_columns(stage=pl.lit(stage, pl.Categorical)) if stage else frame
            )
        return pl.concat(frames)

    def _read_points(self, rows: Rows) -> pl.Series:
        name = "load_point" if rows.has("load_point") else "current"
        return self._codes(rows, name, *_kinds_of_reading(rows))

    def _codes(
        self,
        rows: Rows,
        column: str | int,
        kinds: Sequence[Cells],
        places: pl.Series,
        header: Point | None = None,
    ) -> pl.Series:
        """Return each row's point, and leave out the rows that name none."""
        own = rows.part.reading.values.get("load_point", {})
        codes = [self._code(_point(cells, header, own), cells) for cells in kinds]
        points = pl.Series(codes, dtype=pl.UInt16).gather(places)
        if points.has_nulls():
            rows.leave_out(points.is_null(), "unknown_point", column)
        return points

    def _code(self, point: Point | None, cells: Cells) -> int | None:
        if point is None:
            return None
        whole = Point(
            point.load_point,
            point.quantity or cells.get("quantity") or "forward_active",
            point.element or cells.get("element") or "ABC",
        )
        return self._points.setdefault(whole, len(self._points))

    def finish(self, frame: pl.DataFrame, earlier: Data) -> Errors:
        readings = pl.concat(self._readings, how="diagonal_relaxed", rechunk=True)
        self._readings.clear()
        tests, runs = visits.into_tests(stages.by_name(frame, self.parts))
        tests = fill_from_assets(tests, earlier.meters, ("batch", "manufacturer", "accuracy_class"))
        if "stage" in self.needs:
            tests = stages.by_date(tests, self.log)
        if "position" in self.needs and visits.share_positions(tests):
            if not visits.share_positions(tests, "_sheet"):
                raise InputError(Message("tables.note.shared_positions", file=self.source))
            # Within one sheet it may be only that all the runs of a task bear its time.
            self.log.note("shared_positions", file=self.source)
        if lacking := [name for name in self.needs if not tests[name].count()]:
            raise InputError(
                *(Message(f"tables.problem.no_{name}", file=self.source) for name in lacking)
            )
        used = set(readings["point"].unique())
        points = sorted((point for point, code in self._points.items() if code in used), key=_order)
        recode = np.zeros(len(self._points), np.uint16)
        recode[[self._points[point] for point in points]] = np.arange(len(points))
        readings = readings.with_columns(point=recode[readings["point"].to_numpy()])
        return Errors(
            tests.drop("_sheet"),
            _points_table(points),
            attempts.settle(readings, runs, tests, self),
        )


def _visits(heads: Rows) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "meter_id": heads.identifier("meter_id"),
            "tested_at": heads.time("tested_at", clock="time"),
            "manufacturer": heads.text("manufacturer"),
            "accuracy_class": accuracy_classes(heads),
            "stage": heads.code("stage").cast(pl.String),
            **{name: heads.identifier(name) for name in ("batch", *PLACE)},
        }
    ).with_columns(pl.exclude("meter_id", "tested_at").cast(pl.Categorical))


def _marks(rows: Rows) -> dict[str, pl.Series]:
    """Return the columns that say which attempt a reading is, and the lab's limits for it."""
    marks = {name: rows.number(name) for name in ("limit_low", "limit_high") if rows.has(name)}
    if rows.has("attempt"):
        marks["attempt"] = rows.number("attempt").cast(pl.Int32, strict=False)
    if rows.has("valid"):
        marks["superseded"] = rows.code("valid") == "no"
    return marks


def _kinds_of_reading(rows: Rows) -> tuple[Sequence[Cells], pl.Series]:
    """Return the distinct ways in which the rows say what was read, and each row's among them."""
    columns = {name: rows.cells(name) for name in POINT if rows.has(name)}
    columns |= {name: rows.code(name) for name in ("quantity", "element") if rows.has(name)}
    if "element" in columns:
        rows.leave_out(columns["element"] == "difference", "difference", "element")
    kinds, places = distinct_rows(pl.DataFrame(columns or {"load_point": rows.cells("load_point")}))
    return pl.DataFrame(as_text(cells).alias(cells.name) for cells in kinds).to_dicts(), places


def _point(cells: Cells, header: Point | None, own: Mapping[str, str]) -> Point | None:
    text = header.load_point if header else cells.get("load_point") or ""
    text = next((meant for word, meant in own.items() if fold(word) == fold(text)), text)
    current, factor = (
        _decoded(name, cells.get(name) or "") for name in ("current", "power_factor")
    )
    point = read_point(text) or read_point(f"{current or text}, {factor}")
    return header._replace(load_point=point.load_point) if header and point else point


def _decoded(name: str, cell: str) -> str:
    """Return what State Grid's code stands for. Excel may have dropped its leading zero."""
    code = re.fullmatch(r"(\d\d?)(\.0)?", cell)
    return WORDS["codes"][name].get(code[1].zfill(2), cell) if code else cell


def _order(point: Point) -> tuple[Any, ...]:
    """Forward active on all elements first; within each power factor, from heavy load to light."""
    load = parse_load_point(point.load_point)
    assert load is not None
    in_ib = dict(zip(BASES, (100, 1, 1, 0.1, 0.05, 0.004), strict=True))[load.base] * load.multiple
    return (
        point.quantity,
        point.element != "ABC",
        point.element,
        load.power_factor != "1.0",
        load.power_factor,
        -in_ib,
        load.base,
    )


def _points_table(points: list[Point]) -> pl.DataFrame:
    names = [
        " ".join(
            filter(
                None,
                (QUANTITY_SIGNS[str(quantity)], "" if element == "ABC" else element, load_point),
            )
        )
        for load_point, quantity, element, _ in points
    ]
    rows = [point[:3] for point in points]
    return pl.DataFrame(rows, ["load_point", "quantity", "element"], orient="row").with_columns(
        name=pl.Series(names)
    )
