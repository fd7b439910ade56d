"""The JSON API and the pages. Pages only show: whatever they change, they change by the API."""

from meterlens.workbench.routes import files, findings, home, lookup, runs

ROUTERS = [
    router
    for module in (home, files, runs, findings, lookup)
    for router in (module.api, module.pages)
]
