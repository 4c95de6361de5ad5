"""A quick estimate of a MoP node's score, from a sketch of its stacked model.

A stacked model is too slow to fit for every parent set that the search meets. A sketch has fewer
base models and tunes none of them, so the sketches of several parent sets are fitted together.
`scores.py` chooses those sets, `batch.py` lays them out, and `models.py` fits them.
"""
