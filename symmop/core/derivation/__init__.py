"""The steps of a computation, and how they are written out. Read `steps` first.

`narration` has the heading and the formulas for each kind of step, and `working` the lines under an
integral, whose records are in `terms`. They write in a `notation`, which is text or LaTeX. `values`
has the forms in which it shows a value, and `render` puts the result on a page.
"""
