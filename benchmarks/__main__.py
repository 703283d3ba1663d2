"""`python -m benchmarks [SECTION...]` measures, and rewrites the tables in docs/performance.md."""

import importlib
import sys

SECTIONS = "hang garments sewing contact sizes rivals crumple scaling plugins tearing curves floors springs water walls"
SECTIONS += " liquids scale soft pictures"

for section in sys.argv[1:] or SECTIONS.split():
    importlib.import_module(f"benchmarks.{section}").main()
