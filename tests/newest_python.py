"""Print the newest Python that the installed Numba says it supports."""

import re
from importlib.metadata import metadata

if __name__ == "__main__":
    classifiers = "\n".join(metadata("numba").get_all("Classifier"))
    print(f"3.{max(map(int, re.findall(r'Python :: 3[.]([0-9]+)', classifiers)))}")
