"""A run, or a page of its own, as one HTML file that opens offline."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from html import escape
from itertools import groupby
from pathlib import Path
from urllib.parse import quote

from meterlens.core.charts import Chart, Grid, Heatmap
from meterlens.core.findings import Block, Figure, Page, Section, Table
from meterlens.core.language import catalogue, say
from meterlens.core.message import Message, Text
from meterlens.core.run import Run
from meterlens.report import record
from meterlens.report.file_names import handout_paths
from meterlens.report.html_charts import ChartWriter
from meterlens.report.html_tables import PAGE_ROWS, TableWriter
from meterlens.report.wording import paragraph, word

ASSETS = Path(__file__).with_name("assets")

# These shares, with the scripts and the record, keep a page under 20 MB.
TABLE_BYTES = 5_000_000
DETAIL_BYTES = 7_000_000
CHART_POINTS = 120_000
RECORD_BYTES = 400_000
MOST_ROWS = 10_000
MOST_POINTS = 20_000  # of one chart
ROWS_LEFT_OUT = 1_000
HANDOUT_ROWS = 2_000  # shown at once, so that a handout prints whole

# Nothing may be fetched from anywhere.
POLICY = "default-src 'unsafe-inline' 'unsafe-eval' data: blob:; base-uri 'none'"


@dataclass(frozen=True)
class Writer:
    lang: str
    tables: TableWriter
    charts: ChartWriter

    def blocks(self, section: Section) -> str:
        parts = []
        for is_chart, blocks in groupby(section.blocks, _is_chart):
            html = "".join(self._block(block, section) for block in blocks)
            parts.append(f'<div class="charts">{html}</div>' if is_chart else html)
        return "".join(parts)

    def _block(self, block: Block, section: Section) -> str:
        if isinstance(block, Table):
            repeats = say(block.title, self.lang) == say(section.title, self.lang)
            return self.tables.html(block, titled=not repeats)
        if isinstance(block, Chart | Heatmap | Grid):
            return self.charts.html(block)
        return f"<p>{escape(say(block, self.lang))}</p>"


def render(run: Run) -> str:
    findings, lang = run.findings, run.lang
    details, numbers = _details(run)
    writer = _writer(findings.sections, run.analysis.package, lang, numbers)
    saved = frozenset(table.name for table in findings.tables)
    writer = replace(writer, tables=replace(writer.tables, saved=saved))
    sections = [(say(section.title, lang), writer.blocks(section)) for section in findings.sections]
    if paths := handout_paths(findings.handouts):
        sections.append((word("handouts", lang), _links(paths.items(), lang)))
    sections.append((word("record", lang), _record(run)))

    opening = opening_html(findings.answer, findings.figures, findings.actions, lang)
    if len(numbers) < len(findings.details):
        cut = word("details_cut", lang, shown=len(numbers), count=len(findings.details))
        opening += f'<p class="note">{cut}</p>'
    stamp = word("stamp", lang, version=run.version, day=date.today())
    if run.period:
        stamp = f"{word('period', lang, first=run.period[0], last=run.period[1])} · {stamp}"
    heading = _heading(record.title(run), record.question(run), stamp)
    return _document(record.title(run), heading + opening, sections, lang, details)


def render_page(page: Page, package: str, lang: str, links: Sequence[tuple[Text, str]] = ()) -> str:
    """Render a page that holds nothing but `page`, and `links` to files beside it."""
    writer = _writer(page.sections, package, lang, {}, HANDOUT_ROWS)
    title = say(page.title, lang)
    opening = _heading(title, "", date.today().isoformat())
    opening += opening_html(page.answer, page.figures, (), lang) + _links(links, lang)
    sections = [(say(section.title, lang), writer.blocks(section)) for section in page.sections]
    return _document(title, opening, sections, lang)


def opening_html(
    answer: Sequence[Message], figures: Sequence[Figure], actions: Sequence[Message], lang: str
) -> str:
    html = f'<p class="answer">{escape(paragraph(answer, lang))}</p>'
    if actions:
        steps = "".join(f"<li>{escape(say(action, lang))}</li>" for action in actions)
        html += f'<div class="actions"><h2>{word("actions", lang)}</h2><ol>{steps}</ol></div>'
    if figures:
        tiles = "".join(
            f'<div class="{figure.tone or "plain"}"><dt>{escape(say(figure.label, lang))}</dt>'
            f"<dd>{escape(say(figure.value, lang))}</dd></div>"
            for figure in figures
        )
        html += f'<dl class="figures">{tiles}</dl>'
    return html


def _writer(
    sections: Sequence[Section],
    package: str,
    lang: str,
    details: dict[str, int],
    page_rows: int = PAGE_ROWS,
    share: float = 1,
) -> Writer:
    """Divide a share of the page's room among the tables and charts of these sections."""
    blocks = [block for section in sections for block in section.blocks]
    long_tables = sum(isinstance(x, Table) and x.frame.height > PAGE_ROWS for x in blocks)
    points = min(MOST_POINTS, int(share * CHART_POINTS) // max(sum(map(_is_chart, blocks)), 1))
    room = int(share * TABLE_BYTES) // max(long_tables, 1)
    tables = TableWriter(package, lang, MOST_ROWS, room, page_rows, details)
    return Writer(lang, tables, ChartWriter(lang, points, details))


def _is_chart(block: Block) -> bool:
    return isinstance(block, Chart | Heatmap | Grid)


def _details(run: Run) -> tuple[str, dict[str, int]]:
    """Render details, most urgent first, until their room is used."""
    parts: list[str] = []
    numbers: dict[str, int] = {}
    room = DETAIL_BYTES
    for key, section in run.findings.details.items():
        body = _writer([section], run.analysis.package, run.lang, {}, share=0.2).blocks(section)
        title = escape(say(section.title, run.lang))
        html = f'<template id="detail-{len(parts)}"><h2>{title}</h2>{body}</template>'
        room -= len(html.encode())
        if room < 0:
            break
        numbers[key] = len(parts)
        parts.append(html)
    return "".join(parts), numbers


def _record(run: Run) -> str:
    lang = run.lang
    writer = TableWriter(record.PACKAGE, lang, ROWS_LEFT_OUT, RECORD_BYTES)
    html = writer.html(record.sources(run))
    if run.notes:
        notes = "".join(f"<li>{escape(say(note, lang))}</li>" for note in run.notes)
        html += f"<h3>{word('notes', lang)}</h3><ul>{notes}</ul>"
    if run.left_out:
        rows = record.rows_left_out(run)
        rows = replace(rows, frame=rows.frame.drop("reason_code"))
        listed = replace(writer, saved=frozenset([rows.name])).html(rows, titled=False)
        html += writer.html(record.reasons_left_out(run))
        html += f"<details><summary>{word('rows_left_out', lang)}</summary>{listed}</details>"
    else:
        html += f"<p>{word('nothing_left_out', lang)}</p>"
    html += replace(writer, page_rows=ROWS_LEFT_OUT).html(record.settings(run))
    return f'<div class="record">{html}</div>'


def _heading(title: str, question: str, stamp: str) -> str:
    return (
        f'<header class="top"><h1>{escape(title)}</h1><p class="question">{escape(question)}</p>'
        f'<p class="stamp">{escape(stamp)}</p></header>'
    )


def _links(links: Iterable[tuple[Text, str]], lang: str) -> str:
    items = "".join(
        f'<li><a href="{quote(path)}">{escape(say(text, lang))}</a></li>' for text, path in links
    )
    return f'<ul class="links">{items}</ul>' if items else ""


def _document(
    title: str, opening: str, sections: Sequence[tuple[str, str]], lang: str, details: str = ""
) -> str:
    names = [word("answer", lang), *(escape(name) for name, _ in sections)]
    contents = "".join(f'<a href="#part-{n}">{name}</a>' for n, name in enumerate(names))
    body = f'<section id="part-0">{opening}</section>' + "".join(
        f'<section id="part-{n}"><h2>{names[n]}</h2>{html}</section>'
        for n, (_, html) in enumerate(sections, 1)
    )
    has_charts = '<figure class="chart' in body or '<figure class="chart' in details
    return (
        f'<!doctype html><html lang="{"zh-CN" if lang == "zh" else lang}"><head>'
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">'
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">'
        f'<title>{escape(title)}</title><link rel="icon" href="data:,">'
        f"<style>{_asset('report.css')}</style></head><body>"
        f"<nav><strong>meterlens</strong>{contents}</nav>"
        f'<main><noscript><p class="note">{word("no_script", lang)}</p></noscript>{body}</main>'
        f"{details}{_echarts() if has_charts else ''}{_scripts(lang)}</body></html>"
    )


@cache
def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


@cache
def _echarts() -> str:
    licence = "\n".join(_asset(f"echarts/{name}") for name in ("NOTICE", "LICENSE", "LICENSE-d3"))
    return (
        f"<script>/*\n{licence.replace('*/', '* /')}*/\n{_asset('echarts/echarts.min.js')}</script>"
    )


@cache
def _scripts(lang: str) -> str:
    prefix = "report.script."
    words = {
        key.removeprefix(prefix): entry[lang]
        for key, entry in catalogue("report").items()
        if key.startswith(prefix)
    }
    code = "\n".join(_asset(name) for name in ("dom.js", "tables.js", "charts.js", "page.js"))
    return f'<script>"use strict";const WORDS={json.dumps(words)};\n{code}</script>'
