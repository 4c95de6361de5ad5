"""Marking a class: a key of questions, and a spreadsheet of what the students typed.

Read `marks.py` first: it has `mark`. `key.py` works out the answers, `sheets.py` reads and writes
the spreadsheets, and `cells.py` judges one cell. `handout.py` has `solve`, for the solutions.
"""
