"""A run as a fragment of HTML for a notebook, with no script and no style that leaks out."""

from html import escape

from meterlens.core.run import Run
from meterlens.report import record
from meterlens.report.html_tables import PAGE_ROWS, TableWriter
from meterlens.report.page import TABLE_BYTES, opening_html
from meterlens.report.wording import word

STYLE = (
    ".meterlens .answer{font-size:1.15em}.meterlens h2{font-size:1.05em}"
    ".meterlens figure{margin:1em 0}.meterlens .scroll{overflow-x:auto}"
    ".meterlens .note,.meterlens dt{opacity:.7}"
    ".meterlens .figures{display:flex;flex-wrap:wrap;gap:.5em 2.5em}"
    ".meterlens .figures :is(dt,dd){float:none;width:auto;margin:0;padding:0;font-weight:400}"
    ".meterlens .figures dd{font-size:1.4em}"
    ".meterlens :is(td,th):not(.n){text-align:left}.meterlens .bad{color:#c4452f}"
)


def html(run: Run) -> str:
    findings, lang = run.findings, run.lang
    writer = TableWriter(run.analysis.package, lang, PAGE_ROWS, TABLE_BYTES)
    left_out = ""
    if count := sum(entry.count for entry in run.left_out):
        left_out = f'<p class="note">{word("left_out_count", lang, count=count)}</p>'
    return (
        f'<div class="meterlens"><style>{STYLE}</style><h3>{escape(record.title(run))}</h3>'
        + opening_html(findings.answer, findings.figures, findings.actions, lang)
        + "".join(writer.html(table) for table in findings.tables)
        + f'{left_out}<p class="note">{word("notebook", lang)}</p></div>'
    )
